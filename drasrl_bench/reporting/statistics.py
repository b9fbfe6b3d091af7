"""Statistics, as pure functions over arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

RESAMPLES = 2000
FEWEST_SEEDS = 3
"""With fewer seeds than this, no interval is given."""


def pearson(x: Any, y: Any) -> float | None:
    """None where it is not defined: fewer than two points, or a side that never varies."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(x) < 2 or not np.ptp(x) or not np.ptp(y):
        return None
    return float(np.corrcoef(x, y)[0, 1])


def _ranks(values: Any) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]


def spearman(x: Any, y: Any) -> float | None:
    return pearson(_ranks(x), _ranks(y))


def neighbour_correlation(points: Any, values: Any, neighbours: int = 10) -> float | None:
    """Pearson's r of each of (n, d) points' value with the mean value of the other points nearest to it."""
    from scipy.spatial import KDTree  # slow to import, and few tables need it

    points, values = np.asarray(points, dtype=float), np.asarray(values, dtype=float)
    # Ties in distance would go by the order of the points, which may be that of their values.
    points = points + np.random.default_rng(0).uniform(0, 1e-6, points.shape)
    _, nearest = KDTree(points).query(points, range(2, min(neighbours + 1, len(points)) + 1))
    return pearson(values, values[nearest].mean(axis=1))


def deviation(values: Sequence[float]) -> float | None:
    """The sample standard deviation. One value has none."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def normalized(returns: Any, random: float, demonstrations: float) -> np.ndarray:
    """On a scale where random play is 0 and the demonstrations are 1."""
    return (np.asarray(returns, dtype=float) - random) / (demonstrations - random)


def interquartile_mean(values: Any) -> Any:
    """The mean along the last axis without its lowest and highest quarter, as scipy's `trim_mean(values, 0.25)`."""
    ordered = np.sort(values, axis=-1)
    cut = ordered.shape[-1] // 4
    return ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1)


def probability_of_improvement(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> Any:
    """The chance that a run of ours beats one of theirs, a tie counting half, averaged over environments.

    Each holds one (…, seeds) array for each environment.
    """
    wins = [
        (np.sign(a[..., :, None] - b[..., None, :]) + 1).mean(axis=(-2, -1)) / 2
        for a, b in zip(ours, theirs, strict=True)
    ]
    return np.mean(wins, axis=0)


def resample(by_env: Sequence[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """A stratified bootstrap: seeds are redrawn within each environment. (seeds,) each to (RESAMPLES, seeds)."""
    return [rng.choice(scores, (RESAMPLES, len(scores))) for scores in by_env]


def interval(estimates: np.ndarray) -> tuple[float, float]:
    """The middle 95% of bootstrap estimates."""
    low, high = np.percentile(estimates, [2.5, 97.5])
    return float(low), float(high)
