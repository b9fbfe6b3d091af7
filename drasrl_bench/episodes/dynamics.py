"""Small regressions of the change of state on the state and the action."""

import numpy as np

from drasrl_bench.episodes.probing import WIDEST
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces

WIDEST_ACTION = 16


def episode_of(episodes: Episodes, steps: np.ndarray) -> np.ndarray:
    """As `Episodes.episode_of[steps]`, without an array as long as all the steps."""
    return np.searchsorted(episodes.starts, steps, side="right") - 1


def transitions(episodes: Episodes, steps: np.ndarray, values: int | None = WIDEST) -> tuple[np.ndarray, np.ndarray]:
    """The states before and after these steps."""
    rows = steps + episode_of(episodes, steps)
    return episodes.storage[rows, :values].astype(np.float64), episodes.storage[rows + 1, :values].astype(np.float64)


def spread_steps(episodes: Episodes, most: int, before: int = 0, after: int = 0) -> np.ndarray:
    """Up to `most` steps from all over, each with `before` and `after` others in its own episode."""
    steps = np.arange(episodes.step_count) if episodes.step_count <= most else None
    if steps is None:
        steps = np.unique(np.random.default_rng(0).integers(episodes.step_count, size=most))
    within = steps - episodes.starts[episode := episode_of(episodes, steps)]
    return steps[(within >= before) & (within + after < episodes.lengths[episode])]


def action_features(spaces: Spaces, actions: np.ndarray) -> np.ndarray:
    """One-hot, or on a scale of ±1. Of very many choices, several share a feature."""
    if spaces.discrete:
        return (actions[:, None] % WIDEST_ACTION == np.arange(min(spaces.action_count, WIDEST_ACTION))).astype(float)
    return spaces.to_unit(actions)[:, : 2 * WIDEST_ACTION].astype(np.float64)


def robust_fit(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares that gives ever less weight to the rows that fit worst, such as collisions and resets."""
    weights, ridge = np.ones((len(features), 1)), 1e-9 * len(features) * np.eye(features.shape[1])
    for _ in range(5):
        weighted = features * weights
        coefficients = np.linalg.solve(weighted.T @ features + ridge, weighted.T @ targets)
        residuals = np.abs(targets - features @ coefficients)
        typical = np.quantile(residuals, 0.7, axis=0) + 1e-6 * targets.std(axis=0) + 1e-12
        weights = 1 / np.maximum(1, np.minimum(residuals / typical, 100).mean(axis=1, keepdims=True)) ** 2
    return coefficients
