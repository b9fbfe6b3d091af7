"""Statistics, as pure functions over arrays. Each imports scipy itself, which is slow, and which few tables need."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

RESAMPLES = 2000
FEWEST_SEEDS = 3
"""With fewer seeds than this, no interval is given."""
POWER, MOST_SEEDS = 0.8, 1000


class Lead(NamedTuple):
    mean: float
    low: float | None
    high: float | None

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.low is None or self.high is None:
            return "unclear"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"


class Difference(NamedTuple):
    """Of two means, with what the one test of significance needs."""

    mean: float
    error: float | None
    """Its standard error. None with too few seeds."""
    freedom: float
    seeds: int
    """Of the smallest sample."""

    def lead(self, comparisons: int = 1) -> Lead:
        """With a 95% interval, widened by Bonferroni's rule so that so many of them hold together."""
        from scipy.special import stdtrit

        if self.error is None:
            return Lead(self.mean, None, None)
        margin = float(stdtrit(self.freedom, 1 - 0.025 / comparisons) * self.error)
        return Lead(self.mean, self.mean - margin, self.mean + margin)

    def seeds_needed(self, comparisons: int = 1) -> int | None:
        """With so many, a true lead of this size is found with a chance of `POWER`. None beyond `MOST_SEEDS`."""
        from scipy.special import stdtrit

        if self.error is None:
            return None
        seeds = np.arange(self.seeds + 1, MOST_SEEDS + 1)
        freedom = self.freedom * (seeds - 1) / (self.seeds - 1)
        quantiles = stdtrit(freedom, 1 - 0.025 / comparisons) + stdtrit(freedom, POWER)
        enough = seeds[quantiles * self.error * np.sqrt(self.seeds / seeds) < abs(self.mean)]
        return int(enough[0]) if len(enough) else None


def difference(ours: Sequence[Any], theirs: Sequence[Any], paired: bool = False) -> Difference:
    """Our mean less theirs, averaged over environments, as Welch has it; or, if `paired`, seed by seed.

    Each side has a sample for each environment. A single number, such as the demonstrations' mean, counts as exact.
    """
    if paired:
        ours, theirs = [np.subtract(*pair) for pair in zip(ours, theirs, strict=True)], [0.0] * len(ours)
    mean = float(np.mean([np.mean(one) - np.mean(other) for one, other in zip(ours, theirs, strict=True)]))
    samples = [sample for sample in (*ours, *theirs) if np.ndim(sample)]
    sizes = np.array([len(sample) for sample in samples])
    if (seeds := int(sizes.min())) < FEWEST_SEEDS:
        return Difference(mean, None, 0, seeds)
    parts = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes / len(ours) ** 2
    freedom = 1 / np.sum((parts / parts.sum()) ** 2 / (sizes - 1)) if parts.any() else seeds - 1
    return Difference(mean, float(np.sqrt(parts.sum())), float(freedom), seeds)


def lead(ours: Sequence[Any], theirs: Sequence[Any]) -> Lead:
    """For a comparison that stands alone."""
    return difference(ours, theirs).lead()


def the_test(comparisons: int) -> str:
    """For a table's notes."""
    widened = f", and widened by Bonferroni's rule so that all {comparisons} hold together" * (comparisons > 1)
    paired = "paired over the seeds that both methods ran, where each seed has its own demonstrations"
    return f"Intervals are Welch's over seeds, or {paired}{widened}."


def pearson(x: Any, y: Any) -> float | None:
    """None where it is not defined: fewer than two points, or a side that never varies."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(x) < 2 or not np.ptp(x) or not np.ptp(y):
        return None
    return float(np.corrcoef(x, y)[0, 1])


def spearman(x: Any, y: Any) -> float | None:
    from scipy.stats import rankdata

    return pearson(rankdata(x), rankdata(y))


def partial_correlation(x: Any, y: Any, given: Any) -> float | None:
    """Pearson's r of what a line through `given` leaves of each. None where it leaves nothing."""
    if len(given) < 4:
        return None
    design, sides = np.column_stack([np.ones(len(given)), given]), np.column_stack([x, y]).astype(float)
    left = sides - design @ np.linalg.lstsq(design, sides)[0]
    return None if (left.std(axis=0) <= 1e-9 * np.abs(sides).max(axis=0)).any() else pearson(*left.T)


def neighbour_correlation(points: Any, values: Any, neighbours: int = 10) -> float | None:
    """Pearson's r of each of (n, d) points' value with the mean value of the other points nearest to it."""
    from scipy.spatial import KDTree

    points, values = np.asarray(points, dtype=float), np.asarray(values, dtype=float)
    # Ties in distance would go by the order of the points, which may be that of their values.
    points = points + np.random.default_rng(0).uniform(0, 1e-6, points.shape)
    _, nearest = KDTree(points).query(points, range(2, min(neighbours + 1, len(points)) + 1))
    return pearson(values, values[nearest].mean(axis=1))


def deviation(values: Sequence[float]) -> float | None:
    """The sample standard deviation. One value has none."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def interquartile_mean(values: Any) -> Any:
    """Along the last axis."""
    from scipy.stats import trim_mean

    return trim_mean(values, 0.25, axis=-1)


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
