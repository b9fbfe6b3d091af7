"""From Gymnasium's spaces to ours."""

import math
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.spaces import Layout, Spaces, channels_last, image_shape

SMALLEST_SIDE, LARGE_SIDE = 8, 64
MOST_COMBINATIONS = 4096


def _white(space: gym.Space) -> float:
    """The brightest value of an image, or 0 if this is none. Bounds tell a small one from a board or a matrix."""
    if not isinstance(space, gym.spaces.Box) or not (2 if space.dtype == np.uint8 else 3) <= len(space.shape) <= 4:
        return 0
    side, white = min(image_shape(space.shape)[1:]), float(space.high.max())
    if space.dtype == np.uint8 and len(space.shape) == 3 and side >= LARGE_SIDE:
        return 255
    whites = (1, 255) if np.issubdtype(space.dtype, np.floating) else (255,)
    return white if side >= SMALLEST_SIDE and not space.low.any() and white in whites else 0


def layout_of(space: gym.Space, nested: bool = False) -> Layout:
    if isinstance(space, gym.spaces.Box | gym.spaces.MultiBinary):
        if (white := _white(space)) and not nested and space.dtype == np.uint8:
            return Layout(kind="image" if channels_last(space.shape) else "frames", shape=space.shape)
        return Layout(kind="box", shape=space.shape, white=white)
    if isinstance(space, gym.spaces.Discrete):
        return Layout(kind="discrete", shape=(int(space.n),), start=int(space.start))
    if isinstance(space, gym.spaces.MultiDiscrete):
        choices = [Layout(kind="discrete", shape=(count,), start=start) for start, count in _choices(space)]
        return Layout(kind="multi", shape=space.shape, fields={str(i): part for i, part in enumerate(choices)})
    if isinstance(space, gym.spaces.Dict) and len(space):
        return Layout(kind="dict", fields={key: layout_of(part, nested=True) for key, part in space.items()})
    if isinstance(space, gym.spaces.Tuple) and len(space):
        return Layout(kind="tuple", fields={str(i): layout_of(part, nested=True) for i, part in enumerate(space)})
    raise InputError(
        f"observations are {space}; they must be Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of"
        " those."
    )


def _choices(space: gym.spaces.MultiDiscrete | gym.spaces.MultiBinary) -> tuple[tuple[int, int], ...]:
    if isinstance(space, gym.spaces.MultiBinary):
        return ((0, 2),) * math.prod(space.shape)
    return tuple(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))


def _fits_float32(space: gym.Space) -> bool:
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        return all(map(_fits_float32, space.values() if isinstance(space, gym.spaces.Dict) else space))
    return not isinstance(space, gym.spaces.Box) or np.can_cast(np.dtype(space.dtype), np.float32)


def spaces_of(env: Any) -> Spaces:
    observations, actions = env.observation_space, env.action_space
    spaces = partial(
        Spaces,
        layout=layout_of(observations),
        observation_dtype="float32" if _fits_float32(observations) else "float64",
    )
    if isinstance(actions, gym.spaces.Discrete):
        return spaces(action_count=int(actions.n), action_start=int(actions.start))
    if isinstance(actions, gym.spaces.MultiDiscrete | gym.spaces.MultiBinary):
        parts = _choices(actions)
        if (count := math.prod(count for _, count in parts)) > MOST_COMBINATIONS:
            raise InputError(
                f"actions are {actions}, which has more than {MOST_COMBINATIONS:,} combinations, the limit. Offer a Box"
                " instead, and round its values in step()."
            )
        shape, dtype = actions.shape, str(actions.dtype)
        return spaces(action_count=count, action_parts=parts, action_shape=shape, action_dtype=dtype)
    if not isinstance(actions, gym.spaces.Box) or not np.issubdtype(actions.dtype, np.floating):
        raise InputError(
            f"actions are {actions}; they must be Discrete, MultiDiscrete, MultiBinary, or a Box of floats."
        )
    low, high = (tuple(side.ravel().tolist()) for side in (actions.low, actions.high))
    typed: dict[str, Any] = {} if actions.dtype == np.float32 else {"action_dtype": str(actions.dtype)}
    return spaces(action_shape=actions.shape, action_low=low, action_high=high, **typed)


def with_mask(spaces: Spaces, rows: tuple[tuple[int, int], ...]) -> Spaces:
    if rows and not spaces.frames:
        raise InputError("mask_rows is for frames, and these observations are not one uint8 image or stack.")
    for first, last in rows:
        if not 0 <= first <= last < spaces.observation_shape[1]:
            raise InputError(f"mask_rows [{first}, {last}] is not within rows 0 to {spaces.observation_shape[1] - 1}.")
    return spaces.model_copy(update={"mask_rows": rows})
