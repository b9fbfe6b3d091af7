"""Environments as plugins see them. A learner's has no reward, and a backend's only the reward to train on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from drasrl_bench.api.policy import Policy
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes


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


class Replay(ABC):
    """The episodes that a backend `needs`, and then every step that it has taken. A *step* is an index into them."""

    spans: dict[str, range]
    """The steps of those episodes, by name. Without true rewards of theirs, a baseline's replay lacks them."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def actions(self) -> np.ndarray:
        """Of every step, in the environment's units."""

    @property
    @abstractmethod
    def terminated(self) -> np.ndarray:
        """(steps,): the task ended the episode there, so do not bootstrap."""

    @property
    @abstractmethod
    def following(self) -> np.ndarray:
        """(steps,): the next step of each one's episode, or −1 where there is none yet."""

    @abstractmethod
    def states(self, steps: np.ndarray, reached: bool = False) -> np.ndarray:
        """The observation before each step's action or, with `reached`, after it."""

    @abstractmethod
    def rewards(self, steps: np.ndarray) -> np.ndarray:
        """By the reward as it is now, in the shape of `steps`."""


@dataclass(frozen=True)
class CloningPenalty:
    """A term for the policy's loss, which keeps its actions close to the clone's."""

    clone: Policy
    weight: float
    """In units of one step's reward. A loss that scales its advantages must scale this alike."""

    def targets(self, observations: np.ndarray) -> np.ndarray:
        """The clone's actions, as indices or on a scale of ±1."""
        return self.clone.spaces.to_unit(self.clone.act(observations))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Of a policy's mean actions, their mean squared error; of its logits, a quarter of their cross-entropy."""
        if self.clone.spaces.discrete:
            return self.weight * nn.functional.cross_entropy(outputs, targets) / 4
        return self.weight * nn.functional.mse_loss(outputs, targets)


class TrainingEnv(BatchedEnv):
    """What a backend trains on."""

    @property
    @abstractmethod
    def observation_tensor(self) -> Tensor:
        """`observations` on the run's device. The reward model reads the same copy, so do not write to it."""

    @property
    @abstractmethod
    def episodes(self) -> dict[str, Episodes]:
        """Those that the backend `needs`, by name. It is empty for a demonstrator, which has none."""

    @property
    @abstractmethod
    def replay(self) -> Replay:
        """For a backend whose `replay` is `stored`. It holds a step once `rewards` has given that step's."""

    @property
    @abstractmethod
    def cloning(self) -> CloningPenalty | None:
        """A term to add to the policy's loss, if the job has one."""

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
