"""Steps inside an episode at which the state jumps, as it does at a reset."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.episodes.dynamics import action_features, robust_fit, spread_steps, transitions
from drasrl_bench.episodes.probing import WIDEST, Probe
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces

FITTED_STEPS = 3000
LEAST_STEPS = 20
SLICE_VALUES = 2**15
SURPRISE = 6.0
"""A value jumps when it misses the regression by this many times what four steps in five stay within."""
LEAP = 12.0


@dataclass(frozen=True)
class Jumps:
    resets: np.ndarray
    """Steps that jump to where episodes begin."""
    others: np.ndarray
    """Steps in which most of the state leaps to somewhere else."""


class _Detector:
    def __init__(self, episodes: Episodes, starts: np.ndarray, spaces: Spaces) -> None:
        self._episodes, self._spaces = episodes, spaces
        steps = spread_steps(episodes, FITTED_STEPS)
        before, after = transitions(episodes, steps)
        self._mean, self._scale = before.mean(axis=0), before.std(axis=0) + 1e-9
        features, changes = self._features(before, steps), after - before
        self._coefficients = robust_fit(features, changes)
        rounding = 1e-5 * np.abs(after).max(axis=0) + 1e-12
        self._stride = np.quantile(np.abs(changes), 0.8, axis=0) + rounding
        self._miss = np.quantile(np.abs(changes - features @ self._coefficients), 0.8, axis=0) + rounding
        self._miss += 0.02 * self._stride
        # Noise cannot jump. What mostly stands still, such as a contact or a goal, jumps in ordinary steps too.
        self._smooth = (self._stride > 2 * rounding) & (self._miss < 0.7 * self._scale)
        low, high = starts.min(axis=0), starts.max(axis=0)
        slack = 0.25 * (high - low) + rounding
        self._low, self._high = low - slack, high + slack

    def _features(self, before: np.ndarray, steps: np.ndarray) -> np.ndarray:
        actions = action_features(self._spaces, self._episodes.actions[steps])
        return np.hstack([np.ones((len(steps), 1)), (before - self._mean) / self._scale, actions])

    def __call__(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, after = transitions(self._episodes, steps)
        changes, smooth = after - before, self._smooth
        surprising = np.abs(changes - self._features(before, steps) @ self._coefficients) > SURPRISE * self._miss
        outside = np.maximum(self._low - before, before - self._high) > 0
        at_start = ((after >= self._low) & (after <= self._high)).all(axis=1)
        far = surprising & (np.abs(changes) > 2 * self._stride)
        count = surprising[:, smooth].sum(axis=1)
        # A bounce or a new goal changes a part of the state. A reset changes most of it, or brings it back from afar.
        most = (2 * count > smooth.sum()) & far[:, smooth].any(axis=1)
        back = (far & outside)[:, smooth].sum(axis=1) >= min(2, max(1, smooth.sum()))
        resets = at_start & (most | back)
        leaps = 2 * (surprising & (np.abs(changes) > LEAP * self._stride))[:, smooth].sum(axis=1) > smooth.sum()
        return steps[resets], steps[leaps & ~resets]


def _find(episodes: Episodes, starts: np.ndarray, spaces: Spaces) -> Jumps:
    if episodes.step_count < LEAST_STEPS:
        return Jumps(np.empty(0, dtype=int), np.empty(0, dtype=int))
    detector, count = _Detector(episodes, starts, spaces), SLICE_VALUES // min(WIDEST, episodes.storage.shape[1])
    found = [
        detector(np.arange(first, min(first + count, episodes.step_count)))
        for first in range(0, episodes.step_count, count)
    ]
    return Jumps(*(np.concatenate(steps) for steps in zip(*found, strict=True)))


def find_jumps(episodes: Episodes, probe: Probe, spaces: Spaces) -> Jumps:
    """A kind of jump that the environment makes in its own episodes is no sign of a fault, and is left out."""
    found = _find(episodes, probe.starts, spaces)
    if not len(found.resets) and not len(found.others):
        return found
    own = _find(probe.episodes, probe.starts, spaces)
    return Jumps(found.resets[: 0 if len(own.resets) else None], found.others[: 0 if len(own.others) else None])
