"""The action that does nothing. Under position control that is not zero, but the position where the agent is."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.envs.base import Act, Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.collect import idle_actor, play
from drasrl_bench.episodes.types import Episodes

FITTED_STEPS, FEWEST_STEPS, MOST_VALUES = 8000, 80, 512
SLOW_SHARE = 0.25
"""The fit takes the slowest steps, in which a controller's speed limit does not bind."""
UNEXPLAINED = 0.2
"""The most of an action's variance that its fit may leave."""
TRIAL_EPISODES, TRIAL_STEPS = 8, 20
LEAST_DRIFT, LEAST_GAIN = 0.5, 4
"""Zeros are given up if they move the state by this many standard deviations, and this many times as far."""


@dataclass(frozen=True)
class Rest:
    """Each value of the action as a line in one value of the observation. All fields are (action size,)."""

    columns: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    explained: np.ndarray
    """False where no line fits, and the action stays the one nearest zero."""

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return self.slopes * observations[:, self.columns] + self.intercepts


def _fit(episodes: Episodes, spaces: Spaces) -> Rest | None:
    """Regress each action on a value and its last two changes, and read the fit off where those are zero."""
    steps = np.setdiff1d(np.arange(episodes.step_count), episodes.starts)
    steps = steps[:: 1 + len(steps) // FITTED_STEPS]
    if len(steps) < FEWEST_STEPS:
        return None
    rows, values = episodes.rows(steps)[:, None], spaces.vector_columns[:MOST_VALUES]
    earlier, now, later = (episodes.storage[rows + k, values].astype(float) for k in (-1, 0, 1))
    actions, lines, errors = episodes.actions[steps].astype(float), [], []
    for before, value, after in zip(earlier.T, now.T, later.T, strict=True):
        speed = np.abs(after - value)
        slow = speed <= np.quantile(speed, SLOW_SHARE)
        inputs = np.stack([value, np.ones(len(value)), after - value, value - before], axis=1)[slow]
        weights = np.linalg.lstsq(inputs, actions[slow])[0]
        lines.append(weights[:2])
        errors.append((inputs @ weights - actions[slow]).var(axis=0))
    columns, each = np.argmin(errors, axis=0), np.arange(spaces.action_size)
    explained = np.min(errors, axis=0) < UNEXPLAINED * actions.var(axis=0)
    slopes, intercepts = np.array(lines)[columns, :, each].T
    intercepts = np.where(explained, intercepts, spaces.idle_actions(1)[0])
    rest = Rest(values[columns], slopes * explained, intercepts, explained)
    return rest if explained.any() else None


def find_rest(environment: Environment, noisy: Episodes, seed: int) -> Rest | None:
    """From an episode's first observation to the action that keeps it there. None where zeros do about as well."""
    spaces = environment.spaces
    if spaces.discrete or not len(spaces.vector_columns) or not (rest := _fit(noisy, spaces)):
        return None
    watched = rest.columns[rest.explained]
    spread = noisy.storage[:, watched].std(axis=0, dtype=float) + 1e-12

    def drift(act: Act) -> float:
        rng, limit = np.random.default_rng(seed), min(TRIAL_STEPS, environment.time_limit)
        with environment.counter.paused():
            tried = play(environment, act, TRIAL_EPISODES, rng, time_limit=limit, sees="first").episodes
        moved = tried.states(tried.starts + tried.lengths - 1, reached=True) - tried.states(tried.starts)
        return float((np.abs(moved[:, watched]) / spread).max(axis=1).mean())

    return rest if drift(idle_actor(spaces)) > max(LEAST_DRIFT, LEAST_GAIN * drift(rest)) else None
