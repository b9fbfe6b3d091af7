"""From rewards to advantages."""

from typing import Any

import numpy as np


def advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> np.ndarray:
    """Generalised advantage estimates; all arrays are (T, N). `next_values` are those of the states reached.

    The time limit is not the end of the world: a truncated episode is bootstrapped, and a terminated one is not.
    """
    gains = (rewards + gamma * np.where(terminated, 0, next_values) - values).astype(np.float32)
    carried = np.where(terminated | truncated, 0, gamma * gae_lambda).astype(np.float32)
    for time in reversed(range(len(gains) - 1)):
        gains[time] += carried[time] * gains[time + 1]
    return gains


class ReturnScaler:
    """Divides rewards by the running standard deviation of the discounted return. It does not move their zero."""

    def __init__(self, count: int, gamma: float) -> None:
        self._gamma, self._returns, self._sums = gamma, np.zeros(count), np.zeros(3)
        self.deviation = 1.0

    def scale(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        returns, carried = rewards.astype(np.float64), self._gamma * ~ended
        for time, row in enumerate(returns):
            row += self._returns
            self._returns = row * carried[time]
        self._sums = self._sums + np.array([returns.size, returns.sum(), np.square(returns).sum()])
        _, mean, square = self._sums / self._sums[0]
        self.deviation = np.sqrt(max(square - mean**2, 0) + 1e-8)
        return (rewards / self.deviation).clip(-10, 10)

    def state_dict(self) -> dict[str, Any]:
        return {"returns": self._returns, "sums": self._sums}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._returns, self._sums = state["returns"], state["sums"]
