"""From a reward model's output to the reward that RL sees, the same for every learner."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from drasrl_bench.api.judged import Judged
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import JobError
from drasrl_bench.settings import Paper, Section
from drasrl_bench.spaces import Spaces

# The ranked episodes' statistics count as this many steps, so that the first steps of RL are not scaled by noise.
PRIOR_STEPS = 100
AUTO_OFFSET = 2.0


class ShapingSettings(Section):
    section = "shaping"

    normalize: Annotated[
        Literal["running", "ranked", "none"],
        Paper("Running statistics move the reward's zero as the policy improves.", "running", "none"),
    ] = "running"
    """Standardise the learned reward by its running statistics during RL, by those over the ranked episodes, or not."""
    limit: Annotated[
        float | None, Paper("A cut leaves the reward flat where a policy is far better than the clone.", 10.0)
    ] = Field(None, gt=0)
    """Then cut a standardised reward at this many standard deviations."""
    sigmoid: Literal["auto"] | bool = False
    """Then squash it into (0, 1). `auto` does unless its least value is exactly 0, as that of a game's score is."""
    offset: Annotated[Literal["auto"] | float, Paper("A reward centred on zero makes falling over free.", 0.0, 0.0)] = (
        "auto"
    )
    """Then add this. `auto` is +2 where less noise gives longer episodes, −2 where shorter, 0 where none ends early."""
    control_cost: float = Field(0.0, ge=0)
    """Then subtract this times ‖action‖². On the MuJoCo locomotion tasks it is the task's own."""

    def problems(self, spaces: Spaces) -> Iterator[tuple[str, str]]:
        if self.control_cost and spaces.discrete:
            yield "control_cost", "needs continuous actions, and these are discrete"

    def shaping(self, ending_sign: int, ranked_rewards: np.ndarray, zero_known: bool = False) -> "Shaping":
        """For a model that gives these rewards to the ranked episodes' steps. Every `Shaping` is built here."""
        values = self.model_dump() | {"mean": ranked_rewards.mean(), "deviation": ranked_rewards.std()}
        if self.sigmoid == "auto":
            values["sigmoid"] = bool(ranked_rewards.min() != 0)
        if self.offset == "auto" and zero_known:
            return Shaping.model_validate(values | {"offset": 0.0, "mean": 0.0}).steady()
        if self.offset == "auto":
            values["offset"] = AUTO_OFFSET * ending_sign
        return Shaping.model_validate(values)


def fixes_the_zero(judged: Judged | None) -> bool:
    """An order of whole episodes of unequal length says what one more step is worth."""
    return judged is not None and bool(judged.episodes.terminated.any() and np.ptp(judged.episodes.lengths))


def finite_rewards(model: RewardModel, episodes: Episodes) -> np.ndarray:
    rewards = model.label(episodes).astype(np.float64)
    if not np.isfinite(rewards).all():
        raise JobError("The reward model gives NaN or infinite rewards.")
    return rewards


class Shaping(BaseModel):
    """Normalise, cut, squash, subtract the control cost, add the offset: in that order."""

    model_config = ConfigDict(frozen=True)

    normalize: Literal["running", "ranked", "none"] = "none"
    limit: float | None = None
    sigmoid: bool = False
    offset: float = 0.0
    control_cost: float = 0.0
    mean: float = 0.0
    deviation: float = 1.0
    """The reward's mean and standard deviation over the ranked episodes."""

    def steady(self) -> "Shaping":
        """With the ranked episodes' statistics in place of running ones, which would move its zero and its scale."""
        return self.model_copy(update={"normalize": self.normalize.replace("running", "ranked")})

    def standardized(self, rewards: np.ndarray) -> np.ndarray:
        return (rewards.astype(np.float64) - self.mean) / max(self.deviation, 1e-8)

    def fixed(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Shaped with the ranked episodes' statistics in place of running ones, so that time does not change it."""
        return self.finish(rewards if self.normalize == "none" else self.standardized(rewards), actions)

    def finish(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if self.limit and self.normalize != "none":
            rewards = rewards.clip(-self.limit, self.limit)
        if self.sigmoid:
            rewards = 0.5 + 0.5 * np.tanh(rewards / 2)
        if self.control_cost:
            rewards = rewards - self.control_cost * np.square(actions).sum(axis=-1)
        return rewards + self.offset


class Shaper:
    """Shaping with its running statistics. Each step sees those of the steps up to itself, however they are batched."""

    def __init__(self, shaping: Shaping, seen: np.ndarray | None = None) -> None:
        """`seen` are rewards of steps already taken, from which the running statistics start."""
        self.shaping = shaping
        self._sums = np.array([PRIOR_STEPS, 0.0, PRIOR_STEPS])
        if seen is not None:
            values = shaping.standardized(seen)
            self._sums = np.array([values.size, values.sum(), np.square(values).sum()])

    def shape(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """(T, N) rewards, and the actions that earned them."""
        if self.shaping.normalize != "running":
            return self.shaping.fixed(rewards, actions)
        values = self.shaping.standardized(rewards)
        added = np.stack([np.full(len(values), values.shape[1]), values.sum(axis=1), np.square(values).sum(axis=1)], 1)
        sums = np.cumsum(np.vstack([self._sums, added]), axis=0)[1:]
        self._sums = sums[-1]
        return self._by(sums, values, actions)

    def settled(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Shaped by the statistics as they stand, which these rewards do not move."""
        if self.shaping.normalize != "running":
            return self.shaping.fixed(rewards, actions)
        return self._by(self._sums, self.shaping.standardized(rewards), actions)

    def _by(self, sums: np.ndarray, values: np.ndarray, actions: np.ndarray) -> np.ndarray:
        mean = sums[..., 1:2] / sums[..., :1]
        variance = np.maximum(sums[..., 2:] / sums[..., :1] - mean**2, 1e-12)
        return self.shaping.finish((values - mean) / np.sqrt(variance), actions)

    def state_dict(self) -> dict[str, Any]:
        return {"sums": self._sums, "shaping": self.shaping.model_dump()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._sums, self.shaping = state["sums"], Shaping(**state["shaping"])
