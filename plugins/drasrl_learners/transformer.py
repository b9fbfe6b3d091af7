"""DRASRL's reward model: Eq. 1 and 2."""

import torch
from torch import Tensor, nn

from drasrl_bench.api import Normalizer, RewardModel, Spaces, StepEncoder, mlp


def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Eq. 2, with no causal mask: softmax(Q Kᵀ / √d) V, for Q (batch, n, d) and K, V (batch, tokens, d)."""
    if queries.shape[1] == 1:  # the same sums, without the cost of a batch of tiny matrix products
        weights = ((queries * keys).sum(dim=2, keepdim=True) / queries.shape[2] ** 0.5).softmax(dim=1)
        return (weights * values).sum(dim=1, keepdim=True)
    return (queries @ keys.mT / queries.shape[2] ** 0.5).softmax(dim=2) @ values


class TransformerReward(RewardModel):
    positions: Tensor | None
    """(context, width), added to the tokens of each step of a window. The paper has none; a subclass may set them."""

    def __init__(self, spaces: Spaces, context: int, uses_actions: bool, width: int) -> None:
        super().__init__()
        self.spaces, self.context, self.uses_actions = spaces, context, uses_actions
        self.width = width
        self.register_parameter("positions", None)
        self.normalizer = Normalizer.of(spaces)
        self.embedding = StepEncoder(spaces, width, uses_actions)
        self.projection = nn.Linear(width, 3 * width)
        self.output: nn.Module = nn.Identity()
        """The paper's Wᴼ, if `reward.output_projection` asks for it."""
        self.feed_forward = mlp([width, 2 * width, width])
        self.omega = nn.Linear((1 + uses_actions) * width, 1, bias=False)

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        """Eq. 1. (batch, 1 or 2 tokens, 4 · width): each token with its query, key and value, which need no window."""
        if self.normalizer is not None:
            observations = self.normalizer(observations)
        tokens = self.embedding.tokens(observations, actions)
        return torch.cat([tokens, self.projection(tokens)], dim=2)

    def step_features(self, windows: Tensor, last: int | None = None) -> Tensor:
        """(batch, steps, tokens · width): xₜ, a step's tokens side by side, for all steps or the `last` few."""
        steps = last or self.context
        if self.positions is not None:  # the projection is linear, so theirs can be added after it
            windows = windows + torch.cat([self.positions, self.positions @ self.projection.weight.T], dim=1)[:, None]
        tokens, queries, keys, values = windows.flatten(1, 2).chunk(4, dim=2)
        first = -steps * windows.shape[2]
        attended = tokens[:, first:] + self.output(attention(queries[:, first:], keys, values))
        return (attended + self.feed_forward(attended)).reshape(len(windows), steps, -1)

    def score(self, windows: Tensor) -> Tensor:
        return self.omega(self.step_features(windows, last=1)).flatten()

    def features(self, windows: Tensor) -> Tensor:
        return self.step_features(windows).flatten(1)
