"""Environments as plugins see them. A learner's has no reward, and a backend's only what RL is paid."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces


@dataclass(frozen=True, slots=True)
class Transition:
    """One step of N environments. One whose episode ended has already been reset."""

    observations: np.ndarray
    """What to act on next."""
    reached: np.ndarray
    """The state that the action led to. It differs from `observations` where an episode ended."""
    terminated: np.ndarray
    """Nothing follows: do not bootstrap. On Atari a lost life counts."""
    truncated: np.ndarray
    """The time limit cut the episode short: bootstrap from `reached`."""


class BatchedEnv(ABC):
    """`count` environments, already reset. The arrays that it returns are never written to again."""

    spaces: Spaces
    count: int

    @property
    @abstractmethod
    def observations(self) -> np.ndarray:
        """(count, *observation shape): what to act on."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> Transition:
        """Carry out one action in each environment. Actions are in its own units, and are clipped to its bounds."""


class TrainingEnv(BatchedEnv):
    """What a backend trains on."""

    @property
    @abstractmethod
    def observation_tensor(self) -> Tensor:
        """`observations` on the run's device. The reward model reads the same copy, so do not write to it."""

    @abstractmethod
    def rewards(self) -> np.ndarray:
        """(steps, count): the shaped reward of each step since the last call.

        Ask after every step or, faster, once a rollout. The rewards are the same.
        """

    @abstractmethod
    def relabelled(self) -> np.ndarray | None:
        """For a replay buffer, after `run.advance`: (all steps so far, count) rewards if they have changed."""


class RewardFreeEnv(ABC):
    """What a reward learner may act in."""

    spaces: Spaces
    time_limit: int

    @abstractmethod
    def rollouts(self, act: Callable[[np.ndarray], np.ndarray], noise_levels: np.ndarray) -> Episodes:
        """One whole episode of `act` for each noise level, under the job's `ranked.noise`."""

    @abstractmethod
    def batch(self, count: int) -> BatchedEnv:
        """New environments, to step one by one."""
