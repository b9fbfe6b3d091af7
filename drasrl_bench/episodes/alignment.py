"""Whether each action stands in the row of the observation on which it was taken."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.dynamics import Model, action_features, spread_steps, transitions
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces

REPLAYED_STEPS = 200
FITTED_STEPS = 1500
LEAST_CHANGES = 8
"""Fewer changes of action than this cannot tell one pairing from another."""
MARGIN = 2.0
"""How many times better a shifted pairing must fit for the stored one to be refused."""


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
    if environment.spaces.layout.kind != "box" or not len(steps := spread_steps(episodes, REPLAYED_STEPS, 1, 1)):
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


def _telling_steps(episodes: Episodes, spaces: Spaces, shift: int) -> np.ndarray:
    """The steps at which the stored pairing and the shifted one differ most."""
    steps = spread_steps(episodes, 10 * FITTED_STEPS, 1, 2)

    def change(offset: int) -> np.ndarray:
        later, earlier = (action_features(spaces, episodes.actions[steps + offset + each]) for each in (1, 0))
        return later - earlier

    difference = np.abs(change(shift) - change(0)).sum(axis=1)
    order = np.argsort(-difference, kind="stable")[: min(FITTED_STEPS // 3, max(len(steps) // 2, LEAST_CHANGES))]
    return steps[order[difference[order] > 1e-3]]


def _errors(model: Model, steps: np.ndarray) -> np.ndarray:
    """For each value of the state. The model's own error changes slowly, so a difference in time leaves it out."""
    return np.median(np.abs(model.residuals(steps + 1) - model.residuals(steps)), axis=0) + model.rounding


def _fit(episodes: Episodes, played: Episodes, spaces: Spaces) -> Fit | None:
    telling = {shift: _telling_steps(episodes, spaces, shift) for shift in (1, -1)}
    if min(map(len, telling.values())) < LEAST_CHANGES:
        return None
    fitted = spread_steps(episodes, FITTED_STEPS, 1, 1)
    stored, gains = Model(played, episodes, fitted, spaces), []
    for shift, steps in telling.items():
        ratios = _errors(stored, steps) / _errors(Model(played, episodes, fitted, spaces, shift), steps)
        # The greatest gain in any value of the state, set against the greatest loss.
        gains.append(float(max(ratios.max(), 1) * min(ratios.min(), 1)))
    return Fit(*gains)


def fit(episodes: Episodes, played: Episodes, spaces: Spaces) -> Fit | None:
    """None where it cannot be told: the actions hardly change, or the environment's own steps look shifted too."""
    found = _fit(episodes, played, spaces)
    if found and max(found.late, found.early) > MARGIN:
        own = _fit(played, played, spaces)
        if own is None or max(own.late, own.early) > 1:
            return None
    return found
