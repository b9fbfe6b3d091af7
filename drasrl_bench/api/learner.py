"""The plugin that learns a reward, and what it may learn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypedDict, Unpack

import numpy as np

from drasrl_bench.api.judged import Judged
from drasrl_bench.api.plugin import Plugin
from drasrl_bench.api.plugin_run import Run
from drasrl_bench.api.policy import Policy
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.api.stepping import RewardFreeEnv
from drasrl_bench.base import JobError
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes

NEEDS = ("demos", "ranked", "env", "recent", "judged", "trainer")


@dataclass(frozen=True, eq=False)
class Recent:
    """What the policy has done since the last `update`."""

    episodes: Episodes
    """Each environment's steps, cut where an episode ended. Most of these stretches are parts of an episode."""
    policy: Policy
    """As it is now. It is the backend's to change."""

    @cached_property
    def log_probabilities(self) -> np.ndarray:
        """(steps,): of each step's action, under `policy`."""
        steps = np.arange(self.episodes.step_count)
        return self.policy.log_probability(self.episodes.states(steps), self.episodes.actions)


@dataclass(frozen=True, eq=False)
class Trained:
    policy: Policy
    rewards: Callable[[Episodes], np.ndarray]
    """Episodes to the (steps,) shaped rewards that the policy was last trained on."""


class Trainer(ABC):
    """RL inside `fit`, by the job's backend and with the job's shaping. Its steps are counted."""

    @abstractmethod
    def train(
        self,
        model: RewardModel,
        steps: int,
        learner: "RewardLearner | None" = None,
        noise_levels: Sequence[float] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Trained:
        """A new policy, trained on `model`. With `learner`, its `update` trains `model` between rollouts.

        The environments take `noise_levels` in turn: the chance that an action is replaced by a random one.
        Of `settings`, those that the backend has replace the job's.
        """


class Sources(TypedDict, total=False):
    """What makes each part of a `LearnerData`, once the learner asks for it."""

    demos: Callable[[], Episodes]
    ranked: Callable[[], Episodes]
    env: Callable[[], RewardFreeEnv]
    recent: Callable[[], Recent]
    judged: Callable[[], Judged | None]
    trainer: Callable[[], Trainer]


class LearnerData:
    """What a learner may learn from: what it names in `needs`. None of it holds a reward."""

    def __init__(self, needs: Collection[str], **sources: Unpack[Sources]) -> None:
        self._needs, self._made = needs, dict[str, Any]()
        self._sources: Mapping[str, Any] = sources

    def _given(self, name: str) -> Any:
        if name not in self._needs:
            raise JobError(f"The learner reads data.{name} without asking for it. Add '{name}' to its `needs`.")
        if name not in self._sources:
            raise JobError(f"data.{name} is given to {'update' if name == 'recent' else 'fit'}() only.")
        if name not in self._made:
            self._made[name] = self._sources[name]()
        return self._made[name]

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

    @property
    def recent(self) -> Recent:
        return self._given("recent")

    @property
    def judged(self) -> Judged | None:
        """The scored demonstrations and, in `update`, the judge's answers so far. None while there is no pair."""
        return self._given("judged")

    @property
    def trainer(self) -> Trainer:
        return self._given("trainer")


class RewardLearner(Plugin):
    needs: ClassVar[tuple[str, ...]] = ("ranked",)
    """Any of `NEEDS`."""

    def build(self, spaces: Spaces) -> RewardModel:
        """An untrained model. A saved one is loaded into what this returns."""
        raise NotImplementedError(f"{type(self).__name__} has no build(spaces).")

    def fit(self, model: Any, data: LearnerData, run: Run) -> None:
        """Train what `build` returned, before RL. A learner with an `update` may go without."""
        if type(self).update is RewardLearner.update:
            raise NotImplementedError(f"{type(self).__name__} has no fit(model, data, run).")

    def update(self, model: Any, data: LearnerData, run: Run) -> None:
        """Optional: train the model further, between two rollouts of RL. `self` is not the one that `fit` ran on."""

    @classmethod
    def updates_in_rounds(cls, with_a_judge: bool = False) -> bool:
        """An `update` that is written beside `needs` with `judged` and no `recent` is called only on new answers."""
        owner = next(base for base in cls.__mro__ if "update" in vars(base))
        needs = vars(owner).get("needs", ())
        return owner is not RewardLearner and (with_a_judge or "judged" not in needs or "recent" in needs)
