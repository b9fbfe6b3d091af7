"""The rules of Gymnasium's -v5 locomotion tasks, for all simulators at once.

The order of each sum follows Gymnasium's, so that rewards are equal bit for bit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rules:
    control_cost: float
    hidden_positions: int
    """How many leading coordinates (x, or x and y) the observation leaves out."""
    speed_limit: float | None = None
    """Observed velocities are clipped to this."""
    healthy: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """From positions (N, nq) and velocities (N, nv). A healthy step earns 1, and an unhealthy one ends the episode."""
    contact_cost: float = 0.0
    """Above zero, contact forces are observed and penalised, and progress is the torso's."""


def _hopper_healthy(positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    calm = (np.abs(positions[:, 2:]).max(axis=1) < 100) & (np.abs(velocities).max(axis=1) < 100)
    return calm & (positions[:, 1] > 0.7) & (np.abs(positions[:, 2]) < 0.2)


def _walker_healthy(positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    return (positions[:, 1] > 0.8) & (positions[:, 1] < 2.0) & (np.abs(positions[:, 2]) < 1.0)


def _ant_healthy(positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    finite = np.isfinite(positions).all(axis=1) & np.isfinite(velocities).all(axis=1)
    return finite & (positions[:, 2] >= 0.2) & (positions[:, 2] <= 1.0)


TASKS = {
    "HalfCheetah-v5": Rules(control_cost=0.1, hidden_positions=1),
    "Hopper-v5": Rules(control_cost=1e-3, hidden_positions=1, speed_limit=10, healthy=_hopper_healthy),
    "Walker2d-v5": Rules(control_cost=1e-3, hidden_positions=1, speed_limit=10, healthy=_walker_healthy),
    "Swimmer-v5": Rules(control_cost=1e-4, hidden_positions=2),
    "Ant-v5": Rules(control_cost=0.5, hidden_positions=2, healthy=_ant_healthy, contact_cost=5e-4),
}
