"""The interface that every environment family implements."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import gymnasium as gym
import numpy as np
import yaml
from pydantic import BaseModel, Field, field_serializer, field_validator

from drasrl_bench.base import InputError
from drasrl_bench.base.settings import Settings
from drasrl_bench.envs.spaces import Spaces, rounded

CLIP_SECONDS = 6

Bounds = tuple[float | tuple[float, ...], float | tuple[float, ...]]
Act = Callable[[np.ndarray], np.ndarray]
"""A batch of observations to a batch of actions, both as models see them."""
KeptInfo = Literal["numbers", "whole"] | None
"""What is kept of a step's `info`: its numbers other than the flag of success, a copy of it all, or nothing."""


class EnvSpec(Settings):
    id: str
    """A Gymnasium id; `module:Id` imports the module first."""
    kwargs: dict[str, Any] = {}
    """Passed to the environment. `max_episode_steps` sets the time limit."""
    mask_rows: tuple[tuple[int, int], ...] | None = None
    """Inclusive ranges of frame rows that show the score."""
    action_bounds: Bounds | None = None
    """The lowest and the highest action worth trying, within the space's bounds: a number each, or a list each."""
    search_path: tuple[str, ...] = Field(default=(), exclude=True)
    """Folders in which to look for the module of `module:Id`."""
    step_seconds: float | None = Field(default=60, gt=0, le=10**6, exclude=True)
    """How long a user's environment may take over one call before it counts as hung."""

    @field_serializer("kwargs", when_used="json")
    def _serialize_kwargs(self, kwargs: dict[str, Any]) -> dict[str, Any] | str:
        """JSON has no infinity, and no number as a key. With either, they are stored as YAML text."""
        plain = json.loads(json.dumps(kwargs), parse_constant=lambda name: None) == kwargs
        return kwargs if plain else yaml.safe_dump(kwargs, default_flow_style=True, sort_keys=False)

    @field_validator("kwargs", mode="before")
    @classmethod
    def _parse_kwargs(cls, kwargs: Any) -> Any:
        try:
            return yaml.safe_load(kwargs) if isinstance(kwargs, str) else kwargs
        except yaml.YAMLError:
            return kwargs


class Clip(BaseModel):
    """Enough of an episode's first seconds to draw them again: poses, or a seed and the actions."""

    poses: list[list[float]] | None = None
    seed: int | None = None
    actions: list[Any] | None = None
    every: int | None = None
    per_second: float | None = None
    """Of `actions`, one image in `every` is drawn, and this many are shown a second."""
    video: str | None = None
    """In place of those, from a user's own environment, whose code a report must not run: an MP4, in Base64."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """One step of N simulators. One whose episode ended has already been reset."""

    observations: np.ndarray
    """What to act on next: the first observation of a new episode where one ended."""
    next_observations: np.ndarray
    """The state that the action led to: the last observation where an episode ended."""
    rewards: np.ndarray
    """The true reward; NaN where the environment gives none."""
    terminated: np.ndarray
    truncated: np.ndarray
    life_lost: np.ndarray | None = None
    success: np.ndarray | None = None
    """`is_success` or `success` as 0 or 1, and NaN where it is not reported."""
    info: list[dict[str, Any]] | None = None
    """Each one's, from a simulator that has any and `keeps_info`."""


@dataclass
class StepCounter:
    """The steps that all of an environment's simulators have taken."""

    steps: int = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For steps that measure or check, which no method learns from."""
        counted = self.steps
        yield
        self.steps = counted

    def state_dict(self) -> int:
        return self.steps

    def load_state_dict(self, steps: int) -> None:
        self.steps = steps


class Simulator(ABC):
    """N copies of an environment, stepped together. They start reset."""

    observations: np.ndarray
    """What to act on. Every step gives its observations in the type that this array has."""
    counter: StepCounter
    keeps_info: KeptInfo = None

    def step(self, actions: np.ndarray) -> Outcome:
        """Carry out actions that are within bounds."""
        self.counter.steps += len(actions)
        return self._step(actions)

    @abstractmethod
    def _step(self, actions: np.ndarray) -> Outcome: ...

    def state_dict(self) -> dict[str, Any] | None:
        """All that is needed to go on exactly, or None where the simulator cannot give it."""
        return None

    def load_state_dict(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most simulators hold nothing to release
        pass


class Environment(ABC):
    """An environment, with what its family does differently."""

    family: ClassVar[str]
    spec: EnvSpec
    spaces: Spaces
    time_limit: int
    """The steps of an episode that the task does not end."""
    imposed_limit: int | None = None
    """Where the environment truncates its own episodes: the steps after which we do, should it not."""
    version: str
    """Changes when the simulator may behave differently. It is part of every key."""
    source: Literal["library", "module", "process"] = "library"
    """Whose code it is: Gymnasium's or ours; a module of the user's; or registered in this process alone."""
    starts_repeat = False
    """True where there are so few first states that a policy may play the very same episode twice."""
    time_limit_is_usual = True
    """False where episodes should end by themselves, so that one that reaches the limit is worth a warning."""
    known_to_be_cheap = False
    """True for Gymnasium's own tasks, whose steps cost less than learning from them does."""
    parallel_episodes = 32
    """How many episodes to play side by side."""
    frames_per_second: float = 30
    steps_per_second: float = 30
    renders = True

    def __init__(self, spec: EnvSpec) -> None:
        self.spec, self.counter = spec, StepCounter()

    def simulator(
        self,
        seeds: Sequence[int],
        threads: int = 1,
        time_limit: int | None = None,
        exact: bool = False,
        keep_info: KeptInfo = None,
    ) -> Simulator:
        """With `exact`, observations are not rounded to the float32 that models take."""
        make = self._simulator_with_info if keep_info == "whole" else self._simulator
        simulator = make(seeds, threads, time_limit or self.imposed_limit or self.time_limit)
        simulator.counter, simulator.keeps_info = self.counter, keep_info
        if not exact:
            simulator.observations = rounded(simulator.observations)
        return simulator

    @abstractmethod
    def _simulator(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator: ...

    def _simulator_with_info(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator:
        raise InputError(f"{self.spec.id} gives no `info` dicts here. Remove the judge's parameter `infos`.")

    @abstractmethod
    def gymnasium_env(self) -> gym.Env:
        """One copy, with the observations and actions that saved models take."""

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

    @abstractmethod
    def watch(self, act: Act, seed: int) -> Iterator[tuple[np.ndarray, float]]:
        """A whole episode as it is played: each image, with the true return so far."""
