"""What RL is paid with: a learned reward, or a baseline's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.envs.base import Environment
from drasrl_bench.errors import JobError
from drasrl_bench.spaces import Spaces
from drasrl_bench.training.labelling import Labeller
from drasrl_bench.training.moving import Mover
from drasrl_bench.training.rollouts import Rollout
from drasrl_bench.training.shaping import Shaper, Shaping

Rule = Callable[[Environment, np.ndarray], np.ndarray]
"""(T, N) true rewards, NaN where there are none, to the rewards that RL gets."""


def true_reward(environment: Environment, true: np.ndarray) -> np.ndarray:
    if not np.isfinite(true).all():
        raise JobError("This stage trains on the true reward, and the environment gives none.")
    return environment.training_rewards(true)


class Objective(ABC):
    @abstractmethod
    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        """(T, N) rewards for RL, and the learned reward for the curve, which is NaN where there is none."""

    def relabelled(self) -> np.ndarray | None:
        return None

    def restart(self) -> None:  # noqa: B027 - only a learned reward carries anything from step to step
        """Every environment begins a new episode."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:  # noqa: B027
        pass


class RuledObjective(Objective):
    def __init__(self, environment: Environment, rule: Rule = true_reward) -> None:
        self._environment, self._rule = environment, rule

    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        return self._rule(self._environment, true), np.full(true.shape, np.nan)


class LearnedObjective(Objective):
    def __init__(self, model: RewardModel, shaping: Shaping, spaces: Spaces) -> None:
        self.model, self.spaces = model, spaces
        self.labeller, self.shaper = Labeller(model, spaces), Shaper(shaping)

    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        raw = self.labeller.label(rollout.before, rollout.actions, rollout.reached, rollout.ended, move)
        return self.shaper.shape(raw, rollout.actions), self.shaper.shaping.fixed(raw, rollout.actions)

    def restart(self) -> None:
        self.labeller.restart()

    def state_dict(self) -> dict[str, Any]:
        return {"labeller": self.labeller.state_dict(), "shaper": self.shaper.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.labeller.load_state_dict(state["labeller"])
        self.shaper.load_state_dict(state["shaper"])
