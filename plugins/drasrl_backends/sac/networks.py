"""SAC's actor, and its two critics."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import Policy, Spaces, Whitener, mlp, observation_encoder

LOG_STD_RANGE = (-5.0, 1.0)


def squashed_log_density(scores: Tensor, log_std: Tensor, unsquashed: Tensor) -> Tensor:
    """(batch,): of tanh(u), where u lies `scores` standard deviations from a Gaussian's mean. All are (batch, d)."""
    slope = 2 * (math.log(2) - unsquashed - nn.functional.softplus(-2 * unsquashed))  # log(1 − tanh² u)
    return (-0.5 * scores.square() - log_std - 0.5 * math.log(2 * math.pi) - slope).sum(dim=1)


class Actor(Policy):
    """A Gaussian whose deviation depends on the state, squashed by tanh."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int], first_log_std: float, whiten: bool) -> None:
        super().__init__(spaces)
        if whiten:
            self.normalizer = Whitener.of(spaces, limit=10.0)
        self.encoder, self._first_log_std = observation_encoder(spaces), first_log_std
        self.net = mlp([*self.encoder.widths(hidden), 2 * spaces.action_size])

    def gaussian(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Means and log deviations, of observations that are normalised already."""
        mean, log_std = self.net(self.encoder(inputs)).chunk(2, dim=1)
        return mean, (log_std + self._first_log_std).clamp(*LOG_STD_RANGE)

    def forward(self, observations: Tensor) -> Tensor:
        return self.gaussian(self.normalize(observations))[0].tanh()

    @torch.no_grad()
    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        inputs = self.normalize(torch.as_tensor(observations, device=self.device))
        mean, log_std = (part.cpu().numpy() for part in self.gaussian(inputs))
        noise = 0 if rng is None else np.exp(log_std) * rng.standard_normal(mean.shape)
        return self.spaces.clip(self.spaces.from_unit(np.tanh(mean + noise)))

    @torch.no_grad()
    def log_probability(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        mean, log_std = self.gaussian(self.normalize(torch.as_tensor(observations, device=self.device)))
        unsquashed = torch.as_tensor(self.spaces.to_unit(actions), device=self.device).clamp(-0.9999, 0.9999).atanh()
        return squashed_log_density((unsquashed - mean) / log_std.exp(), log_std, unsquashed).cpu().numpy()


class Critics(nn.Module):
    """Two Q networks, as one batch of matrix products. Layer norm keeps them modest about actions never tried."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__()
        self.encoder = observation_encoder(spaces)
        self._layers = []
        for depth, (before, after) in enumerate(pairwise([self.encoder.size + spaces.action_size, *hidden, 1])):
            weight, bias = (nn.Parameter((2 * torch.rand(2, rows, after) - 1) / before**0.5) for rows in (before, 1))
            self.register_parameter(f"weight{depth}", weight)
            self.register_parameter(f"bias{depth}", bias)
            self._layers.append((weight, bias))

    def forward(self, inputs: Tensor, actions: Tensor) -> Tensor:
        """(2, batch), of normalised observations and of actions on a scale of ±1."""
        values = torch.cat([self.encoder(inputs), actions], dim=1).expand(2, -1, -1)
        for weight, bias in self._layers[:-1]:
            values = nn.functional.layer_norm(torch.baddbmm(bias, values, weight), bias.shape[-1:]).relu_()
        weight, bias = self._layers[-1]
        return (values * weight.mT).sum(dim=2) + bias[:, 0]  # a matrix product of width 1 is slower
