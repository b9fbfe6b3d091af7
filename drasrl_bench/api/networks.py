"""Building blocks of reward models and policies."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, cast

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.base import JobError
from drasrl_bench.envs.spaces import Spaces

Convolutions = Literal["nature", "small", "narrow", "drex"]

# Channels, kernel and stride of each layer.
_CONVOLUTIONS = {
    "nature": ((32, 8, 4), (64, 4, 2), (64, 3, 1)),
    "small": ((16, 8, 4), (32, 4, 2)),
    "narrow": ((32, 8, 4), (32, 4, 2), (16, 3, 1)),
    "drex": ((32, 7, 3), (16, 5, 2), (16, 3, 1), (16, 3, 1)),
}
SMALL_SIDE, CAMERA_FEATURES = 64, 64
"""An image with a shorter side than the first is small. One inside a vector gives as many features as the second."""
MOST_WHITENED, LEAST_VARIANCE = 512, 0.01
"""Whitening adds the second to the variance along each axis, and so magnifies no difference more than tenfold."""


def mlp(sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers from `sizes[0]` to `sizes[-1]`, with the activation between them and none at the end."""
    layers = [layer for before, after in pairwise(sizes) for layer in (nn.Linear(before, after), activation())]
    return nn.Sequential(*layers[:-1])


class Encoder(nn.Module):
    """Observations to (batch, size) features. This one leaves vectors as they are."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def widths(self, hidden: Sequence[int]) -> list[int]:
        """The first sizes of the `mlp` that follows."""
        return [self.size, *hidden]

    def forward(self, observations: Tensor) -> Tensor:
        return observations


class Normalizer(nn.Module):
    """Standardises vectors by the mean and variance of all that `update` was shown. Until then it changes nothing.

    It cuts what it gives at ± `limit`. With `hides_sparse`, a value that is exactly 0 in over a tenth of the first
    vectors comes out as 0 from then on.
    """

    mean: Tensor
    variance: Tensor
    count: Tensor
    columns: Tensor | None
    """The values that it standardises, if not all."""
    hides_sparse: bool = False

    def __init__(self, size: int, limit: float = math.inf) -> None:
        super().__init__()
        self.limit = limit
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("columns", None, persistent=False)

    @classmethod
    def of(cls, spaces: Spaces, limit: float = math.inf) -> "Normalizer | None":
        """For whole observations, whose images it leaves as they are. None if they hold nothing else."""
        if not len(columns := spaces.vector_columns):
            return None
        normalizer = cls(len(columns), limit)
        normalizer.columns = torch.as_tensor(columns) if spaces.image_shapes else None
        return normalizer

    def update(self, vectors: np.ndarray) -> None:
        """Take in (n, size) vectors."""
        vectors = vectors if self.columns is None else vectors[:, self.columns.cpu().numpy()]
        seen, share = int(self.count), len(vectors) / (int(self.count) + len(vectors))
        shift = vectors.mean(axis=0, dtype=np.float64) - self.mean.cpu().numpy()
        variance = (1 - share) * (self.variance.cpu().numpy() + share * shift**2)
        self.variance.copy_(torch.from_numpy(variance + share * vectors.var(axis=0, dtype=np.float64)))
        self.mean += torch.from_numpy(share * shift).to(self.mean)
        self.count.fill_(seen + len(vectors))
        if self.hides_sparse and not seen:
            sparse = (vectors == 0).mean(axis=0) > 0.1
            if sparse.all():
                raise JobError("Every value of an observation is often 0, so hide_sparse would hide them all.")
            # No later update brings such a variance down, and a saved or exported model needs nothing more.
            self.variance[torch.from_numpy(sparse)] = 1e30

    def standardized(self, values: Tensor) -> Tensor:
        """Of its `columns` alone."""
        scaled = ((values - self.mean) / (self.variance + 1e-8).sqrt()).clamp(-self.limit, self.limit)
        return torch.where(self.count > 0, scaled, values)

    def forward(self, vectors: Tensor) -> Tensor:
        values = self.standardized(vectors if self.columns is None else vectors.index_select(1, self.columns))
        return values if self.columns is None else vectors.scatter(1, self.columns.expand_as(values), values)


class Whitener(Normalizer):
    """Standardises vectors, and then removes their correlations (ZCA), by the first that `update` is shown.

    A task may turn on a small difference of two values that move together, such as a hand and what it must grasp.
    """

    matrix: Tensor

    def __init__(self, size: int, limit: float = math.inf) -> None:
        super().__init__(size, limit)
        self.register_buffer("matrix", torch.eye(size))

    @classmethod
    def of(cls, spaces: Spaces, limit: float = math.inf) -> Normalizer | None:
        """A plain normaliser where there are images, or too many values."""
        size = spaces.observation_shape[0]
        return Normalizer.of(spaces, limit) if spaces.image_shapes or size > MOST_WHITENED else cls(size, limit)

    def update(self, vectors: np.ndarray) -> None:
        if not self.count:
            super().update(vectors)
            values = super().standardized(torch.as_tensor(vectors, device=self.mean.device)).cpu().double()
            variances, axes = torch.linalg.eigh(values.T @ values / len(values))
            self.matrix.copy_(axes / (variances + LEAST_VARIANCE).sqrt() @ axes.T)

    def standardized(self, values: Tensor) -> Tensor:
        whitened = super().standardized(values) @ self.matrix
        return torch.where(self.count > 0, whitened.clamp(-self.limit, self.limit), values)


class FrameEncoder(Encoder):
    """uint8 frames (batch, channels, height, width) to (batch, size), ending in an activation.

    `nature` is the network of Mnih et al. 2015, `narrow` that one with fewer channels, `small` that of Mnih et al.
    2013, and `drex` D-REX's reward network. Of a stack with more channels than `shape` has, it reads the newest.
    With `padded`, strides leave out no row or column.
    """

    low_precision = False
    """bfloat16, set by `Run.place`. It holds in training mode only, so a saved model's output is alike everywhere."""

    def __init__(self, shape: Sequence[int], size: int, kind: Convolutions = "nature", padded: bool = False) -> None:
        super().__init__(size)
        activation = nn.LeakyReLU if kind == "drex" else nn.ReLU
        channels, sides = shape[0], np.array(shape[1:])
        layers: list[nn.Module] = []
        for after, kernel, stride in _CONVOLUTIONS[kind]:
            padding = (np.maximum(kernel - sides, padded * ((kernel - sides) % stride)) + 1) // 2
            layers += [nn.Conv2d(channels, after, kernel, stride, tuple(padding.tolist())), activation(inplace=True)]
            channels, sides = after, (sides + 2 * padding - kernel) // stride + 1
        self.first, self.rest = cast(nn.Conv2d, layers[0]), nn.Sequential(*layers[1:])
        self.head = nn.Sequential(nn.Linear(channels * int(sides.prod()), size), activation())

    def widths(self, hidden: Sequence[int]) -> list[int]:
        """It ends in a hidden layer of its own."""
        return [self.size]

    def forward(self, frames: Tensor) -> Tensor:
        halved, frames = self.low_precision and self.training, frames[:, -self.first.in_channels :]
        pixels = frames.contiguous(memory_format=torch.channels_last).to(torch.bfloat16 if halved else torch.float32)
        with torch.autocast(frames.device.type, torch.bfloat16, enabled=halved):
            # Two passes over memory are spared: the weights are scaled instead of the pixels, and the maps are
            # flattened in the order in which channels-last memory already lies.
            first = self.first
            maps = self.rest(
                nn.functional.conv2d(pixels, first.weight / 255.0, first.bias, first.stride, first.padding)
            )
            return self.head(maps.permute(0, 2, 3, 1).flatten(1)).float()


