"""How far each episode stands out from the others, in each way in which a demonstration goes wrong."""

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from drasrl_bench.commands.rank.held_out import Predictions
from drasrl_bench.episodes.types import Episodes

NOTABLE = 3.0
"""An episode gets a reason if it stands out by this many robust standard deviations."""
DUPLICATE = 10.0
STILL = 0.15
"""A state is still if it moves at under this share of the usual speed."""


def outlying(values: np.ndarray, least_spread: float) -> np.ndarray:
    """Above the median, in standard deviations that a few bad episodes do not widen."""
    median, upper = np.quantile(values, [0.5, 0.8])
    return (values - median) / max((upper - median) / 0.84, least_spread)


def originals(episodes: Episodes) -> np.ndarray:
    """For each episode, the number of the first that has the same states."""
    firsts: dict[str, int] = {}
    return np.array([firsts.setdefault(name, index) for index, name in enumerate(episodes.hashes())])


def smoothed(episodes: Episodes, per_step: np.ndarray) -> list[np.ndarray]:
    width = max(3, int(np.median(episodes.lengths)) // 20) | 1
    return [median_filter(one, width, mode="nearest") for one in np.split(per_step, episodes.starts[1:])]


def _longest_run(flags: np.ndarray) -> int:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return int(np.diff(edges)[::2].max(initial=0))


def faults(episodes: Episodes, seen: Predictions) -> dict[str, np.ndarray]:
    """By reason, (episodes,) in robust standard deviations."""
    curves, starts, usual = smoothed(episodes, seen.progress), episodes.starts[1:], np.median(episodes.lengths)
    ends, slow = np.array([curve[-1] for curve in curves]), STILL * np.quantile(seen.speed, 0.75)
    # Rest at the goal is no stall.
    stalls = [
        _longest_run((uniform_filter1d(speed, 5) < slow) & (curve < 0.9 * np.median(ends)))
        for speed, curve in zip(np.split(seen.speed, starts), curves, strict=True)
    ]
    losses = np.array([(np.maximum.accumulate(curve) - curve).max() for curve in curves])
    errors = episodes.totals(seen.action_error) / episodes.lengths
    return {
        "abandoned early": outlying(-ends, 0.05),
        "stalled": outlying(np.array(stalls) / usual, 0.04),
        "going backwards": outlying(losses, 0.05),
        "actions that do not fit the states": outlying(np.log(errors + 0.01), 0.15),
    }
