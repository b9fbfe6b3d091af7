"""Whether each action stands in the row of the observation on which it was taken."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.dynamics import action_features, robust_fit, spread_steps, transitions
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces

REPLAYED_STEPS = 200
FITTED_STEPS = 1500
LEAST_CHANGES = 8
"""Fewer changes of action than this cannot tell one pairing from another."""
SECOND_ORDER = 12
"""How many of the state's values enter the regression as products too."""
MARGIN = 2.0


@dataclass(frozen=True)
class Replay:
    """Median distances between a recorded next state and the simulator's."""

    stored: float
    late: float
    """With each observation taken to follow its row's action."""
    early: float
    """With each action taken to belong to the next row."""
    motion: float
    """How far a state moves in one step, for scale."""


def replay(episodes: Episodes, environment: Environment) -> Replay | None:
    """None unless the environment can be put in the state that an observation shows."""
    if environment.spaces.frames or not len(steps := spread_steps(episodes, REPLAYED_STEPS, 1, 1)):
        return None
    if environment.spaces.layout.kind == "discrete":
        return None
    before, after = transitions(episodes, steps, None)
    guesses = [environment.replay(before, episodes.actions[steps + shift]) for shift in (0, 1, -1)]
    if guesses[0] is None:
        return None
    return Replay(*(float(np.median(np.linalg.norm(guess - after, axis=1))) for guess in (*guesses, before)))


@dataclass(frozen=True)
class Fit:
    """How many times better another pairing of actions and steps explains the steps than the stored one does."""

    late: float
    early: float


class _Regression:
    """The change of state, as a polynomial of the second degree in the state and the action."""

    def __init__(self, episodes: Episodes, played: Episodes, spaces: Spaces) -> None:
        self._episodes, self._spaces = episodes, spaces
        self._steps = spread_steps(episodes, FITTED_STEPS, 1, 1)
        own = np.arange(played.step_count)
        states = np.concatenate([transitions(played, own)[0], transitions(episodes, self._steps)[0]])
        self._mean, self._scale = states.mean(axis=0), states.std(axis=0) + 1e-9
        self._played = self._rows(played, own, 0)

    def _rows(self, episodes: Episodes, steps: np.ndarray, shift: int) -> tuple[np.ndarray, np.ndarray]:
        before, after = transitions(episodes, steps)
        state, action = (
            (before - self._mean) / self._scale,
            action_features(self._spaces, episodes.actions[steps + shift]),
        )
        few = state[:, :SECOND_ORDER]
        first, second = np.triu_indices(few.shape[1])
        mixed = (few[:, :, None] * action[:, None, :8]).reshape(len(steps), -1)
        features = np.hstack([np.ones((len(steps), 1)), state, action, few[:, first] * few[:, second], mixed])
        return features, (after - before) / self._scale

    def misses(self, shift: int, steps: np.ndarray) -> np.ndarray:
        """For each value of the state, the median error over `steps`, with each step given the action `shift` later.

        The environment's own steps are fitted too: they show what an action does where the demonstrator's actions
        follow from the state. An error of the model changes slowly along an episode, so it is the change of the
        residual from one step to the next that is measured.
        """
        rows = self._rows(self._episodes, self._steps, shift)
        coefficients = robust_fit(*(np.concatenate(pair) for pair in zip(self._played, rows, strict=True)))
        now, then = (self._rows(self._episodes, steps + offset, shift) for offset in (0, 1))
        changes = (then[1] - now[1]) - (then[0] - now[0]) @ coefficients
        return np.median(np.abs(changes), axis=0)

    def noise(self) -> np.ndarray:
        """Errors below this are rounding."""
        return 1e-4 * self._played[1].std(axis=0) + 1e-6


def _telling_steps(episodes: Episodes, spaces: Spaces, shift: int) -> np.ndarray:
    """The steps at which the stored pairing and the shifted one differ most."""
    steps = spread_steps(episodes, 10 * FITTED_STEPS, 1, 2)

    def change(offset: int) -> np.ndarray:
        later, earlier = (action_features(spaces, episodes.actions[steps + offset + each]) for each in (1, 0))
        return later - earlier

    difference = np.abs(change(shift) - change(0)).sum(axis=1)
    order = np.argsort(-difference, kind="stable")[: min(FITTED_STEPS // 3, max(len(steps) // 2, LEAST_CHANGES))]
    return steps[order[difference[order] > 1e-3]]


def _gain(regression: _Regression, shift: int, steps: np.ndarray) -> float:
    """The greatest gain in any value of the state, less the greatest loss."""
    if len(steps) < LEAST_CHANGES:
        return 1.0
    ratios = (regression.misses(0, steps) + regression.noise()) / (regression.misses(shift, steps) + regression.noise())
    return float(max(ratios.max(), 1) * min(ratios.min(), 1))


def _fit(episodes: Episodes, played: Episodes, spaces: Spaces) -> Fit | None:
    telling = [_telling_steps(episodes, spaces, shift) for shift in (1, -1)]
    if max(map(len, telling)) < LEAST_CHANGES:
        return None
    regression = _Regression(episodes, played, spaces)
    return Fit(_gain(regression, 1, telling[0]), _gain(regression, -1, telling[1]))


def fit(episodes: Episodes, played: Episodes, spaces: Spaces) -> Fit | None:
    """None where it cannot be told: the actions hardly change, or the environment's own steps look shifted too."""
    found = _fit(episodes, played, spaces)
    if found and max(found.late, found.early) > MARGIN:
        own = _fit(played, played, spaces)
        if own is None or max(own.late, own.early) > 1:
            return None
    return found
