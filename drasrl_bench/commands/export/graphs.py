"""A policy and a reward as torch modules that hold every step from the environment's values to its own."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import Policy
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.training.clones import Clone
from drasrl_bench.training.reward import TrainingReward


def output_shape(policy: Policy) -> tuple[int, ...]:
    """For one observation."""
    return (policy.chunk,) * (policy.chunk > 1) + policy.spaces.action_shape


class _Graph(nn.Module):
    shown: Tensor
    low: Tensor
    high: Tensor
    starts: Tensor
    counts: Tensor
    strides: Tensor

    def __init__(self, spaces: Spaces, masked: bool) -> None:
        super().__init__()
        self.spaces, self._masked = spaces, masked and bool(spaces.mask_rows)
        starts, counts = zip(*(spaces.action_parts or [(spaces.action_start, spaces.action_count)]), strict=True)
        strides = [math.prod(counts[index + 1 :]) for index in range(len(counts))]
        constants = {"low": spaces.action_low, "high": spaces.action_high, "starts": starts, "counts": counts}
        shown = spaces.mask(np.ones((spaces.observation_shape[1], 1), np.float32)) if self._masked else 1.0
        for name, values in (constants | {"strides": strides, "shown": shown}).items():
            self.register_buffer(name, torch.tensor(values))

    def states(self, flat: Tensor) -> Tensor:
        if not self.spaces.frames:
            return flat
        frames = self.spaces.layout.channels_first(flat.unflatten(1, self.spaces.layout.shape))
        return (frames * self.shown if self._masked else frames).to(torch.uint8)


class PolicyGraph(_Graph):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.spaces, masked=isinstance(policy, Clone))
        self.policy = policy

    def forward(self, observations: Tensor) -> Tensor:
        spaces, outputs = self.spaces, self.policy(self.states(observations))
        if spaces.discrete:
            actions = outputs.argmax(dim=1, keepdim=True) // self.strides % self.counts + self.starts
        else:
            actions = (self.high + self.low) / 2 + (self.high - self.low) / 2 * outputs
            actions = actions.maximum(self.low).minimum(self.high)
        return actions.reshape(-1, *output_shape(self.policy))


class RewardGraph(_Graph):
    """Of one episode."""

    def __init__(self, reward: TrainingReward) -> None:
        super().__init__(reward.spaces, masked=True)
        self.reward = reward

    def forward(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        steps = actions.shape[0]
        actions = actions.reshape(steps, -1)
        if self.spaces.discrete:
            actions = ((actions - self.starts) * self.strides).sum(dim=1)
        else:
            actions = actions.maximum(self.low).minimum(self.high)
        windows = (torch.arange(steps)[:, None] + torch.arange(1 - self.reward.model.context, 1)).clamp(min=0)
        return self.reward(self.states(observations[:-1]), actions, self.states(observations[1:]), windows)[:2]
