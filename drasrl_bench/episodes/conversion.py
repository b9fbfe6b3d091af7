"""A file's observations and actions in the form that models see. Large arrays are changed in place."""

import math

import numpy as np

from drasrl_bench.envs.spaces import Layout, Spaces
from drasrl_bench.episodes.errors import DataMismatch, check_size
from drasrl_bench.episodes.naming import leaves
from drasrl_bench.episodes.slicing import slices


def first_not_finite(array: np.ndarray) -> int | None:
    if array.dtype.kind == "f":
        for rows in slices(array):
            if not (finite := np.isfinite(array[rows])).all():
                return rows.start + int(np.argwhere(~finite)[0, 0])
    return None


def _floats(array: np.ndarray, noun: str, dtype: str) -> np.ndarray:
    """float32, unless both the array and the environment's `dtype` hold more digits."""
    array = array.reshape(len(array), -1)
    with np.errstate(over="ignore"):
        narrow = array.astype(np.float32, copy=False)
    if (row := first_not_finite(narrow)) is not None:
        column = np.isfinite(narrow[row]).argmin()
        raise DataMismatch(
            f"{noun} {row:,} holds NaN or infinity in column {column}, or is too large for 32-bit floats."
        )
    return array.astype(dtype, copy=False) if dtype == "float64" and not np.can_cast(array.dtype, "f4") else narrow


def _indices(values: np.ndarray, start: int, count: int, noun: str) -> np.ndarray:
    values = values.ravel()
    for rows in slices(values):
        part = values[rows].astype(np.float64)
        if (wrong := (part != np.floor(part)) | (part < start) | (part >= start + count)).any():
            raise DataMismatch(
                f"{noun} {rows.start + wrong.argmax():,} is {part[wrong][0]:g}; it must be a whole number from {start}"
                f" to {start + count - 1}."
            )
    indices = values.astype(np.int64, copy=False)
    return indices - start if start else indices


def _misfit(noun: str, shape: tuple[int, ...], wanted: tuple[int, ...]) -> DataMismatch:
    cause = "Were they recorded in another environment, another version of it, or with other keyword arguments?"
    if len(shape) == len(wanted) == 1 and shape[0] - wanted[0] in (1, 2):
        cause += (
            " On MuJoCo, seals' tasks and any made with exclude_current_positions_from_observation=False put the"
            " position first: drop those columns."
        )
    return DataMismatch(f"{noun} have the shape {shape}, and the environment's have {wanted}. {cause}")


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _vectors(found: np.ndarray, layout: Layout, dtype: str, noun: str = "observations") -> np.ndarray:
    shape, wanted = found.shape[1:], layout.converted_shape
    if math.prod(shape) == layout.plain_size and (layout.plain_size != wanted[0] or layout.kind == "discrete"):
        check_size(4 * len(found) * wanted[0])
        rows, plain, at = np.zeros((len(found), wanted[0]), dtype=dtype), found.reshape(len(found), -1), 0
        for _, part, span in layout.spans():
            values = plain[:, at : (at := at + part.plain_size)]
            if part.kind == "discrete":
                rows[np.arange(len(found)), span.start + _indices(values, part.start, part.shape[0], "observation")] = 1
            else:
                rows[:, span] = _floats(values, "observation", dtype)
        return rows
    if math.prod(shape) != wanted[0] or _squeezed(shape) not in (_squeezed(wanted), _squeezed(layout.shape)):
        raise _misfit(noun, shape, wanted)
    return _floats(found, "observation", dtype)


def _frames(found: np.ndarray, layout: Layout, wanted: tuple[int, ...]) -> np.ndarray:
    if found.shape[1:] in (layout.shape, (layout.plain_size,)):
        found = layout.channels_first(found.reshape(-1, *layout.shape))
    if found.shape[1:] != wanted:
        if len(wanted) != 3 or found.shape[1:] != (*wanted[1:], wanted[0]):
            raise _misfit("observations", found.shape[1:], wanted)
        found = np.moveaxis(found, -1, 1)
    if found.dtype != np.uint8:
        for rows in slices(found):
            if not ((found[rows] >= 0) & (found[rows] <= 255) & (found[rows] == np.floor(found[rows]))).all():
                raise DataMismatch("frames must hold whole numbers from 0 to 255.")
    return found.astype(np.uint8, copy=False)


def convert_observations(parts: dict[str, np.ndarray], spaces: Spaces, single_frames: bool = False) -> np.ndarray:
    """From the whole observations under the key "", or a Dict's parts under theirs. `parts` is emptied."""
    if "" in parts:
        if spaces.frames:
            return _frames(parts.pop(""), spaces.layout, spaces.observation_shape[single_frames:])
        return _vectors(parts.pop(""), spaces.layout, spaces.observation_dtype)
    count, start = len(next(iter(parts.values()))), 0
    check_size(4 * count * spaces.observation_shape[0])
    rows = np.empty((count, *spaces.observation_shape), dtype=spaces.observation_dtype)
    for key, layout in leaves(spaces.layout).items():
        if len(parts[key]) != count:
            raise DataMismatch(f"observations '{key}' have {len(parts[key]):,} rows, and the other parts {count:,}.")
        width = layout.converted_shape[0]
        rows[:, start : start + width] = _vectors(
            parts.pop(key), layout, spaces.observation_dtype, f"observations '{key}'"
        )
        start += width
    return rows


def single_frames(stacks: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each frame once, from episodes of `counts` overlapping stacks."""
    frames, at = np.empty((len(stacks) + len(counts) * (stacks.shape[1] - 1), *stacks.shape[2:]), np.uint8), 0
    for number, episode in enumerate(np.split(stacks, np.cumsum(counts)[:-1]), 1):
        earlier, later = episode[:-1, 1:], episode[1:, :-1]
        if any((earlier[rows] != later[rows]).any() for rows in slices(later)):
            raise DataMismatch(
                f"in episode {number:,}, consecutive observations do not overlap as stacks of frames do. Are the"
                " boundaries between episodes missing?"
            )
        for part in (episode[0], episode[1:, -1]):
            frames[at : (at := at + len(part))] = part
    return frames


def mask_in_place(rows: np.ndarray, spaces: Spaces) -> None:
    if spaces.mask_rows:
        for part in slices(rows):
            rows[part] = spaces.mask(rows[part])


def convert_actions(found: np.ndarray, spaces: Spaces, from_zero: bool) -> np.ndarray:
    """Indices, or vectors that are not yet clipped."""
    parts = () if from_zero and found.ndim == 1 else spaces.action_parts
    width = (len(parts) or 1) if spaces.discrete else spaces.action_size
    if found.size != len(found) * width:
        single = spaces.discrete and not parts
        wanted = f"one whole number below {spaces.action_count}" if single else f"{spaces.action_shape}"
        raise DataMismatch(f"actions have the shape {found.shape[1:]}, and each of the environment's is {wanted}.")
    if parts:
        columns = found.reshape(len(found), -1).T
        choices = [_indices(column, *part, "action") for column, part in zip(columns, parts, strict=True)]
        return np.ravel_multi_index(choices, [count for _, count in parts])
    if spaces.discrete:
        return _indices(found, 0 if from_zero else spaces.action_start, spaces.action_count, "action")
    return _floats(found, "action", spaces.action_dtype)
