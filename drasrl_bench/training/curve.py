"""True and learned returns during training. They are for the eye: nothing is chosen by them."""

import math
from typing import Any

import numpy as np

from drasrl_bench.results.files import Curve

POINTS, FEWEST_POINTS = 50, 2


class ReturnCurve:
    """The mean returns of the episodes that end in each fiftieth of training."""

    def __init__(self, count: int, total_steps: int) -> None:
        self._width = max(1, math.ceil(total_steps / POINTS))
        self._steps = 0
        self._open = np.zeros((count, 2))
        self._bins = np.zeros((POINTS, 4))  # episodes; the sums of their last step, true return and learned return
        self._by_step = np.zeros((POINTS, 4))  # the same, of single steps

    def add(self, true: np.ndarray, learned: np.ndarray, ended: np.ndarray) -> None:
        """(T, N) rewards, NaN where there are none, and where episodes ended."""
        totals = self._open + np.cumsum(np.stack([true, learned], axis=-1), axis=0)
        counted = np.zeros_like(self._open)
        for time, slot in zip(*ended.nonzero(), strict=True):
            step = self._steps + (time + 1) * ended.shape[1]
            self._bins[min((step - 1) // self._width, POINTS - 1)] += (1, step, *(totals[time, slot] - counted[slot]))
            counted[slot] = totals[time, slot]
        self._open = totals[-1] - counted
        steps = self._steps + np.arange(1, len(ended) + 1) * ended.shape[1]
        rows = np.column_stack([np.ones(len(steps)), steps, true.mean(axis=1), learned.mean(axis=1)])
        np.add.at(self._by_step, np.minimum((steps - 1) // self._width, POINTS - 1), rows)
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
        """Where episodes ended at too few moments to make a line, the mean rewards of a step stand in."""
        means, seen = self._means(), self._by_step[self._by_step[:, 0] > 0]
        per_step = len(means) < min(FEWEST_POINTS, len(seen))
        steps, true, learned = (seen[:, 1:] / seen[:, :1] if per_step else means).T
        digits = 5 if per_step else 2
        return Curve(
            per_step=per_step,
            steps=steps.round().astype(int).tolist(),
            true_return=true.round(digits).tolist() if np.isfinite(true).all() else None,
            learned_return=learned.round(digits).tolist() if np.isfinite(learned).all() else None,
        )

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "open": self._open, "bins": self._bins, "by_step": self._by_step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps, self._open, self._bins = state["steps"], state["open"], state["bins"]
        self._by_step = state["by_step"]
