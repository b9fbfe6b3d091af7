"""From a reward model's output to the reward that RL sees, the same for every learner."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

# The ranked episodes' statistics count as this many steps, so that the first steps of RL are not scaled by noise.
PRIOR_STEPS = 100
LIMIT = 10.0


class Shaping(BaseModel):
    """Normalise, squash, add the offset, subtract the control cost: in that order."""

    model_config = ConfigDict(frozen=True)

    normalize: Literal["running", "ranked", "none"] = "none"
    sigmoid: bool = False
    offset: float = 0.0
    control_cost: float = 0.0
    mean: float = 0.0
    deviation: float = 1.0
    """The reward's mean and deviation over the ranked episodes."""

    def standardized(self, rewards: np.ndarray) -> np.ndarray:
        return (rewards.astype(np.float64) - self.mean) / max(self.deviation, 1e-8)

    def fixed(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Shaped with the ranked episodes' statistics in place of running ones, so that time does not change it."""
        return self.finish(rewards if self.normalize == "none" else self.standardized(rewards), actions)

    def finish(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if self.normalize != "none":
            rewards = rewards.clip(-LIMIT, LIMIT)
        if self.sigmoid:
            rewards = 0.5 + 0.5 * np.tanh(rewards / 2)
        if self.control_cost:
            rewards = rewards - self.control_cost * np.square(actions).sum(axis=-1)
        return rewards + self.offset


class Shaper:
    """Shaping with its running statistics. Each step sees those of the steps up to itself, however they are batched."""

    def __init__(self, shaping: Shaping) -> None:
        self.shaping = shaping
        self._sums = np.array([PRIOR_STEPS, 0.0, PRIOR_STEPS])

    def shape(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """(T, N) rewards, and the actions that earned them."""
        if self.shaping.normalize != "running":
            return self.shaping.fixed(rewards, actions)
        values = self.shaping.standardized(rewards)
        added = np.stack([np.full(len(values), values.shape[1]), values.sum(axis=1), np.square(values).sum(axis=1)], 1)
        sums = np.cumsum(np.vstack([self._sums, added]), axis=0)[1:]
        self._sums = sums[-1]
        mean = sums[:, 1:2] / sums[:, :1]
        variance = np.maximum(sums[:, 2:] / sums[:, :1] - mean**2, 1e-12)
        return self.shaping.finish((values - mean) / np.sqrt(variance), actions)

    def state_dict(self) -> dict[str, Any]:
        return {"sums": self._sums}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sums = state["sums"]
