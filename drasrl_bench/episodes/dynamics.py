"""A small regression of the change of state on the state and the action."""

import numpy as np

from drasrl_bench.episodes.probing import WIDEST
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces

WIDEST_ACTION = 16
SECOND_ORDER = 12
"""How many of the state's values enter the regression as products too."""


def episode_of(episodes: Episodes, steps: np.ndarray) -> np.ndarray:
    """As `Episodes.episode_of[steps]`, without an array as long as all the steps."""
    return np.searchsorted(episodes.starts, steps, side="right") - 1


def transitions(episodes: Episodes, steps: np.ndarray, values: int | None = WIDEST) -> tuple[np.ndarray, np.ndarray]:
    """The states before and after these steps."""
    rows = steps + episode_of(episodes, steps)
    return episodes.storage[rows, :values].astype(np.float64), episodes.storage[rows + 1, :values].astype(np.float64)


def spread_steps(episodes: Episodes, most: int, before: int = 0, after: int = 0) -> np.ndarray:
    """Up to `most` steps from all over, each with `before` and `after` others in its own episode."""
    count = episodes.step_count
    steps = np.arange(count) if count <= most else np.unique(np.random.default_rng(0).integers(count, size=most))
    within = steps - episodes.starts[episode := episode_of(episodes, steps)]
    return steps[(within >= before) & (within + after < episodes.lengths[episode])]


def action_features(spaces: Spaces, actions: np.ndarray) -> np.ndarray:
    """One-hot, or on a scale of ±1. Of very many choices, several share a feature."""
    if spaces.discrete:
        return (actions[:, None] % WIDEST_ACTION == np.arange(min(spaces.action_count, WIDEST_ACTION))).astype(float)
    return spaces.to_unit(actions)[:, : 2 * WIDEST_ACTION].astype(np.float64)


def _robust_fit(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares that gives ever less weight to the rows that fit worst, such as collisions and resets."""
    weights, ridge = np.ones((len(features), 1)), 1e-9 * len(features) * np.eye(features.shape[1])
    for _ in range(5):
        weighted = features * weights
        coefficients = np.linalg.solve(weighted.T @ features + ridge, weighted.T @ targets)
        residuals = np.abs(targets - features @ coefficients)
        typical = np.quantile(residuals, 0.7, axis=0) + 1e-6 * targets.std(axis=0) + 1e-12
        weights = 1 / np.maximum(1, np.minimum(residuals / typical, 100).mean(axis=1, keepdims=True)) ** 2
    return coefficients


class Model:
    """The change of state as a polynomial of the second degree in the state and the action.

    It is fitted to `steps` of the demonstrations, each given the action `shift` steps later, and to the environment's
    own random play, which shows what an action does where the demonstrator's actions follow from the state.
    """

    def __init__(self, played: Episodes, episodes: Episodes, steps: np.ndarray, spaces: Spaces, shift: int = 0) -> None:
        self._episodes, self._spaces, self._shift = episodes, spaces, shift
        own = np.arange(played.step_count)
        before, after = map(np.concatenate, zip(transitions(played, own), transitions(episodes, steps), strict=True))
        self._mean, self._scale = before.mean(axis=0), before.std(axis=0) + 1e-9
        features = self._features(before, np.concatenate([played.actions, episodes.actions[steps + shift]]))
        self._coefficients = _robust_fit(features, after - before)
        self.rounding = 1e-4 * (after - before).std(axis=0) + 1e-6 * self._scale
        """Errors below this mean nothing."""

    def _features(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        state, action = (states - self._mean) / self._scale, action_features(self._spaces, actions)
        few = state[:, :SECOND_ORDER]
        first, second = np.triu_indices(few.shape[1])
        mixed = [few * column[:, None] for column in action.T[: WIDEST_ACTION // 2]]
        return np.hstack([np.ones((len(state), 1)), state, action, few[:, first] * few[:, second], *mixed])

    def residuals(self, steps: np.ndarray) -> np.ndarray:
        """(steps, values): by how much the demonstrations' next states differ from the model's."""
        before, after = transitions(self._episodes, steps)
        return after - before - self._features(before, self._episodes.actions[steps + self._shift]) @ self._coefficients
