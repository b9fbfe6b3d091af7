"""Ensemble disagreement: how little the noise ranking says about a state."""

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import Normalizer, bradley_terry, ranked_pairs, sample_windows
from drasrl_bench.episodes.types import Episodes

MEMBERS, WIDTH = 5, 64
UPDATES, PAIRS, SNIPPET = 500, 32, 10
MEASURED_STEPS = 8000


def _uniform(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter((2 * torch.rand(MEMBERS, inputs, outputs) - 1) / inputs**0.5)


class Disagreement(nn.Module):
    """Small reward networks on vectors, each fitted to the ranking, and evaluated as one batch of matrix products.

    They see no actions, in which the noise itself shows whether or not it did any harm.
    """

    mean: Tensor
    deviation: Tensor
    """(members, 1): of each one's rewards over the ranked states, in log odds of the ranking."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.normalizer = Normalizer(size)
        self.first, self.second, self.last = _uniform(size, WIDTH), _uniform(WIDTH, WIDTH), _uniform(WIDTH, 1)
        self.biases = nn.Parameter(torch.stack([_uniform(inputs, WIDTH)[:, :1] for inputs in (size, WIDTH)]))
        self.register_buffer("mean", torch.zeros(MEMBERS, 1))
        self.register_buffer("deviation", torch.ones(MEMBERS, 1))

    def _rewards(self, states: Tensor) -> Tensor:
        """(members, n, size), or (n, size) for all of them, to (members, n)."""
        values = torch.baddbmm(self.biases[0], self.normalizer(states).expand(MEMBERS, -1, -1), self.first).relu_()
        values = torch.baddbmm(self.biases[1], values, self.second).relu_()
        return torch.bmm(values, self.last)[..., 0]

    def forward(self, states: Tensor) -> Tensor:
        """(n, size) to (n,): the standard deviation of the members' standardised rewards."""
        return ((self._rewards(states) - self.mean) / self.deviation).std(dim=0)

    def fit(self, ranked: Episodes, rng: np.random.Generator) -> None:
        assert ranked.noise_levels is not None
        self.normalizer.update(states := ranked.states(np.arange(ranked.step_count)))
        inputs, optimizer = (
            torch.as_tensor(states),
            torch.optim.AdamW(self.parameters(), 1e-3, weight_decay=0.1, fused=True),
        )
        for _ in range(UPDATES):
            sides = ranked_pairs(ranked, MEMBERS * PAIRS, rng, min(0.3, np.ptp(ranked.noise_levels)))
            steps = np.hstack([sample_windows(ranked, side, SNIPPET, rng).reshape(MEMBERS, -1) for side in sides])
            returns = self._rewards(inputs[steps]).reshape(MEMBERS, 2, PAIRS, SNIPPET).sum(dim=3)
            optimizer.zero_grad()
            bradley_terry(*returns.unbind(1)).backward()
            optimizer.step()
        rewards = self._rewards(inputs[:: max(1, len(inputs) // MEASURED_STEPS)]).detach()
        self.mean, self.deviation = rewards.mean(dim=1, keepdim=True), rewards.std(dim=1, keepdim=True) + 1e-8
