"""`auto` for `action_chunk`, `policy.backend` and `policy.steps`. None depends on the machine's speed."""

from collections.abc import Callable

from drasrl_bench.api import Backend, RewardLearner
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.chunks import suitable_chunk
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.suite.located import Located
from drasrl_bench.training.agent import PolicySettings

OFF_POLICY, FEWEST_EPISODES = "sac", 100
WITH_CHUNKS = {"members": 5, "hidden": [128, 128, 128], "updates": 15_000, "learning_rate": 3e-3}
ON_IMAGES = {"encoder": "small", "batch_size": 16, "learning_rate": 1e-3}


def with_a_chunk(asked: Located, spaces: Spaces, demos: Callable[[], Episodes | None]) -> Located:
    """The section `bc`, with a number for `auto`, and defaults to suit. `demos` gives None if there is no file."""
    if asked.get("action_chunk") == "auto":
        episodes = None if spaces.discrete else demos()
        asked["action_chunk"] = 1 if episodes is None else suitable_chunk(episodes, spaces)
    if asked.get("action_chunk", 1) != 1:
        return asked.over(Located(WITH_CHUNKS | (ON_IMAGES if spaces.image_shapes else {})))
    return asked


def _off_policy_suits(
    asked: Located, environment: Environment, chunk: int, learner: type[RewardLearner], registry: Registry
) -> bool:
    """It needs a tenth of PPO's steps and ten times the computing for each, so it pays where steps are dear."""
    entry, spaces = registry.get("backend", OFF_POLICY), environment.spaces
    return (
        not (entry.unsupported(spaces) or spaces.image_shapes or environment.known_to_be_cheap)
        and entry.cls.budget * chunk >= FEWEST_EPISODES * environment.time_limit
        and "trainer" not in learner.needs  # such a learner counts the steps of its own RL as PPO's
        and asked.keys() <= {*PolicySettings.model_fields, *entry.cls.Config.model_fields}
    )


def with_a_backend(
    asked: Located, environment: Environment, chunk: int, learner: type[RewardLearner], registry: Registry
) -> Located:
    """The section `policy`, with a value in place of each `auto`."""
    usual, known = PolicySettings().backend, {entry.name: entry.cls for entry in registry.of_kind("backend")}
    if asked.get("backend") == "auto":
        asked["backend"] = OFF_POLICY if _off_policy_suits(asked, environment, chunk, learner, registry) else usual
    if asked.get("steps") == "auto":
        budget = known.get(str(asked.get("backend")), known[usual]).budget  # a wrong name is refused later
        asked["steps"] = max(budget, min(budget * chunk, Backend.budget))
    return asked
