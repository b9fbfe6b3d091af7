"""The two kinds of plugin."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import pluggy

from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import JobError
from drasrl_bench.interface.envs import RewardFreeEnv, TrainingEnv
from drasrl_bench.interface.policy import Policy
from drasrl_bench.interface.reward_model import RewardModel
from drasrl_bench.interface.run import Run
from drasrl_bench.settings import Settings
from drasrl_bench.spaces import Spaces

hookimpl = pluggy.HookimplMarker("drasrl_bench")


@dataclass(frozen=True)
class LearnerData:
    """What a learner may learn from: those of these three that it names in `needs`. None holds a reward."""

    _demos: Episodes | None = None
    _ranked: Episodes | None = None
    _env: RewardFreeEnv | None = None

    @classmethod
    def for_needs(cls, needs: Collection[str], demos: Episodes, ranked: Episodes, env: RewardFreeEnv) -> "LearnerData":
        return cls(
            demos if "demos" in needs else None, ranked if "ranked" in needs else None, env if "env" in needs else None
        )

    def _given(self, name: str) -> Any:
        if (value := getattr(self, f"_{name}")) is None:
            raise JobError(f"The learner reads data.{name} without asking for it. Add '{name}' to its `needs`.")
        return value

    @property
    def demos(self) -> Episodes:
        return self._given("demos")

    @property
    def ranked(self) -> Episodes:
        """The clone's episodes, with their `noise_levels`."""
        return self._given("ranked")

    @property
    def env(self) -> RewardFreeEnv:
        return self._given("env")


class Plugin:
    name: ClassVar[str]
    version: ClassVar[str | None] = None
    """If given, cached work stays valid until it changes. If not, until any source of the plugin's package does."""
    observations: ClassVar[tuple[str, ...]] = ("vectors", "frames")
    actions: ClassVar[tuple[str, ...]] = ("continuous", "discrete")
    check_settings: ClassVar[Mapping[str, Any]] = {}
    """Smaller settings for `plugins check`, where the usual ones are too slow for its toy tasks."""

    Config: ClassVar[type[Settings]] = Settings
    config: Any
    """An instance of `Config`."""

    def __init__(self, config: Settings | None = None) -> None:
        self.config = config or self.Config()

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        """Settings that suit these spaces better than the defaults of `Config`."""
        return {}


class RewardLearner(Plugin):
    needs: ClassVar[tuple[str, ...]] = ("ranked",)
    """Any of `demos`, `ranked` and `env`."""

    def build(self, spaces: Spaces) -> RewardModel:
        """An untrained model. A saved one is loaded into what this returns."""
        raise NotImplementedError(f"{type(self).__name__} has no build(spaces).")

    def fit(self, model: Any, data: LearnerData, run: Run) -> None:
        """Train what `build` returned."""
        raise NotImplementedError(f"{type(self).__name__} has no fit(model, data, run).")


class Backend(Plugin):
    """Its `Config` may have a field `envs`: how many environments to step side by side. Without it there is one."""

    def build(self, spaces: Spaces) -> Policy:
        """An untrained policy. A saved one is loaded into what this returns."""
        raise NotImplementedError(f"{type(self).__name__} has no build(spaces).")

    def train(self, policy: Any, env: TrainingEnv, run: Run) -> None:
        """Train what `build` returned, for `run.steps` steps."""
        raise NotImplementedError(f"{type(self).__name__} has no train(policy, env, run).")
