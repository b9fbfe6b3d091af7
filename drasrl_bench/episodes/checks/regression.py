"""A small regression of the next state on the state and the action."""

import numpy as np

from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.checks.findings import episode_of
from drasrl_bench.episodes.checks.probing import WIDEST
from drasrl_bench.episodes.types import Episodes

FITTED_STEPS = 1500
WIDEST_ACTION = 16
SECOND_ORDER = 12
"""How many of the state's values enter the regression as products too."""


def transitions(episodes: Episodes, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states before and after these steps."""
    rows, storage = steps + episode_of(episodes, steps), episodes.exact.storage
    return storage[rows, :WIDEST].astype(np.float64), storage[rows + 1, :WIDEST].astype(np.float64)


def spread_steps(episodes: Episodes, most: int = FITTED_STEPS, before: int = 0, after: int = 0) -> np.ndarray:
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

    It is fitted to the environment's own play, which shows what an action does where the demonstrator's actions
    follow from the state, and to `steps` of the demonstrations with these `actions`.
    """

    def __init__(
        self, spaces: Spaces, played: Episodes, episodes: Episodes, steps: np.ndarray, actions: np.ndarray
    ) -> None:
        own = np.arange(played.step_count)
        before, after = map(np.concatenate, zip(transitions(played, own), transitions(episodes, steps), strict=True))
        self._spaces, self._mean, self._scale = spaces, before.mean(axis=0), before.std(axis=0) + 1e-9
        features = self._features(before, np.concatenate([played.actions, actions]))
        self._coefficients = _robust_fit(features, after - before)

    def _features(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        # A value that hardly moved in the fitted steps, such as a rare contact, would swamp the rest.
        state, action = np.clip((states - self._mean) / self._scale, -20, 20), action_features(self._spaces, actions)
        few = state[:, :SECOND_ORDER]
        first, second = np.triu_indices(few.shape[1])
        mixed = [few * column[:, None] for column in action.T[: WIDEST_ACTION // 2]]
        return np.hstack([np.ones((len(state), 1)), state, action, few[:, first] * few[:, second], *mixed])

    def __call__(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return states + self._features(states, actions) @ self._coefficients
