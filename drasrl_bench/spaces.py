"""What an environment's observations and actions look like, in a form that can be saved beside a model."""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict


class Layout(BaseModel):
    """How an environment's own observation becomes the array that models see."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["box", "frames", "image", "discrete", "dict"]
    """`frames` has its channels first already; `image` has them last."""
    shape: tuple[int, ...] = ()
    start: int = 0
    fields: dict[str, "Layout"] = {}

    @property
    def converted_shape(self) -> tuple[int, ...]:
        if self.kind == "frames":
            return self.shape
        if self.kind == "image":
            return (self.shape[2], *self.shape[:2])
        if self.kind == "dict":
            return (sum(field.converted_shape[0] for field in self.fields.values()),)
        return (math.prod(self.shape),)

    def convert(self, observation: Any) -> np.ndarray:
        """One observation, or many along leading axes, as uint8 frames or a float32 vector."""
        if self.kind == "dict":
            return np.concatenate([field.convert(observation[key]) for key, field in self.fields.items()], axis=-1)
        if self.kind == "discrete":
            return (np.asarray(observation)[..., None] - self.start == np.arange(self.shape[0])).astype(np.float32)
        if self.kind == "box":
            array = np.array(observation, dtype=np.float32)
            return array.reshape(*array.shape[: array.ndim - len(self.shape)], -1)
        frames = np.array(observation, dtype=np.uint8)
        return np.moveaxis(frames, -1, -3) if self.kind == "image" else frames


class Spaces(BaseModel):
    """Observations are float32 vectors or uint8 frames (channels first); actions are float32 vectors or indices."""

    model_config = ConfigDict(frozen=True)

    layout: Layout
    frame_stack: int = 1
    """Consecutive observations share all but one of this many frames."""
    mask_rows: tuple[tuple[int, int], ...] = ()
    """Inclusive ranges of rows that show the score. Clones and reward models never see them."""
    action_count: int = 0
    """The number of discrete actions, or 0 when they are continuous."""
    action_start: int = 0
    action_shape: tuple[int, ...] = ()
    action_low: tuple[float, ...] = ()
    action_high: tuple[float, ...] = ()

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return self.layout.converted_shape

    @property
    def frames(self) -> bool:
        return self.layout.kind in ("frames", "image")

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
        # pydantic's own comparison would include the cached array.
        return isinstance(other, Spaces) and self.model_dump() == other.model_dump()

    def clip(self, actions: np.ndarray) -> np.ndarray:
        """The actions that the simulator carries out."""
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

    def native_action(self, action: np.ndarray) -> Any:
        """One action as the environment's own `step` takes it. A copy, since some change it in place."""
        return int(action) + self.action_start if self.discrete else action.reshape(self.action_shape).copy()

    def mask(self, observations: np.ndarray) -> np.ndarray:
        """Observations with the score's rows blanked; the same array where there are none."""
        if self.mask_rows:
            observations = observations.copy()
            for first, last in self.mask_rows:
                observations[..., first : last + 1, :] = 0
        return observations
