"""The interface that every environment family implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from drasrl_bench.settings import Settings
from drasrl_bench.spaces import Spaces

CLIP_SECONDS = 6


class EnvSpec(Settings):
    id: str
    """A Gymnasium id; `module:Id` imports the module first."""
    kwargs: dict[str, Any] = {}
    """Passed to the environment. `max_episode_steps` sets the time limit."""
    mask_rows: tuple[tuple[int, int], ...] | None = None
    """Inclusive ranges of frame rows that show the score."""
    search_path: tuple[str, ...] = Field(default=(), exclude=True)
    """Folders in which to look for the module of `module:Id`."""


class Clip(BaseModel):
    """Enough of an episode's first seconds to draw them again: poses, or a seed and the actions."""

    poses: list[list[float]] | None = None
    seed: int | None = None
    actions: list[Any] | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """One step of N simulators. One whose episode ended has already been reset."""

    observations: np.ndarray
    """What to act on next: the first observation of a new episode where one ended."""
    reached: np.ndarray
    """The state that the action led to: the last observation where an episode ended."""
    rewards: np.ndarray
    """The true reward; NaN where the environment gives none."""
    terminated: np.ndarray
    truncated: np.ndarray
    life_lost: np.ndarray | None = None
    success: np.ndarray | None = None
    """`is_success` as 0 or 1, and NaN where it is not reported."""


class Simulator(ABC):
    """N copies of an environment, stepped together. They start reset."""

    observations: np.ndarray

    @abstractmethod
    def step(self, actions: np.ndarray) -> Outcome:
        """Carry out actions that are within bounds."""

    def state_dict(self) -> dict[str, Any] | None:
        """All that is needed to go on exactly, or None where the simulator cannot give it."""
        return None

    def load_state_dict(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most simulators hold nothing to release
        pass


class Environment(ABC):
    """An environment, and all that differs between families."""

    spec: EnvSpec
    spaces: Spaces
    time_limit: int
    version: str
    """Changes when the simulator may behave differently. It is part of every key."""
    warnings: tuple[str, ...] = ()
    time_limit_is_usual = True
    """False where episodes should end by themselves, so that one that reaches the limit is worth a warning."""
    parallel_episodes = 32
    """How many episodes to play side by side."""

    @abstractmethod
    def simulator(self, seeds: Sequence[int], threads: int = 1, time_limit: int | None = None) -> Simulator: ...

    def defaults(self) -> dict[str, dict[str, Any]]:
        """This family's layer of settings, by section."""
        return {}

    def training_rewards(self, rewards: np.ndarray) -> np.ndarray:
        """The true reward as agents are trained on it."""
        return rewards

    def replay(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray | None:
        """The observations that these actions lead to, or None where an observation does not fix the state."""
        return None

    @abstractmethod
    def clip(self, seed: int | None, observations: np.ndarray, actions: np.ndarray) -> Clip | None:
        """The start of an episode, or None if it cannot be drawn. `seed` is None for an episode from a file."""

    @abstractmethod
    def render(self, clip: Clip) -> Iterator[np.ndarray]:
        """RGB images, `frames_per_second` of them for each second."""

    frames_per_second: float = 30
