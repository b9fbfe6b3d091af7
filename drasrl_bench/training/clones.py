"""The clone's networks, and its settings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from drasrl_bench.api import Policy, mlp, observation_encoder
from drasrl_bench.api.networks import Convolutions, encoded
from drasrl_bench.base.settings import Paper, Section
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.chunks import chunks_from
from drasrl_bench.episodes.types import Episodes

FREQUENCIES, BANDWIDTH = 64, 1.0
FITTED_STEPS = 50_000
_PEOPLE = "People pause, and do one thing in several ways, which stalls a clone of single actions."
_QUICKER = "A quicker clone, with standardised observations and AdamW, stands in for D-REX's."
_BETTER = "A clone of the better demonstrations is a better start."


class CloneSettings(Section):
    section = "bc"

    hidden: Annotated[tuple[PositiveInt, ...], Paper(_QUICKER, (256, 256, 256, 256))] = (256, 256, 256)
    """Widths of the hidden layers, unless an observation is one image."""
    encoder: Annotated[Convolutions, Paper("A smaller network, for a CPU.", atari="nature")] = "nature"
    """The convolutions, on images of 64 pixels a side or more."""
    standardize: Annotated[bool, Paper(_QUICKER, False)] = True
    """Scale vectors by the demonstrations' mean and standard deviation."""
    updates: Annotated[int, Paper(_QUICKER, 50_000, 75_000)] = Field(2000, ge=1)
    """Gradient steps, at most."""
    batch_size: int = Field(128, ge=1)
    """Steps in a batch, for each of the `members`."""
    learning_rate: Annotated[float, Paper(_QUICKER, 1e-4, 1e-4)] = Field(1e-3, gt=0)
    """AdamW's learning rate. With action chunks, it falls to 0 along a cosine."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's weight decay."""
    validation: float = Field(0.0, ge=0, lt=1)
    """The share of steps held out. With any, training stops once their loss no longer falls, and keeps its best."""
    worse_weight: Annotated[float, Paper(_BETTER, 1.0, 1.0)] = Field(1.0, ge=0, le=1)
    """Where demonstrations have scores, the weight of the worse half, or of the failures. 0 leaves them out."""
    action_chunk: Annotated[int, Paper(_PEOPLE, 1)] = Field(1, ge=1, le=100)
    """Actions that the clone and the policy give at once. `auto` goes by the file. Above 1, other defaults hold."""
    members: int = Field(1, ge=1, le=100)
    """With action chunks: networks, of which the one that moves farthest is followed."""

    def problems(self, spaces: Spaces) -> Iterator[tuple[str, str]]:
        if self.action_chunk > 1 and spaces.discrete:
            yield "action_chunk", "needs continuous actions, and these are discrete"
        if self.members > 1 and self.action_chunk == 1:
            yield "members", "is for action chunks, and action_chunk is 1"


class Clone(Policy):
    """Deterministic, and blind to the score."""

    def __init__(self, spaces: Spaces, settings: CloneSettings) -> None:
        super().__init__(spaces)
        encoder = observation_encoder(spaces, 512, settings.encoder)
        self.net = encoded(encoder, mlp([*encoder.widths(settings.hidden), spaces.action_size]))

    def forward(self, observations: Tensor) -> Tensor:
        return self.net(self.normalize(observations))

    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        return super().act(self.spaces.mask(observations))


class ChunkClone(Clone):
    """A linear map of the state, plus a network for what that leaves, which is far smaller where actions are targets.

    One network stalls wherever it has averaged two ways, or learned a pause. Several seldom stall in one state, so the
    chunk that moves farthest is taken. They differ by their batches, and by random Fourier features of the state.
    """

    frequencies: Tensor
    columns: Tensor
    linear: Tensor
    scale: Tensor
    """(chunk, action size): the deviation of what the linear map leaves."""
    stride: Tensor
    """(action size,): how far the demonstrations' actions move in a step."""

    def __init__(self, spaces: Spaces, settings: CloneSettings) -> None:
        Policy.__init__(self, spaces)
        self.settings, self.chunk, values = settings, settings.action_chunk, len(spaces.vector_columns)
        self.encoder, outputs = observation_encoder(spaces, 512, settings.encoder), self.chunk * spaces.action_size
        size, *hidden = self.encoder.widths(settings.hidden)
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for before, after in pairwise([size + 2 * FREQUENCIES, *hidden, outputs]):
            for part, rows in ((self.weights, before), (self.biases, 1)):
                part.append((2 * torch.rand(settings.members, rows, after) - 1) / before**0.5)
        self.register_buffer("columns", torch.as_tensor(spaces.vector_columns), persistent=False)
        frequencies = torch.randn(settings.members, values, FREQUENCIES)
        self.register_buffer("frequencies", BANDWIDTH * frequencies / max(values, 1) ** 0.5)
        self.register_buffer("linear", torch.zeros(values + 1, outputs))
        self.register_buffer("scale", torch.ones(self.chunk, spaces.action_size))
        self.register_buffer("stride", torch.ones(spaces.action_size))

    @torch.no_grad()
    def measure(self, episodes: Episodes) -> None:
        """Set all but the networks from the demonstrations."""
        steps = np.arange(0, episodes.step_count, 1 + episodes.step_count // FITTED_STEPS)
        chunks = self.spaces.to_unit(episodes.actions[chunks_from(episodes, steps, self.chunk)[0]]).astype(float)
        values = episodes.storage.reshape(len(episodes.storage), -1)[
            np.ix_(episodes.rows(steps), self.spaces.vector_columns)
        ]
        if self.normalizer is not None:
            values = self.normalizer.standardized(torch.as_tensor(values)).numpy()
        inputs, targets = np.c_[values, np.ones(len(steps))], chunks.reshape(len(steps), -1)
        weights = np.linalg.lstsq(inputs, targets, rcond=1e-3)[0]
        self.linear.copy_(torch.as_tensor(weights))
        self.scale.copy_(torch.as_tensor((targets - inputs @ weights).std(axis=0) + 1e-4).view_as(self.scale))
        self.stride.copy_(torch.as_tensor((chunks[:, 1] - chunks[:, 0]).std(axis=0)))

    def proposals(self, observations: Tensor, parts: int = 1) -> Tensor:
        """(members, batch / parts, chunk, action size). There is one part for all members, or one for each."""
        inputs = self.normalize(observations)
        values, features = (
            array.unflatten(0, (parts, -1)).expand(self.settings.members, -1, -1)
            for array in (inputs.flatten(1).index_select(1, self.columns).float(), self.encoder(inputs))
        )
        phases = values @ self.frequencies
        rest = torch.cat([features, phases.sin(), phases.cos()], dim=2)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rest = torch.baddbmm(bias, rest.relu() if depth else rest, weight)
        return (values @ self.linear[:-1] + self.linear[-1] + self.scale.flatten() * rest).unflatten(
            2, self.scale.shape
        )

    def forward(self, observations: Tensor) -> Tensor:
        chunks = self.proposals(observations)
        farthest = (chunks[:, :, -1] - chunks[:, :, 0]).square().sum(dim=2).argmax(dim=0)
        return chunks[farthest, torch.arange(len(farthest), device=farthest.device)]


def clone_for(spaces: Spaces, settings: CloneSettings) -> Clone:
    return (ChunkClone if settings.action_chunk > 1 else Clone)(spaces, settings)
