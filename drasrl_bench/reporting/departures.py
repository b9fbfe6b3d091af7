"""Each setting in which a run may depart from the papers, with the papers' value and the reason.

`docs/methods.md` lists the same, and a test keeps the two together.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from drasrl_bench.names import short_name
from drasrl_bench.reporting.groups import Group

_SMALLER = "Set otherwise by this suite."
_CLONE = "A quicker clone, with standardised observations and AdamW, stands in for D-REX's."
_PPO = "Chosen for return a second. The paper gives no PPO settings; the value here is D-REX's."


@dataclass(frozen=True)
class Departure:
    setting: str
    mujoco: Any
    atari: Any
    """The papers' values. None where the setting has no bearing."""
    reason: str
    learner: str | None = None


DEPARTURES = (
    Departure(
        "ranked.idle_episodes",
        0,
        4,
        "Standing still is not in the noisy data, so a reward may prefer it. D-REX's code adds such episodes on Atari.",
    ),
    Departure("ranked.held_episodes", 0, 0, "Doing nothing shows one still pose, and a policy may find another."),
    Departure("shaping.offset", 0.0, 0.0, "A reward centred on zero makes falling over free."),
    Departure(
        "shaping.normalize", "running", "none", "Running statistics move the reward's zero as the policy improves."
    ),
    Departure(
        "reward.unit_features",
        False,
        False,
        "Eq. 7 gives no scale for features; MoCo, which the paper follows, has unit length.",
        "drasrl",
    ),
    Departure(
        "reward.normalize_labels",
        False,
        False,
        "Otherwise the distance loss grows with the queues, and drowns the rank loss.",
        "drasrl",
    ),
    Departure("reward.standardize", False, None, "Observations in very different units train badly.", "drasrl"),
    Departure("reward.actions", False, True, "Actions show the effort spent, which states do not.", "drasrl"),
    Departure("reward.weight_decay", 0.01, None, "The paper's leaves the reward nearly linear.", "drasrl"),
    Departure("reward.learning_rate", 1e-4, None, "Fewer, larger updates.", "drasrl"),
    Departure("reward.iterations", 150, None, _SMALLER, "drasrl"),
    Departure("reward.updates", 3000, 40_000, _SMALLER, "drex"),
    Departure("reward.learning_rate", 1e-4, 1e-5, _SMALLER, "drex"),
    Departure(
        "reward.airl_steps",
        10_000_000,
        None,
        "PPO stands in for TRPO as Noisy-AIRL's generator, and needs fewer steps.",
        "ssrr",
    ),
    Departure(
        "reward.airl_entropy",
        0.1,
        None,
        "TRPO's entropy weight does not carry over to PPO on a standardised reward.",
        "ssrr",
    ),
    Departure(
        "reward.snippet_samples",
        "all",
        None,
        "A sample of a snippet's steps gives nearly its sum, in an eighth of the time.",
        "ssrr",
    ),
    Departure("bc.updates", 50_000, 75_000, _CLONE),
    Departure("bc.hidden", (256, 256, 256, 256), None, _CLONE),
    Departure("bc.standardize", False, None, _CLONE),
    Departure("bc.learning_rate", 1e-4, 1e-4, _CLONE),
    Departure("bc.encoder", None, "nature", "A smaller network, for a CPU."),
    Departure("ranked.noise", "uniform", "uniform", _SMALLER),
    Departure("ranked.episodes", 5, 20, _SMALLER),
    Departure(
        "policy.steps",
        10_000_000,
        50_000_000,
        "A smaller budget. On Atari the paper says 50M frames, and D-REX's code runs 50M steps.",
    ),
    Departure(
        "policy.envs",
        1,
        9,
        "Stepping many simulators together is faster. The paper gives no PPO settings; the value here is D-REX's.",
    ),
    Departure("policy.horizon", 2048, 128, _PPO),
    Departure("policy.epochs", 10, 4, _PPO),
    Departure("policy.minibatch", 64, 288, _PPO),
    Departure("policy.learning_rate", 3e-4, 2.5e-4, _PPO),
    Departure("policy.log_std", 0.0, None, _PPO),
    Departure("policy.gae_lambda", 0.95, 0.95, "Less noisy advantages, at the same discount."),
    Departure("policy.encoder", None, "nature", "A smaller network, for a CPU."),
    Departure(
        "policy.init",
        "random",
        "random",
        "From the clone, RL is less apt to settle on a poor gait or to exploit the reward.",
    ),
    Departure("unseen.init", "random", "random", "Going on from the demonstrator gives good episodes sooner."),
)


def in_force(groups: Sequence[Group]) -> list[list[str]]:
    """A row for each departure: setting, value, the papers' value, where it held, and the reason."""
    places: dict[tuple[Departure, str, str], list[Group]] = defaultdict(list)
    for departure in DEPARTURES:
        for group in groups:
            result, theirs = group.first, departure.atari if group.env_id.startswith("ALE/") else departure.mujoco
            ours = result.shaping_offset if departure.setting == "shaping.offset" else result.setting(departure.setting)
            if (
                ours is not None
                and theirs is not None
                and _shown(theirs) != _shown(ours)
                and departure.learner in (None, result.setting("reward.learner"))
            ):
                places[departure, _shown(ours), _shown(theirs)].append(group)
    rows = []
    for (departure, ours, theirs), held in places.items():
        envs, methods = (
            dict.fromkeys(short_name(group.env) for group in held),
            dict.fromkeys(group.method for group in held),
        )
        rows.append(
            [
                departure.setting,
                ours,
                theirs,
                f"{', '.join(envs)}: {', '.join(list(methods)[:8])}{', …' * (len(methods) > 8)}",
                departure.reason,
            ]
        )
    return rows


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value))
    return str(value).lower() if isinstance(value, bool | str) else f"{value:,.10g}"
