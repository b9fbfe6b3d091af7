"""Actor and critic."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from drasrl_bench.api import Policy, Spaces, mlp, observation_encoder


class ActorCritic(Policy):
    """Two tanh networks on one encoder."""

    def __init__(
        self, spaces: Spaces, hidden: Sequence[int], encoder: Literal["nature", "small"], log_std: float
    ) -> None:
        super().__init__(spaces)
        self.trunk = observation_encoder(spaces, 512 if encoder == "nature" else 256, encoder)
        sizes = self.trunk.widths(hidden)
        self.actor, self.critic = mlp([*sizes, spaces.action_size], nn.Tanh), mlp([*sizes, 1], nn.Tanh)
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                gain = 0.01 if layer is self.actor[-1] else 1.0 if layer is self.critic[-1] else math.sqrt(2)
                nn.init.orthogonal_(layer.weight, gain)
                nn.init.zeros_(layer.bias)
        if not spaces.discrete:
            self.log_std = nn.Parameter(torch.full((spaces.action_size,), log_std))

    def heads(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits or means, and values, of observations that are normalised already."""
        features = self.trunk(inputs)
        return self.actor(features), self.critic(features).squeeze(1)

    def forward(self, observations: Tensor) -> Tensor:
        return self.actor(self.trunk(self.normalize(observations)))
