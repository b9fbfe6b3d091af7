"""Steps inside an episode at which the state jumps, as it does at a reset."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.episodes.dynamics import Model, spread_steps, transitions
from drasrl_bench.episodes.probing import WIDEST, Probe
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.spaces import Spaces

FITTED_STEPS = 1500
LEAST_STEPS = 20
SLICE_VALUES = 2**14
SURPRISE = 6.0
"""A value jumps when it misses the regression by this many times what four steps in five stay within."""
ALONE = 4.0
"""It must also miss by this many times more than in the steps around, where the regression may merely be poor."""
LEAP = 2.0
"""A value leaps when it moves this many times farther than in four steps in five."""


@dataclass(frozen=True)
class Jumps:
    resets: np.ndarray
    """Steps that jump to where episodes begin."""
    others: np.ndarray
    """Steps in which most of the state leaps to somewhere else."""


class _Detector:
    def __init__(self, episodes: Episodes, probe: Probe, spaces: Spaces) -> None:
        self._episodes, steps = episodes, spread_steps(episodes, FITTED_STEPS)
        self._model = Model(probe.episodes, episodes, steps, spaces)
        before, after = transitions(episodes, steps)
        rounding = 1e-5 * np.abs(after).max(axis=0) + 1e-12
        stride = np.quantile(np.abs(after - before), 0.8, axis=0) + rounding
        miss = np.quantile(np.abs(self._model.residuals(steps)), 0.8, axis=0) + 0.005 * stride + rounding
        # Noise cannot jump. What mostly stands still, such as a contact or a goal, jumps in ordinary steps too.
        self._smooth = (stride > 2 * rounding) & (miss < 0.7 * np.maximum(before.std(axis=0), stride))
        self._stride, self._miss = stride[self._smooth], miss[self._smooth]
        low, high = probe.starts.min(axis=0), probe.starts.max(axis=0)
        slack = 0.25 * (high - low) + rounding
        self._low, self._high = low - slack, high + slack

    def __call__(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        smooth, count = self._smooth, self._smooth.sum()
        before, after = transitions(self._episodes, steps)
        strides = np.abs(after - before)[:, smooth] / self._stride
        at_start = ((after >= self._low) & (after <= self._high)).all(axis=1)
        suspect = (at_start & (strides > 1).any(axis=1)) | (4 * (strides > LEAP).sum(axis=1) > 3 * count)
        steps, before, strides, at_start = steps[suspect], before[suspect], strides[suspect], at_start[suspect]
        earlier, misses, later = (
            np.abs(self._model.residuals((steps + offset) % self._episodes.step_count))[:, smooth]
            for offset in (-1, 0, 1)
        )
        sudden = (misses > SURPRISE * self._miss) & (misses > ALONE * later)
        alone = sudden & (misses > ALONE * earlier)
        outside = np.maximum(self._low - before, before - self._high)[:, smooth]
        afar = outside > (self._high - self._low)[smooth] / 2
        # A bounce or a new goal changes a part of the state. A reset changes most of it, or brings it back from afar.
        several = min(2, max(1, count))
        most = 2 * alone.sum(axis=1) > count
        back = (sudden & (outside > 0)).sum(axis=1) >= several
        back |= afar.sum(axis=1) >= max(3, count / 2)
        resets = at_start & (most | back)
        # An impact changes velocities, which are about half of a state, and leaves the positions where they were.
        leaps = 4 * (alone & (strides > LEAP)).sum(axis=1) > 3 * count
        return steps[resets], steps[leaps & ~resets]


def _find(episodes: Episodes, probe: Probe, spaces: Spaces) -> Jumps:
    if episodes.step_count < LEAST_STEPS:
        return Jumps(np.empty(0, dtype=int), np.empty(0, dtype=int))
    detector, count = _Detector(episodes, probe, spaces), SLICE_VALUES // min(WIDEST, episodes.storage.shape[1])
    found = [
        detector(np.arange(first, min(first + count, episodes.step_count)))
        for first in range(0, episodes.step_count, count)
    ]
    return Jumps(*(np.concatenate(steps) for steps in zip(*found, strict=True)))


def find_jumps(episodes: Episodes, probe: Probe, spaces: Spaces) -> Jumps:
    """A kind of jump that the environment makes in its own episodes is no sign of a fault, and is left out."""
    found = _find(episodes, probe, spaces)
    if not len(found.resets) and not len(found.others):
        return found
    own = _find(probe.episodes, probe, spaces)
    return Jumps(found.resets[: 0 if len(own.resets) else None], found.others[: 0 if len(own.others) else None])
