"""Steps of environments side by side, kept for a reward that is going to change."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces


@dataclass(frozen=True, eq=False)
class Rollout:
    """T consecutive steps of N environments. Observations are lists of T arrays (N, …); the rest are (T, N, …)."""

    before: list[np.ndarray]
    reached: list[np.ndarray]
    actions: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray

    def __len__(self) -> int:
        return len(self.ended)

    def last(self, count: int) -> "Rollout":
        return Rollout(*(getattr(self, field.name)[max(len(self) - count, 0) :] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence["Rollout"]) -> "Rollout":
        return Rollout(
            [row for part in parts for row in part.before],
            [row for part in parts for row in part.reached],
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("actions", "terminated", "ended")),
        )

    def episodes(self, spaces: Spaces, noise_levels: np.ndarray | None = None) -> Episodes:
        """One environment's steps after another's, cut where episodes ended, with the score masked."""
        cut = self.ended.T.copy()
        cut[:, -1] = True
        slots, last = cut.nonzero()
        lengths = np.diff(slots * len(self) + last, prepend=-1)
        stacked = spaces.frame_stack > 1
        reached = np.stack([row[:, -1] if stacked else row for row in self.reached], axis=1)
        rows = []
        for slot, end, length in zip(slots.tolist(), (last + 1).tolist(), lengths.tolist(), strict=True):
            first = self.before[end - length][slot]
            rows += [first if stacked else first[None], reached[slot, end - length : end]]
        return Episodes(
            spaces.mask(np.concatenate(rows)),
            self.actions.swapaxes(0, 1).reshape(-1, *self.actions.shape[2:]),
            lengths,
            self.terminated[last, slots],
            spaces.frame_stack,
            None if noise_levels is None else noise_levels[slots],
        )
