"""From a reward model's output to the reward that RL sees, the same for every learner."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from drasrl_bench.api import Judged
from drasrl_bench.base.settings import Paper, Section
from drasrl_bench.envs.spaces import Spaces

AUTO_OFFSET = 2.0


class ShapingSettings(Section):
    section = "shaping"

    normalize: Annotated[
        Literal["running", "ranked", "none"],
        Paper("Running statistics move the reward's zero as the policy improves.", "running", "none"),
    ] = "running"
    """Standardise the learned reward by its running statistics during RL, by those over the ranked episodes, or not."""
    limit: Annotated[
        float | None, Paper("Clipping leaves the reward flat where a policy is far better than the clone.", 10.0)
    ] = Field(None, gt=0)
    """Then clip a standardised reward at this many standard deviations."""
    sigmoid: Literal["auto"] | bool = False
    """Then apply a sigmoid. `auto` does so unless the reward's minimum is exactly 0."""
    offset: Annotated[Literal["auto"] | float, Paper("A reward centred on zero makes falling over free.", 0.0, 0.0)] = (
        "auto"
    )
    """Added to each step's reward. `auto` is +2 where less noise gives longer episodes, −2 where shorter, else 0."""
    control_cost: float = Field(0.0, ge=0)
    """Subtract this times ‖action‖². On the MuJoCo locomotion tasks it is the task's own."""

    def problems(self, spaces: Spaces) -> Iterator[tuple[str, str]]:
        if self.control_cost and spaces.discrete:
            yield "control_cost", "needs continuous actions, and these are discrete"

    def steady(self) -> Self:
        """With the ranked episodes' statistics in place of running ones, which would move its zero and its scale."""
        return self.model_copy(update={"normalize": self.normalize.replace("running", "ranked")})

    def shaping(self, ending_sign: int, ranked_rewards: np.ndarray, zero_known: bool = False) -> "Shaping":
        """For a model that gives these rewards to the ranked episodes' steps. Every `Shaping` is built here."""
        values = self.model_dump() | {"mean": ranked_rewards.mean(), "deviation": ranked_rewards.std()}
        if self.sigmoid == "auto":
            values["sigmoid"] = bool(ranked_rewards.min() != 0)
        if self.offset == "auto" and zero_known:
            return Shaping.model_validate(values | {"offset": 0.0, "mean": 0.0, "normalize": self.steady().normalize})
        if self.offset == "auto":
            values["offset"] = AUTO_OFFSET * ending_sign
        return Shaping.model_validate(values | {"capped": values["offset"] < 0 and self.normalize != "none"})


def fixes_the_zero(judged: Judged | None) -> bool:
    """An order of whole episodes of unequal length says what one more step is worth."""
    return judged is not None and bool(judged.episodes.terminated.any() and np.ptp(judged.episodes.lengths))


class Shaping(BaseModel):
    """Normalise, cut, squash, subtract the control cost, add the offset: in that order."""

    model_config = ConfigDict(frozen=True)

    normalize: Literal["running", "ranked", "none"] = "none"
    limit: float | None = None
    capped: bool = False
    """No step earns more than the mean. Where an ending is a success, RL would linger for ever among those that do."""
    sigmoid: bool = False
    offset: float = 0.0
    control_cost: float = 0.0
    mean: float = 0.0
    deviation: float = 1.0
    """The model's mean and standard deviation: over the ranked episodes or, with `running`, over RL's steps so far."""
    penalty: float = 0.0
    mean_disagreement: float = 0.0
    """The weight of ensemble disagreement, and the level that costs nothing."""

    def standardized(self, rewards: np.ndarray) -> np.ndarray:
        return (rewards.astype(np.float64) - self.mean) / max(self.deviation, 1e-8)

    def __call__(self, rewards: Tensor, actions: Tensor) -> Tensor:
        """A model's rewards, and the actions that earned them."""
        if self.normalize != "none":
            rewards = (rewards - self.mean) / max(self.deviation, 1e-8)
            rewards = rewards.clamp(-self.limit, self.limit) if self.limit else rewards
        if self.capped:
            rewards = rewards.clamp(max=0)
        if self.sigmoid:
            rewards = rewards.sigmoid()
        if self.control_cost:
            rewards = rewards - self.control_cost * actions.square().sum(dim=-1)
        return rewards + self.offset

    def of(self, rewards: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The same, of arrays."""
        return self(torch.as_tensor(rewards), torch.as_tensor(actions)).numpy()
