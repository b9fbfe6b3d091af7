"""Action chunks: several actions that are decided at once, and then carried out one after another."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes

AUTO_CHUNK, LEAST_AUTOCORRELATION, LEAST_TRACKING = 8, 0.7, 0.95
MEASURED_STEPS, MOST_VALUES = 20_000, 512


class Unrolled:
    """One action at a time, from an `act` that may give (batch, chunk, action size)."""

    def __init__(self, act: Callable[..., np.ndarray]) -> None:
        self._act, self._plans = act, dict[int, deque[np.ndarray]]()

    def __call__(self, observations: np.ndarray, *more: Any) -> np.ndarray:
        slots = range(len(observations))
        if not all(map(self._plans.get, slots)):
            actions = self._act(observations, *more)
            if np.ndim(actions) < 3:
                return actions
            self._plans = {slot: self._plans.get(slot) or deque(actions[slot]) for slot in slots}
        return np.array([self._plans[slot].popleft() for slot in slots])

    def reset(self, slot: int = 0) -> None:
        """Its episode has ended, and so does what is left of its chunk."""
        self._plans.pop(slot, None)


def chunks_from(episodes: Episodes, steps: np.ndarray, chunk: int) -> tuple[np.ndarray, np.ndarray]:
    """(*steps, chunk): the steps from each one on, with an episode's last repeated; and False for such repeats."""
    last = (episodes.starts + episodes.lengths - 1)[episodes.episode_of[steps]][..., None]
    ahead = steps[..., None] + np.arange(chunk)
    return np.minimum(ahead, last), ahead <= last


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0, dtype=float)) / (values.std(axis=0, dtype=float) + 1e-12)


def suitable_chunk(episodes: Episodes, spaces: Spaces) -> int:
    """Chunks suit actions that change slowly, and that are targets which the state follows.

    A controller then corrects the drift within a chunk. Of observations that are only images, the first must do.
    """
    ahead, within = chunks_from(
        episodes, np.arange(0, episodes.step_count, 1 + episodes.step_count // MEASURED_STEPS), AUTO_CHUNK + 1
    )
    steps = ahead[within[:, -1], 0]
    if spaces.discrete or len(steps) < 100:
        return 1
    actions, later = (_standardized(episodes.actions[some]) for some in (steps, steps + AUTO_CHUNK))
    suited = (actions * later).mean(axis=0) > LEAST_AUTOCORRELATION
    if len(values := spaces.vector_columns[:MOST_VALUES]):
        rows = episodes.rows(steps)[:, None]
        before, after = (actions.T @ _standardized(episodes.storage[rows + k, values]) / len(steps) for k in (0, 1))
        suited &= (after > np.maximum(before, LEAST_TRACKING)).any(axis=1)
    return AUTO_CHUNK if suited.mean() > 0.5 else 1
