"""Episodes without rewards, which learners are handed, and recordings with them, which they are not."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from drasrl_bench.envs.spaces import rounded


@dataclass(frozen=True, eq=False)
class Episodes:
    """Episodes laid end to end. A *step* is an index into `actions`."""

    storage: np.ndarray
    """Each episode's `length + frame_stack` rows: its observations, or its single frames. Read it with `states`."""
    actions: np.ndarray
    """(steps, action size) float32 within the bounds, or (steps,) int64."""
    lengths: np.ndarray
    """(episodes,)"""
    terminated: np.ndarray
    """(episodes,): True where the task ended the episode, False where the time limit did or it is not known."""
    frame_stack: int = 1
    noise_levels: np.ndarray | None = None
    """(episodes,) for ranked episodes: the higher, the worse the episode is taken to be."""
    still: np.ndarray | None = None
    """(episodes,) for ranked episodes: True for those that keep still, which are not the clone's."""
    unrounded: dict[str, np.ndarray] = field(default_factory=dict)
    """`storage` and `actions` as they were given, where that was float64. Read them through `exact`."""

    def __post_init__(self) -> None:
        given = {name: getattr(self, name) for name in ("storage", "actions")}
        wide = {name: array for name, array in given.items() if getattr(array, "dtype", None) == np.float64}
        vars(self).update({name: rounded(array) for name, array in wide.items()}, unrounded=self.unrounded | wide)

    @property
    def exact(self) -> "Episodes":
        """With every digit that the environment gave and took. It is for judges and files: models take float32."""
        exact = copy.copy(self)
        vars(exact).update(self.unrounded)
        return exact

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def step_count(self) -> int:
        return len(self.actions)

    @cached_property
    def starts(self) -> np.ndarray:
        """(episodes,): each episode's first step."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def episode_of(self) -> np.ndarray:
        """(steps,): the episode that each step belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def states(self, steps: np.ndarray, reached: bool = False) -> np.ndarray:
        """The observation before each step's action or, with `reached`, after it: (*steps.shape, *observation)."""
        return self.storage[self.rows(steps, reached)]

    def rows(self, steps: np.ndarray, reached: bool = False) -> np.ndarray:
        """Where those observations lie in `storage`."""
        rows = steps + self.episode_of[steps] * self.frame_stack + reached
        return rows if self.frame_stack == 1 else rows[..., None] + np.arange(self.frame_stack)

    def windows(self, steps: np.ndarray, context: int) -> np.ndarray:
        """The `context` steps that end on each of `steps`. An episode's first windows repeat its first step."""
        return np.maximum(steps[..., None] + np.arange(1 - context, 1), self.starts[self.episode_of[steps]][..., None])

    def totals(self, per_step: np.ndarray) -> np.ndarray:
        """(steps,) values summed over each episode."""
        return np.add.reduceat(per_step.astype(np.float64), self.starts)

    def sha256(self) -> str:
        sha = hashlib.sha256()
        for array in (self.storage, self.actions, self.lengths):
            sha.update(np.ascontiguousarray(array).data)
        return sha.hexdigest()

    def hashes(self) -> list[str]:
        """A short one for each episode's observations."""
        parts = np.split(self.storage, np.cumsum(self.lengths + self.frame_stack)[:-1])
        return [hashlib.sha256(np.ascontiguousarray(part).data).hexdigest()[:16] for part in parts]

    def _subset(self, rows: np.ndarray | slice, steps: np.ndarray | slice, episodes: np.ndarray | slice) -> "Episodes":
        return Episodes(
            self.exact.storage[rows],
            self.exact.actions[steps],
            self.lengths[episodes],
            self.terminated[episodes],
            self.frame_stack,
            None if self.noise_levels is None else self.noise_levels[episodes],
            None if self.still is None else self.still[episodes],
        )

    def select(self, chosen: np.ndarray) -> "Episodes":
        """The episodes where (episodes,) `chosen` is True."""
        return self._subset(chosen.repeat(self.lengths + self.frame_stack), chosen[self.episode_of], chosen)

    def first(self, count: int) -> "Episodes":
        """The first episodes. Frames are not copied."""
        steps = int(self.lengths[:count].sum())
        return self._subset(slice(steps + count * self.frame_stack), slice(steps), slice(count))

    @staticmethod
    def join(parts: Sequence["Episodes"]) -> "Episodes":
        return Episodes(
            np.concatenate([part.exact.storage for part in parts]),
            np.concatenate([part.exact.actions for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.terminated for part in parts]),
            parts[0].frame_stack,
            _joined([part.noise_levels for part in parts]),
            _joined([part.still for part in parts]),
        )


def _joined(arrays: Sequence[np.ndarray | None]) -> np.ndarray | None:
    known = [array for array in arrays if array is not None]
    return np.concatenate(known) if len(known) == len(arrays) else None


@dataclass(frozen=True, eq=False)
class Recording:
    """Episodes, and beside them what only the harness may know."""

    episodes: Episodes
    rewards: np.ndarray | None
    """(steps,) true rewards, or None where there are none."""
    successes: np.ndarray | None = None
    """(episodes,) where the environment reports `is_success` or `success`."""
    seed: int | None = None
    """The simulator seed from which the first episode can be played again."""
    info: list[dict[str, tuple[float, float]]] | None = None
    """For each episode, if asked for: the mean and the last value of each number in the environment's `info`."""
    scores: np.ndarray | None = None
    """(episodes,) of demonstrations that the user has scored; NaN for one that was not. Only `npz` keeps them."""
    infos: list[dict[str, Any]] | None = None
    """(steps,), if asked for: the environment's `info` dicts. They are for a judge, and nothing keeps them."""

    @property
    def returns(self) -> np.ndarray | None:
        return None if self.rewards is None else self.episodes.totals(self.rewards)

    @cached_property
    def exact_sha256(self) -> str:
        return self.episodes.exact.sha256()

    def select(self, chosen: np.ndarray) -> "Recording":
        return Recording(
            self.episodes.select(chosen),
            None if self.rewards is None else self.rewards[chosen[self.episodes.episode_of]],
            None if self.successes is None else self.successes[chosen],
            self.seed if chosen[0] else None,
            self.info and list(compress(self.info, chosen)),
        )

    @staticmethod
    def join(parts: Sequence["Recording"]) -> "Recording":
        return Recording(
            Episodes.join([part.episodes for part in parts]),
            _joined([part.rewards for part in parts]),
            _joined([part.successes for part in parts]),
            parts[0].seed,
            [numbers for part in parts for numbers in part.info or ()] or None,
        )
