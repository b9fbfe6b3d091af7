"""Drawing training examples from ranked episodes, and the loss on ranked pairs."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from drasrl_bench.base import JobError
from drasrl_bench.episodes.types import Episodes


@dataclass(frozen=True, eq=False)
class Snippets:
    """Stretches of episodes, padded to one width."""

    steps: np.ndarray
    """(snippets, width)"""
    mask: np.ndarray
    """(snippets, width): False on padding."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Snippets":
        return Snippets(self.steps[rows], self.mask[rows])


def ranked_pairs(
    episodes: Episodes, count: int, rng: np.random.Generator, min_gap: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """`count` better episodes, and for each a worse one, whose noise level is higher by `min_gap` or more."""
    if episodes.noise_levels is None:
        raise JobError("Pairs can be drawn from ranked episodes only; these have no noise levels.")
    order = np.argsort(episodes.noise_levels, kind="stable")
    levels = episodes.noise_levels[order]
    # The slack keeps 0.35 - 0.05 from falling short of 0.3.
    first_worse = np.searchsorted(levels, levels + max(min_gap - 1e-9, 1e-9))
    partners = len(levels) - first_worse
    if not partners.any():
        raise JobError(f"No two noise levels differ by {min_gap:g} or more. Widen ranked.noise_levels.")
    better = rng.choice(len(levels), size=count, p=partners / partners.sum())
    return order[better], order[rng.integers(first_worse[better], len(levels))]


def sample_windows(episodes: Episodes, chosen: np.ndarray, context: int, rng: np.random.Generator) -> np.ndarray:
    """(len(chosen), context) steps: a random window of each chosen episode. A shorter one repeats its first step."""
    lengths = episodes.lengths[chosen]
    last = episodes.starts[chosen] + rng.integers(np.minimum(context, lengths) - 1, lengths)
    return episodes.windows(last, context)


def sample_snippets(
    episodes: Episodes, chosen: np.ndarray, length: int | np.ndarray, rng: np.random.Generator
) -> Snippets:
    """A random stretch of `length` steps from each chosen episode, or all of a shorter one."""
    lengths = np.minimum(length, episodes.lengths[chosen])
    first = episodes.starts[chosen] + rng.integers(episodes.lengths[chosen] - lengths + 1)
    offsets = np.arange(lengths.max())
    return Snippets(first[:, None] + np.minimum(offsets, lengths[:, None] - 1), offsets < lengths[:, None])


def bradley_terry(better: Tensor, worse: Tensor) -> Tensor:
    """Eq. 9: the mean of −log(exp(better) / (exp(better) + exp(worse))), over (pairs,) summed rewards."""
    return nn.functional.softplus(worse - better).mean()
