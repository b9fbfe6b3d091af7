"""The reward that RL is trained on. Training, replay, `load_reward`, `LearnedReward` and ONNX all call this module."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import RewardModel
from drasrl_bench.api.reward_model import checked
from drasrl_bench.base import JobError
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.disagreement import Disagreement
from drasrl_bench.training.shaping import Shaping

ArrayT = TypeVar("ArrayT", Tensor, np.ndarray)

Rule = Callable[[Environment, np.ndarray], np.ndarray]
"""A baseline's reward, in place of a learned one: from true rewards, which are NaN where there are none."""


def true_reward(environment: Environment, true: np.ndarray) -> np.ndarray:
    if not np.isfinite(true).all():
        raise JobError("This stage trains on the true reward, and the environment gives none.")
    return environment.training_rewards(true)


def constant_reward(environment: Environment, true: np.ndarray) -> np.ndarray:
    return np.ones(true.shape)


class Labels(NamedTuple, Generic[ArrayT]):
    """Of some steps, all in one shape."""

    rewards: ArrayT
    raw: ArrayT
    """The model's own output."""
    disagreement: ArrayT


def _finite(rewards: np.ndarray) -> np.ndarray:
    if not np.isfinite(rewards).all():
        raise JobError("The reward model gives NaN or infinite rewards.")
    return rewards


def finite_rewards(model: RewardModel, episodes: Episodes) -> np.ndarray:
    return _finite(model.label(episodes).astype(np.float64))


def as_arrays(labels: Labels[Tensor], *shape: int) -> Labels[np.ndarray]:
    return Labels(*_finite(torch.stack(labels).cpu().numpy().reshape(len(labels), *shape)))


class TrainingReward(nn.Module):
    """The model, then the shaping, then any penalty on states: a pure function of a window of steps."""

    def __init__(
        self,
        model: RewardModel,
        spaces: Spaces,
        shaping: Shaping | None = None,
        disagreement: Disagreement | None = None,
    ) -> None:
        super().__init__()
        self.model, self.disagreement = model.eval(), disagreement
        self.spaces, self.shaping = spaces, shaping or Shaping()

    def shape(self, raw: Tensor, actions: Tensor, next_observations: Callable[[], Tensor]) -> Labels[Tensor]:
        """From the model's (n,) rewards. Observations are fetched only if there is a penalty on them."""
        rewards = self.shaping(raw, actions)
        if self.disagreement is None:
            return Labels(rewards, raw, torch.zeros_like(raw))
        spread = self.disagreement(next_observations())
        return Labels(rewards - self.shaping.penalty * (spread - self.shaping.mean_disagreement), raw, spread)

    def forward(
        self, observations: Tensor, actions: Tensor, next_observations: Tensor, windows: Tensor
    ) -> Labels[Tensor]:
        """Of the steps that (n, context) `windows` end on. They index the other three, whose frames are masked."""
        encoded = self.model.encode(observations if self.model.uses_actions else next_observations, actions)
        raw, last = checked(self.model.score(encoded[windows]), windows.shape[0]), windows[:, -1]
        return self.shape(raw, actions[last], lambda: next_observations[last])

    @torch.no_grad()
    def label(self, episodes: Episodes) -> Labels[np.ndarray]:
        """Of every step."""
        device, steps = self.model.device, np.arange(episodes.step_count)
        raw, actions = (
            torch.as_tensor(array, device=device) for array in (self.model.label(episodes), episodes.actions)
        )
        labels = self.shape(raw, actions, lambda: torch.as_tensor(episodes.states(steps, reached=True), device=device))
        return as_arrays(labels, -1)
