"""How much the noise ranking says about states, by small rewards that were each fitted to it."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api.networks import Normalizer
from drasrl_bench.api.sampling import bradley_terry, ranked_pairs, sample_windows
from drasrl_bench.episodes.types import Episodes

MEMBERS, WIDTH = 5, 64
UPDATES, PAIRS, SNIPPET = 500, 32, 10
MEASURED_STEPS = 8000
LEAST_CLARITY = 0.02


def _uniform(rows: int, inputs: int, outputs: int) -> Tensor:
    return (2 * torch.rand(MEMBERS, rows, outputs) - 1) / inputs**0.5


class Doubt(nn.Module):
    """On vectors. The members are evaluated together, as one batch of matrix products.

    They see no actions, in which the noise itself shows whether or not it did any harm.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        sizes = [size, WIDTH, WIDTH, 1]
        self.normalizer = Normalizer(sizes[0])
        self.weights = nn.ParameterList(_uniform(before, before, after) for before, after in pairwise(sizes))
        self.biases = nn.ParameterList(_uniform(1, before, after) for before, after in pairwise(sizes))

    def forward(self, inputs: np.ndarray) -> Tensor:
        """(members, n, size), or (n, size) for all of them, to (members, n)."""
        values = self.normalizer(torch.as_tensor(inputs)).expand(MEMBERS, -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, values.relu() if layer else values, weight)
        return values[..., 0]

    def fit(self, ranked: Episodes, rng: np.random.Generator) -> None:
        assert ranked.noise_levels is not None
        inputs = ranked.states(np.arange(ranked.step_count))
        self.normalizer.update(inputs)
        optimizer = torch.optim.AdamW(self.parameters(), 1e-3, weight_decay=0.1, fused=True)
        for _ in range(UPDATES):
            sides = ranked_pairs(ranked, MEMBERS * PAIRS, rng, min(0.3, np.ptp(ranked.noise_levels)))
            steps = np.hstack([sample_windows(ranked, side, SNIPPET, rng).reshape(MEMBERS, -1) for side in sides])
            loss = bradley_terry(*self(inputs[steps]).reshape(MEMBERS, 2, PAIRS, SNIPPET).sum(dim=3).unbind(1))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        rewards = self(inputs[:: max(1, len(inputs) // MEASURED_STEPS)]).detach()
        self._mean, self._scale = rewards.mean(dim=1, keepdim=True), rewards.std(dim=1, keepdim=True) + 1e-8

    @property
    def clarity(self) -> float:
        """The standard deviation of a ranked step's reward, in log odds. Small where noise leaves no mark on states."""
        return max(float(self._scale.mean()), LEAST_CLARITY)

    @torch.no_grad()
    def of(self, states: np.ndarray) -> np.ndarray:
        """(n,): the standard deviation of the members' standardised rewards."""
        return ((self(states) - self._mean) / self._scale).std(dim=0).numpy()
