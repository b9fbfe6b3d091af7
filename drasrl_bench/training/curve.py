"""True and learned returns during training. They are for the eye: nothing is chosen by them."""

import math
from typing import Any

import numpy as np

from drasrl_bench.reporting.results import Curve

POINTS = 50


class ReturnCurve:
    """The mean returns of the episodes that end in each fiftieth of training."""

    def __init__(self, count: int, total_steps: int) -> None:
        self._width = max(1, math.ceil(total_steps / POINTS))
        self._steps = 0
        self._open = np.zeros((count, 2))
        self._bins = np.zeros((POINTS, 4))  # episodes; the sums of their last step, true return and learned return

    def add(self, true: np.ndarray, learned: np.ndarray, ended: np.ndarray) -> None:
        """(T, N) rewards, NaN where there are none, and where episodes ended."""
        totals = self._open + np.cumsum(np.stack([true, learned], axis=-1), axis=0)
        counted = np.zeros_like(self._open)
        for time, slot in zip(*ended.nonzero(), strict=True):
            step = self._steps + (time + 1) * ended.shape[1]
            self._bins[min((step - 1) // self._width, POINTS - 1)] += (1, step, *(totals[time, slot] - counted[slot]))
            counted[slot] = totals[time, slot]
        self._open = totals[-1] - counted
        self._steps += ended.size

    def restart(self) -> None:
        self._open[:] = 0

    def _means(self) -> np.ndarray:
        filled = self._bins[self._bins[:, 0] > 0]
        return filled[:, 1:] / filled[:, :1]

    def latest(self) -> dict[str, float]:
        means = self._means()
        named = zip(("true_return", "learned_return"), means[-1, 1:].tolist(), strict=True) if len(means) else ()
        return {name: value for name, value in named if math.isfinite(value)}

    def points(self) -> Curve:
        steps, true, learned = self._means().T
        return Curve(
            steps=steps.round().astype(int).tolist(),
            true_return=true.round(2).tolist() if np.isfinite(true).all() else None,
            learned_return=learned.round(2).tolist() if np.isfinite(learned).all() else None,
        )

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "open": self._open, "bins": self._bins}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps, self._open, self._bins = state["steps"], state["open"], state["bins"]
