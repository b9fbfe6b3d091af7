"""The spaces that a file's own arrays imply, where there is no environment to say."""

import math
from collections.abc import Iterable

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.gym_spaces import SMALLEST_SIDE
from drasrl_bench.envs.spaces import Layout, Spaces, channels_last, image_shape
from drasrl_bench.episodes.errors import check_size
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import RoleMap, choose, observed_parts

MOST_CHOICES = 64
"""Whole numbers with a wider range are quantities, such as a servo's positions."""
_CAMERAS = ("image", "img", "pixels", "rgb", "cam", "depth")


def _keys(table: Table, mapping: RoleMap) -> list[str]:
    """The parts of an observation: those that are mapped, or else all but cameras, which cost far more."""
    if mapped := [role.partition(".")[2] for role in mapping if role.startswith("observations")]:
        return sorted(filter(None, mapped))
    parts = observed_parts(list(table.sizes))
    cameras = [key for key in parts if any(word in key.casefold() for word in _CAMERAS)]
    keys = sorted(parts.keys() - cameras or cameras)
    return keys if len(parts) > 1 else []


def _arrays(table: Table, names: list[str]) -> list[np.ndarray]:
    check_size(sum(table.sizes[name] for name in names))
    arrays = [np.atleast_1d(table.read(name)) for name in names]
    for name, array in zip(names, arrays, strict=True):
        if array.dtype.kind not in "biuf" or not array.size:
            raise InputError(f"'{name}' holds no numbers.")
    return arrays


def _layout(arrays: list[np.ndarray], leading: int, nested: bool) -> Layout:
    shape, sample = arrays[0].shape[leading:], arrays[0][:100]
    if len(arrays) > 1 or len(shape) < 2:
        return Layout(kind="box", shape=(sum(math.prod(array.shape[leading:]) for array in arrays),))
    in_bytes = sample.min() >= 0 and 1 < sample.max() <= 255 and not (sample % 1).any()
    white = (
        255 if sample.dtype == np.uint8 or in_bytes else int(len(shape) > 2 and 0 <= sample.min() <= sample.max() <= 1)
    )
    if min(image_shape(shape)[1:]) < SMALLEST_SIDE:
        return Layout(kind="box", shape=shape)
    if nested or white < 255:
        return Layout(kind="box", shape=shape, white=white)
    return Layout(kind="image" if channels_last(shape) else "frames", shape=shape)


def _end_to_end(table: Table, chosen: RoleMap, rows: int) -> bool:
    """Whether what marks the episodes shows that the first axis counts steps."""
    marks = ("episode", "episode_lengths", "episode_ends", "episode_starts", "terminated", "truncated")
    for role in (mark for mark in marks if mark in chosen):
        values = table.read(chosen[role][0])
        if values.ndim == 1 and len(values) != rows:
            return True
        if values.ndim == 1 and role != "episode_lengths" and (values[1:] == values[:-1]).mean() > 0.5:
            return not values.all() if role in ("terminated", "truncated") else True
    return False


def _observed(table: Table, chosen: RoleMap, actions: np.ndarray) -> tuple[Layout, int]:
    """Its layout, and how many leading axes count episodes and steps."""
    parts = {role: _arrays(table, names) for role, names in chosen.items() if role.startswith("observations")}
    first = next(iter(parts.values()))[0]
    stacked = table.lines is None and first.ndim > 2 and actions.ndim > 1 and actions.shape[1] > 1
    stacked = stacked and first.shape[1] - actions.shape[1] in (0, 1) and len(first) == len(actions)
    # Four stacked frames beside actions of three values look like episodes of three steps.
    leading = 1 + (stacked and (actions.ndim > 2 or not _end_to_end(table, chosen, len(actions))))
    fields = {role.partition(".")[2]: _layout(arrays, leading, "." in role) for role, arrays in parts.items()}
    return fields.get("") or Layout(kind="dict", fields=fields), leading


def _blank_rows(frames: np.ndarray) -> tuple[tuple[int, int], ...]:
    """We record games with the rows of the score blanked. A model must not be shown them later."""
    edges = np.flatnonzero(np.diff(~frames.any(axis=(0, 2)), prepend=False, append=False)).reshape(-1, 2)
    return tuple((first, end - 1) for first, end in edges.tolist())


def spaces_in(tables: Iterable[Table], mapping: RoleMap) -> Spaces:
    """Actions are discrete if each is one whole number. Otherwise their bounds are their least and greatest values."""
    layout, extremes, whole, stack = None, [], True, 1
    for table in tables:
        outline = layout or Layout(kind="box")
        if layout is None and (keys := _keys(table, mapping)):
            outline = Layout(kind="dict", fields=dict.fromkeys(keys, outline))
        chosen = choose(list(table.sizes), mapping, outline)
        columns = _arrays(table, chosen["actions"])
        if layout is None:
            layout, leading = _observed(table, chosen, columns[0])
            stack = int(table.read("frame_stack").flat[0]) if "frame_stack" in table.sizes else 1
            masked = _blank_rows(table.read(chosen["observations"][0])) if stack > 1 and len(layout.shape) == 2 else ()
        rows = int(np.prod(columns[0].shape[:leading]))
        if any(column.size % rows for column in columns):
            raise InputError("the arrays of the actions must have as many rows each.")
        actions = np.hstack([column.reshape(rows, -1) for column in columns]).astype(float)
        if len(actions := actions[np.isfinite(actions).all(axis=1)]):
            extremes += [actions.min(axis=0), actions.max(axis=0)]
            # Text does not say which type a number has.
            whole &= (table.lines is not None or columns[0].dtype.kind != "f") and not (actions % 1).any()
    if layout is None or not extremes or len({len(extreme) for extreme in extremes}) > 1:
        raise InputError("there are no actions here that are finite and all of one size.")
    low, high = np.min(extremes, axis=0), np.max(extremes, axis=0)
    layout = Layout(kind="frames", shape=(stack, *layout.shape)) if stack > 1 else layout
    spaces = Spaces(layout=layout, frame_stack=max(stack, 1), mask_rows=masked, inferred=True)
    if whole and len(low) == 1 and (count := int(high[0]) + 1 - (start := min(int(low[0]), 0))) <= MOST_CHOICES:
        return spaces.model_copy(update={"action_count": count, "action_start": start})
    bounds = {"action_low": tuple(low.tolist()), "action_high": tuple(high.tolist())}
    return spaces.model_copy(update=bounds | {"action_shape": low.shape})
