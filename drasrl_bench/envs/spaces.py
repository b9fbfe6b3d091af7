"""What an environment's observations and actions look like, in a form that can be saved beside a model."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

Frames = TypeVar("Frames", bound=Any)


def channels_last(shape: tuple[int, ...]) -> bool:
    """Of an image, or of a stack of them along the first axis."""
    return len(shape) > 2 and shape[-1] < shape[-3]


def image_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """(channels, height, width). A stack's frames become channels, the newest last."""
    height, width = shape[-3:-1] if channels_last(shape) else shape[-2:]
    return math.prod(shape) // (height * width), height, width


class Layout(BaseModel):
    """How an environment's own observation becomes the array that models see."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["box", "frames", "image", "discrete", "multi", "dict", "tuple"]
    """`frames` has its channels first already; `image` has them last. `multi` is MultiDiscrete."""
    white: float = 0
    """Above 0, a `box` is an image that lies flat in the vector, and this is its brightest value."""
    shape: tuple[int, ...] = ()
    start: int = 0
    fields: dict[str, "Layout"] = {}
    """The parts of `dict` by key, and those of `multi` and `tuple` by position."""

    @property
    def converted_shape(self) -> tuple[int, ...]:
        if self.kind in ("frames", "image"):
            return image_shape(self.shape)
        if self.fields:
            return (sum(field.converted_shape[0] for field in self.fields.values()),)
        return (math.prod(self.shape),)

    @property
    def plain_size(self) -> int:
        """How many numbers an observation is, with each choice as one number and not one-hot."""
        if self.fields:
            return sum(field.plain_size for field in self.fields.values())
        return 1 if self.kind == "discrete" else math.prod(self.shape)

    @property
    def only_choices(self) -> bool:
        return all(field.only_choices for field in self.fields.values()) if self.fields else self.kind == "discrete"

    @property
    def flattened(self) -> "Layout":
        """With images as plain numbers, which is how releases up to 0.2 read all but single large ones."""
        kind = "box" if self.kind in ("frames", "image") else self.kind
        fields = {key: field.flattened for key, field in self.fields.items()}
        return self.model_copy(update={"kind": kind, "white": 0, "fields": fields})

    def spans(self, above: str = "") -> Iterator[tuple[str, "Layout", slice]]:
        """Each innermost part, with its keys joined by dots, and where it lies in the converted vector."""
        if not self.fields:
            yield above.removesuffix("."), self, slice(0, math.prod(self.shape))
        offset = 0
        for key, field in self.fields.items():
            for name, part, span in field.spans(f"{above}{key}."):
                yield name, part, slice(offset + span.start, offset + span.stop)
            offset += field.converted_shape[0]

    def _parts(self, observation: Any) -> Iterable[Any]:
        if self.kind == "multi":
            array = np.asarray(observation)
            return np.moveaxis(array.reshape(*array.shape[: array.ndim - len(self.shape)], -1), -1, 0)
        return observation if self.kind == "tuple" else [observation[key] for key in self.fields]

    def convert(self, observation: Any, dtype: str = "float32") -> np.ndarray:
        """One observation, or many along leading axes, as uint8 frames or a vector of `dtype`."""
        if self.fields:
            pairs = zip(self.fields.values(), self._parts(observation), strict=True)
            return np.concatenate([field.convert(part, dtype) for field, part in pairs], axis=-1)
        if self.kind == "discrete":
            return (np.asarray(observation)[..., None] - self.start == np.arange(self.shape[0])).astype(dtype)
        if self.kind == "box":
            array = np.array(observation, dtype=dtype)
            return array.reshape(*array.shape[: array.ndim - len(self.shape)], -1)
        return self.channels_first(np.array(observation, dtype=np.uint8))

    def channels_first(self, images: Frames) -> Frames:
        """(…, *shape) to (…, channels, height, width), in an array or a tensor."""
        moved = images.swapaxes(-1, -2).swapaxes(-2, -3) if channels_last(self.shape) else images
        if len(self.shape) == 3:
            return moved
        return moved.reshape(*images.shape[: -len(self.shape)], *image_shape(self.shape))

    def in_own_order(self, converted: np.ndarray) -> np.ndarray:
        """(n, …) observations to (n, size), as `gymnasium.spaces.flatten` gives them."""
        if self.kind == "image":
            converted = np.moveaxis(converted.reshape(-1, self.shape[-1], *self.shape[-3:-1]), 1, -1)
        return converted.reshape(-1, math.prod(self.converted_shape))


class Spaces(BaseModel):
    """An observation is one array: uint8 frames (channels first), or a float32 vector, in which images may lie flat.

    Actions are float32 vectors or indices.
    """

    model_config = ConfigDict(frozen=True)

    layout: Layout
    family: str = Field(default="Gymnasium", exclude=True)
    """Atari or Gymnasium. A plugin's defaults may follow it, and its model may not: it is not saved."""
    observation_dtype: str = Field(default="float32", exclude=True)
    """float64 where float32 cannot hold the environment's own values. Models see float32 all the same."""
    frame_stack: int = 1
    """Consecutive observations share all but one of this many frames."""
    mask_rows: tuple[tuple[int, int], ...] = ()
    """Inclusive ranges of rows that show the score. Clones and reward models never see them."""
    action_count: int = 0
    """The number of discrete actions, or 0 when they are continuous."""
    action_start: int = 0
    action_parts: tuple[tuple[int, int], ...] = ()
    """Of MultiDiscrete and MultiBinary: each part's first value and number of values. An index is one combination."""
    action_dtype: str = "int64"
    """The space's own type. A Box of float32 leaves it at the default."""
    action_shape: tuple[int, ...] = ()
    action_low: tuple[float, ...] = ()
    action_high: tuple[float, ...] = ()
    inferred: bool = False
    """They come from a file of demonstrations, which shows only the actions that were taken."""

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.layout.converted_shape

    @property
    def frames(self) -> bool:
        return self.layout.kind in ("frames", "image")

    @property
    def image_shapes(self) -> dict[str, tuple[int, ...]]:
        """(channels, height, width) of each image in an observation, by its key."""
        return {key: image_shape(part.shape) for key, part, _ in self.layout.spans() if part.white or self.frames}

    def images(self, observations: Frames) -> list[Frames]:
        """Each of those as (batch, channels, height, width), from 0 to 255, in an array or a tensor."""
        if self.frames:
            return [observations]
        return [
            part.channels_first(observations[:, span].reshape(-1, *part.shape)) * (255 / part.white)
            for _, part, span in self.layout.spans()
            if part.white
        ]

    @property
    def vector_columns(self) -> np.ndarray:
        """Where in an observation the values lie that belong to no image."""
        images = self.image_shapes
        return np.r_[0:0, *(span for key, _, span in self.layout.spans() if key not in images)]

    def _holds(self, other: "Spaces") -> bool:
        """Whether an environment with these spaces can have made a file with those."""
        ours, theirs = ({key: math.prod(part.shape) for key, part, _ in one.layout.spans()} for one in (self, other))
        seen = theirs.items() <= ours.items() and (
            other.layout.fields or self.observation_shape == other.observation_shape
        )
        seen = bool(seen) and all(part.kind != "discrete" for key, part, _ in self.layout.spans() if key in theirs)
        if self.discrete:
            return seen and not self.action_parts and 0 < other.action_count <= self.action_count
        return seen and not other.discrete and self.action_size == other.action_size

    def read_as(self, trained: "Spaces") -> "Spaces":
        """These spaces for a saved model, which may have been trained on their images as plain numbers."""
        if trained.inferred and self._holds(trained):
            return trained.model_copy(update={"action_dtype": self.action_dtype, "action_shape": self.action_shape})
        return self.model_copy(update={"layout": trained.layout}) if self.layout.flattened == trained.layout else self

    @property
    def newest_frame(self) -> "Spaces":
        """These spaces with one frame in place of a stack."""
        if self.frame_stack == 1:
            return self
        layout = Layout(kind="frames", shape=(1, *self.observation_shape[1:]))
        return self.model_copy(update={"layout": layout, "frame_stack": 1})

    @property
    def discrete(self) -> bool:
        return self.action_count > 0

    @property
    def action_size(self) -> int:
        """The length of a continuous action, or the number of discrete ones."""
        return self.action_count or len(self.action_low)

    @cached_property
    def _bounds(self) -> np.ndarray:
        low, high = np.array([self.action_low, self.action_high], dtype=np.float32)
        return np.stack([low, high, (high + low) / 2, (high - low) / 2])

    def __eq__(self, other: object) -> bool:
        # pydantic's own comparison would include the cached array. The type of an action makes no odds to a model.
        ignored = {"action_dtype"}
        return isinstance(other, Spaces) and self.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)

    def clip(self, actions: np.ndarray) -> np.ndarray:
        """Actions within the bounds, as models see them."""
        if self.discrete:
            return np.asarray(actions, dtype=np.int64)
        return np.minimum(np.maximum(actions, self._bounds[0]), self._bounds[1], dtype=np.float32)

    def from_unit(self, actions: np.ndarray) -> np.ndarray:
        """Continuous actions on a scale of ±1, in the environment's units. Indices stay as they are."""
        return actions if self.discrete else self._bounds[2] + self._bounds[3] * actions

    def to_unit(self, actions: np.ndarray) -> np.ndarray:
        """The inverse of `from_unit`."""
        return actions if self.discrete else (actions - self._bounds[2]) / np.maximum(self._bounds[3], 1e-12)

    def random_actions(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.discrete:
            return rng.integers(self.action_count, size=count)
        return self.from_unit(rng.uniform(-1, 1, (count, self.action_size)).astype(np.float32))

    def idle_actions(self, count: int) -> np.ndarray:
        """Doing nothing: the first discrete action, or the continuous action nearest zero."""
        return self.clip(np.zeros(count if self.discrete else (count, self.action_size), dtype=np.float32))

    def in_own_type(self, actions: np.ndarray) -> np.ndarray:
        """A copy of continuous actions. Another type needs clipping again, as float32(0.1) lies above 0.1."""
        if self.action_dtype == "int64":
            return actions.astype(np.float32)
        return np.clip(actions, self.action_low, self.action_high).astype(self.action_dtype)

    def native_action(self, action: np.ndarray) -> Any:
        """One action as the environment's own `step` takes it. A copy, since some change it in place."""
        if self.action_parts:
            starts, counts = zip(*self.action_parts, strict=True)
            values = np.add(np.unravel_index(int(action), counts), starts)
            return values.reshape(self.action_shape).astype(self.action_dtype)
        return int(action) + self.action_start if self.discrete else self.in_own_type(action).reshape(self.action_shape)

    def taken(self, actions: Any) -> np.ndarray:
        """A sequence of the environment's own actions as indices or flat vectors: the inverse of `native_action`."""
        array = np.asarray(actions).reshape(len(actions), -1)
        starts, counts = zip(*(self.action_parts or [(self.action_start, self.action_count)]), strict=True)
        if array.shape[1] != (width := len(counts) if self.discrete else self.action_size):
            raise ValueError(f"an action has {width} {'value' if width == 1 else 'values'}, not {array.shape[1]}")
        if not self.discrete:
            return self.in_own_type(array) if self.action_dtype == "float64" else self.clip(array)
        if ((array % 1 != 0) | (array < starts) | (array >= np.add(starts, counts))).any():
            raise ValueError("an action is not among the environment's choices")
        return np.ravel_multi_index(tuple((array - starts).astype(np.int64).T), counts)

    def mask(self, observations: np.ndarray) -> np.ndarray:
        """Observations with the score's rows blanked; the same array where there are none."""
        return blank(observations.copy(), self.mask_rows) if self.mask_rows else observations


def rounded(values: np.ndarray) -> np.ndarray:
    """float64 as the float32 that models take, and any other array as it is."""
    return values.astype(np.float32) if values.dtype == np.float64 else values


def blank(frames: Frames, rows: Iterable[tuple[int, int]]) -> Frames:
    """In place, in an array or a tensor."""
    for first, last in rows:
        frames[..., first : last + 1, :] = 0
    return frames
