"""A reward network on single steps, and the mean of a few of them."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from drasrl_bench.api import Encoder, Episodes, Normalizer, RewardModel, Spaces, mlp, observation_encoder


def standardized(encoder: Encoder, normalizer: Normalizer | None) -> nn.Module:
    """One that changes nothing is left out, so the names of saved weights lack it."""
    if normalizer is None:
        return encoder
    return normalizer if type(encoder) is Encoder else nn.Sequential(normalizer, encoder)


def standardize(model: nn.Module, episodes: Episodes) -> None:
    """Once: later episodes would move the inputs under the weights."""
    for part in model.modules():
        if isinstance(part, Normalizer) and not part.count:
            part.update(episodes.storage)


class Member(RewardModel):
    def __init__(
        self,
        spaces: Spaces,
        hidden: Sequence[int],
        uses_actions: bool,
        standardize: bool = False,
        limit: float = math.inf,
    ) -> None:
        super().__init__()
        self.uses_actions, self.action_count = uses_actions, spaces.action_count
        encoder = observation_encoder(spaces, 64, "drex")
        self.encoder = standardized(encoder, Normalizer.of(spaces, limit) if standardize else None)
        size, *widths = encoder.widths(hidden)
        self.net = mlp([size + spaces.action_size * uses_actions, *widths, 1])

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        inputs = self.encoder(observations)
        if self.uses_actions:
            taken = nn.functional.one_hot(actions, self.action_count) if self.action_count else actions
            inputs = torch.cat([inputs, taken], dim=1)
        return self.net(inputs)

    def optimizer(self, learning_rate: float, penalty: float) -> torch.optim.Adam:
        """Adam on a loss plus `penalty` · ΣW², whose gradient is a decay of 2 · `penalty` on all but the biases."""
        weights = [parameter for parameter in self.parameters() if parameter.ndim > 1]
        biases = [parameter for parameter in self.parameters() if parameter.ndim == 1]
        groups: list[dict[str, Any]] = [{"params": weights, "weight_decay": 2 * penalty}, {"params": biases}]
        return torch.optim.Adam(groups, learning_rate, fused=True)


class Ensemble(RewardModel):
    def __init__(
        self, spaces: Spaces, members: int, hidden: Sequence[int], uses_actions: bool, standardize: bool = False
    ) -> None:
        super().__init__()
        self.uses_actions = uses_actions
        self.members = nn.ModuleList(Member(spaces, hidden, uses_actions, standardize) for _ in range(members))

    def standardize(self, episodes: Episodes) -> None:
        standardize(self, episodes)

    def member(self, index: int) -> Member:
        member = self.members[index]
        assert isinstance(member, Member)
        return member

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        return torch.stack([self.member(i).encode(observations, actions) for i in range(len(self.members))]).mean(dim=0)