def _convolutions(shape: Sequence[int], size: int, kind: Convolutions) -> FrameEncoder:
    small = min(shape[1:]) < SMALL_SIDE
    return FrameEncoder(shape, size, "small" if small else kind, padded=small)


class _PartsEncoder(Encoder):
    """Each image's features, and then the other values.

    An image's features together weigh as one value does. Otherwise a network memorises images and ignores the rest.
    """

    columns: Tensor

    def __init__(self, spaces: Spaces, kind: Convolutions) -> None:
        shapes, columns = spaces.image_shapes.values(), spaces.vector_columns
        super().__init__(CAMERA_FEATURES * len(shapes) + len(columns))
        self.spaces = spaces
        self.cameras = nn.ModuleList(_convolutions(shape, CAMERA_FEATURES, kind) for shape in shapes)
        self.register_buffer("columns", torch.as_tensor(columns), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        seen = [camera(image) for camera, image in zip(self.cameras, self.spaces.images(observations), strict=True)]
        return torch.cat(
            [torch.cat(seen, dim=1) / CAMERA_FEATURES**0.5, observations.index_select(1, self.columns)], dim=1
        )


def observation_encoder(spaces: Spaces, size: int = 64, kind: Convolutions = "nature") -> Encoder:
    """The encoder of any observations. Frames give `size` features. `kind` is for images that are not small."""
    if spaces.frames:
        return _convolutions(spaces.observation_shape, size, kind)
    return _PartsEncoder(spaces, kind) if spaces.image_shapes else Encoder(spaces.observation_shape[0])


def encoded(encoder: Encoder, layers: nn.Sequential) -> nn.Module:
    """`layers` after `encoder`. An encoder without weights is left out, so the names of saved weights lack it."""
    return layers if type(encoder) is Encoder else nn.Sequential(encoder, *layers) if len(layers) else encoder


class StepEncoder(nn.Module):
    """A step of any spaces to `size` features."""

    def __init__(self, spaces: Spaces, size: int, uses_actions: bool = False) -> None:
        super().__init__()
        self.spaces, encoder = spaces, observation_encoder(spaces, size, "drex")
        self.state = encoded(encoder, mlp(encoder.widths([size, size])))
        self.action = mlp([spaces.action_size, size, size]) if uses_actions else None

    def tokens(self, observations: Tensor, actions: Tensor) -> Tensor:
        """(batch, 1 or 2, size): the state's embedding and, with `uses_actions`, the action's."""
        state = self.state(observations)
        if self.action is None:
            return state[:, None]
        if self.spaces.discrete:
            actions = nn.functional.one_hot(actions, self.spaces.action_count).float()
        return torch.stack([state, self.action(actions)], dim=1)

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        """(batch, size)"""
        return self.tokens(observations, actions).sum(dim=1).relu()
