"""Episodes whose order somebody has given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drasrl_bench.episodes.types import Episodes


@dataclass(frozen=True, eq=False)
class Judged:
    """It holds the order of the scores, and never the scores, which may be true returns."""

    episodes: Episodes
    ranks: np.ndarray
    """(episodes,) whole numbers: the higher, the better."""
    scales: np.ndarray
    """(episodes,): who judged each. Ranks compare only within one scale."""

    @property
    def succeeded(self) -> np.ndarray:
        """(episodes,): the answer was yes, on a scale of yes or no. That is one with two ranks among four or more."""
        found = np.zeros(len(self.ranks), dtype=bool)
        for own in (self.scales == scale for scale in np.unique(self.scales)):
            found |= own & (self.ranks == 1) & (self.ranks[own].max() == 1 and own.sum() >= 4)
        return found

    def pairs(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every pair among (n,) episodes that has an order: the places in `chosen` of the better, and of the worse."""
        ranks, scales = self.ranks[chosen], self.scales[chosen]
        better, worse = np.nonzero((ranks[:, None] > ranks) & (scales[:, None] == scales))
        return better, worse


def judged_by(scales: Sequence[tuple[Episodes, np.ndarray]]) -> Judged | None:
    """From each scale's episodes and scores, NaN where there is none. None if no two episodes have an order."""
    parts: list[tuple[Episodes, np.ndarray, np.ndarray]] = []
    for episodes, scores in scales:
        known = ~np.isnan(scores)
        if (ranks := np.unique(scores[known], return_inverse=True)[1]).any():
            parts.append((episodes.select(known), ranks, np.full(len(ranks), len(parts))))
    if not parts:
        return None
    chosen, ranked, owners = zip(*parts, strict=True)
    return Judged(Episodes.join(chosen), np.concatenate(ranked), np.concatenate(owners))
