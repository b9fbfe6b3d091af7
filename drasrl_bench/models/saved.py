"""Using a learned reward or policy outside the harness."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.api import Policy, RewardModel
from drasrl_bench.base import InputError, Location
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.chunks import Unrolled
from drasrl_bench.models.restore import restore, with_shaping
from drasrl_bench.models.weights import Header
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.reward import TrainingReward


def _states(spaces: Spaces, observations: Any) -> np.ndarray:
    """A sequence of the environment's own observations, or a dict of their parts, as a batch for a model."""
    whole = isinstance(observations, np.ndarray | Mapping)
    states = spaces.layout.convert(observations) if whole else np.array([*map(spaces.layout.convert, observations)])
    if states.shape[1:] != spaces.observation_shape:
        raise ValueError(
            f"This model takes one observation of shape {spaces.observation_shape}, not {states.shape[1:]}."
        )
    return states


class Reward:
    """The reward that a policy was trained on, for the environment's own observations and actions."""

    def __init__(self, module: TrainingReward) -> None:
        self.module, self.model = module, module.model

    def __call__(self, observations: Sequence[Any], actions: Sequence[Any], shaped: bool = True) -> np.ndarray:
        """The T rewards of one episode, from its T + 1 observations and T actions."""
        states = _states(self.module.spaces, observations)
        if len(states) != len(actions) + 1:
            raise ValueError(f"{len(actions)} actions need {len(actions) + 1} observations, not {len(states)}.")
        return self._label(states[:-1, None], self.taken(actions)[:, None], states[1:, None], shaped)

    def steps(self, observations: Any, actions: Any, next_observations: Any, shaped: bool = True) -> np.ndarray:
        """The (n,) rewards of unrelated steps, such as a sample from a replay buffer."""
        if (context := self.model.context) > 1:
            raise ValueError(
                f"This reward reads windows of {context} steps, so single steps do not decide it. Label whole episodes,"
                " or store the rewards that LearnedReward gives, or learn it again with reward.context=1."
            )
        before, reached = (_states(self.module.spaces, some) for some in (observations, next_observations))
        if not len(before) == len(actions) == len(reached):
            raise ValueError(
                f"There are {len(before)} observations, {len(actions)} actions and {len(reached)} next ones."
            )
        return self._label(before[None], self.taken(actions)[None], reached[None], shaped)

    def taken(self, actions: Any) -> np.ndarray:
        """The environment's own actions, as the model takes them."""
        spaces = self.module.spaces
        if spaces.inferred and spaces.discrete and not self.model.uses_actions:  # the file need not show every choice
            return spaces.idle_actions(len(actions))
        return spaces.clip(spaces.taken(actions))

    def _label(self, before: np.ndarray, actions: np.ndarray, reached: np.ndarray, shaped: bool) -> np.ndarray:
        never = np.zeros(before.shape[:2], dtype=bool)
        labels = Labeller(self.module, before.shape[1]).label(list(before), actions, list(reached), never)
        return (labels.rewards if shaped else labels.raw).ravel()


class Actor:
    """A trained policy, for one observation at a time."""

    def __init__(self, model: Policy) -> None:
        self.model, self._actions = model, Unrolled(model.act)

    def __call__(self, observation: Any, rng: np.random.Generator | None = None) -> Any:
        """The action for `env.step`: the most likely, or with `rng` one drawn as in training."""
        spaces = self.model.spaces
        return spaces.native_action(self._actions(_states(spaces, [observation]), rng)[0])

    def reset(self) -> None:
        """Call it between episodes. It drops what is left of a chunk of actions."""
        self._actions.reset()


def load_model(folder: Location, name: str, plugins: Sequence[Location]) -> tuple[Any, Header]:
    """A `Policy`, or a `TrainingReward`."""
    path = Path(folder).with_suffix("") if Path(folder).suffix == ".json" else Path(folder)
    path = path if path.suffix == ".safetensors" else path / f"{name}.safetensors"
    if not path.is_file():
        advice = "Give the --out of `learn`, or a job's folder: OUT/SUITE/ENV/METHOD/seed-N."
        if any(path.parent.glob("*.safetensors")):
            advice = "A baseline has no reward model, and a job stopped by --until quality has no policy."
        raise InputError(f"{path}: there is no such file. {advice}")
    registry = Registry([Path(file) for file in plugins])
    model, header = restore(path, registry)
    if isinstance(model, RewardModel) != (name == "reward"):
        raise InputError(f"{path}: this is not a {name}.")
    if header.format == 1 and header.kind != "clone" and header.fingerprint:
        # With no outputs stored to compare, any edit may have changed them, unless the plugin declares a version.
        entry = registry.get(header.kind, header.plugin)
        if not vars(entry.cls).get("version") and entry.fingerprint != header.fingerprint:
            warnings.warn(
                f"{path}: the plugin '{entry.name}' has been edited since it trained this, so its output may differ.",
                stacklevel=3,
            )
    return with_shaping(path, model) if name == "reward" else model, header


def load_reward(folder: Location, plugins: Sequence[Location] = ()) -> Reward:
    """The reward that `learn` or a job left in `folder`. `plugins` may name its learner's file."""
    return Reward(load_model(folder, "reward", plugins)[0])


def load_policy(folder: Location, plugins: Sequence[Location] = ()) -> Actor:
    """The policy that `learn` or a job left in `folder`. `plugins` may name its backend's file."""
    return Actor(load_model(folder, "policy", plugins)[0])
