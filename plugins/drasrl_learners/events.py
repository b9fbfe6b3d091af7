"""A reward for events that leave no trace on the screen, such as a ball that passes the opponent."""

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import Episodes, RewardModel, Spaces, bradley_terry, ranked_pairs
from drasrl_learners.potentials import MEAN_REWARD, MOST_REWARD, Rises

PAIRS, SNIPPET = 6, 96
"""Pairs of snippets in an update, and a snippet's length in steps."""
UNLIKELY = 0.02
"""An event that is less likely than this is not paid."""


class Events(RewardModel):
    """The probability that something happened in a stack of frames, from their differences alone.

    One detector looks at every patch, so it can learn neither how a good game looks nor where its player stands.
    """

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.stack, found = spaces.frame_stack, nn.Conv2d(16, 1, 1)
        self.detector = nn.Sequential(
            nn.Conv2d(self.stack - 1, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 16, 3), nn.ReLU(), found
        )
        assert found.bias is not None
        nn.init.constant_(found.bias, -9)  # hundreds of patches together then start at a few percent

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        changes = (observations[:, 1:].float() - observations[:, :-1]) / 32
        logits = self.detector(changes.contiguous(memory_format=torch.channels_last))
        return logits.flatten(1).logsumexp(dim=1, keepdim=True).sigmoid()


def event_loss(events: Events, ranked: Episodes, rng: np.random.Generator) -> Tensor:
    """Bradley-Terry on counts of events: over the same steps, the less noisy of two episodes has more."""
    assert ranked.noise_levels is not None
    pairs = np.stack(ranked_pairs(ranked, PAIRS, rng, float(np.ptp(ranked.noise_levels)) / 3))
    if ranked.still is not None and ranked.still.any() and not ranked.still[pairs[0, 0]]:
        pairs[1, 0] = rng.choice(np.flatnonzero(ranked.still))  # they are too few to be drawn often
    lengths = ranked.lengths[pairs].min(axis=0)
    length = min(SNIPPET, lengths.min())
    first = ranked.starts[pairs] + rng.integers(lengths - length + 1)
    counts = events.rewards(ranked, first[..., None] + np.arange(0, length, events.stack - 1)).sum(dim=2)
    return bradley_terry(*(counts + UNLIKELY).log())


class RisesAndEvents(RewardModel):
    """Pays for both. Events get the share of the pay that the potential has not earned."""

    weights: Tensor

    def __init__(self, rises: Rises, events: Events) -> None:
        super().__init__()
        self.rises, self.events, self.context = rises, events, rises.context
        self.register_buffer("weights", torch.ones(2))

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        return torch.cat([part.encode(observations, actions) for part in (self.rises, self.events)], dim=1)

    def score(self, windows: Tensor) -> Tensor:
        rises, events = self.rises.score(windows[:, :, :1]), (windows[:, -1, 1] - UNLIKELY).relu()
        return (self.weights[0] * rises + self.weights[1] * events).clamp(max=MOST_REWARD)

    def share_out(self, share: float, ranked: Episodes) -> None:
        """Give the rises, which have their scale already, this share of the mean pay over `ranked`."""
        mean = float(np.maximum(self.events.label(ranked) - UNLIKELY, 0).mean())
        self.weights.copy_(torch.tensor([share, (1 - share) * MEAN_REWARD / max(mean, 1e-12)]))
