"""Loading a table's arrays by role, each with a row a step."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.spaces import Layout, Spaces
from drasrl_bench.episodes.errors import DataMismatch
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import OBSERVED, RoleMap, leaves
from drasrl_bench.episodes.slicing import keep_rows


@dataclass
class Columns:
    """Arrays by role. Whoever uses a large one pops it, so that its memory is free as early as can be."""

    arrays: dict[str, np.ndarray]
    names: RoleMap
    lines: np.ndarray | None = None
    blocks: np.ndarray | None = None
    """The steps in each block, where the arrays were stacked as (episodes, steps, …)."""
    warnings: list[str] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    """What the file calls its episodes, in their order."""

    def name(self, role: str) -> str:
        return ", ".join(f"'{name}'" for name in self.names[role])

    def place(self, row: int) -> str:
        return f"step {row + 1:,}" if self.lines is None else f"line {self.lines[row]}"

    def observed(self, role: str = "observations") -> list[str]:
        """The role itself, or those of its parts."""
        return [name for name in self.arrays if name.partition(".")[0] == role]


def _numbers(table: Table, name: str) -> np.ndarray:
    array = table.read(name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"'{name}' holds {array.dtype} values, not numbers.")
    return np.atleast_1d(array)


def _fits(parts: list[np.ndarray], widths: set[int]) -> bool:
    """Whether the axes after the first two hold one observation or action."""
    return all(part.ndim > 1 for part in parts) and sum(math.prod(part.shape[2:]) for part in parts) in widths


def _widths(layout: Layout) -> set[int]:
    return {1} if layout.kind == "discrete" else {layout.plain_size, math.prod(layout.converted_shape)}


def _is_stacked(loaded: dict[str, list[np.ndarray]], spaces: Spaces) -> bool:
    role, actions = next(iter(loaded)), loaded["actions"]
    layout = leaves(spaces.layout).get(role.partition(".")[2], spaces.layout)
    width = (len(spaces.action_parts) or 1) if spaces.discrete else spaces.action_size
    if not _fits(actions, {width}) or not _fits(loaded[role], _widths(layout)):
        return False
    episodes, steps = actions[0].shape[:2]
    return steps > 1 and loaded[role][0].shape[:2] in ((episodes, steps), (episodes, steps + 1))


def _unpadded(observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Each block's steps before those that hold only zeros or NaN."""

    def filled(array: np.ndarray) -> np.ndarray:
        return np.array([np.nan_to_num(block).reshape(len(block), -1).any(axis=1) for block in array])

    steps = actions.shape[1]
    if math.prod(observations.shape[2:]) == 1:  # a single zero is as likely to be a state
        real = ~np.isnan(observations.reshape(len(observations), -1)[:, -steps:])
    else:
        real = filled(observations[:, -steps:])
    return steps - (real | filled(actions))[:, ::-1].argmax(axis=1)


def _require_episodes_first(observations: np.ndarray) -> None:
    corner = observations[:50, :50].astype(np.float32) if observations[0, 0].size < 1000 else observations[:0]
    if len(corner) > 2 and corner.ndim > 2:
        across, along = (np.nanmean(np.abs(np.diff(corner, axis=axis))) for axis in (0, 1))
        if 0 < across < along / 3 and len(observations) > observations.shape[1]:
            raise DataMismatch(
                f"observations have the shape {observations.shape} and change smoothly along the first axis, so they"
                " seem to be (steps, environments, …). Swap the first two axes of each array, or else add"
                " episode_lengths."
            )


def _unstack(loaded: dict[str, list[np.ndarray]], columns: Columns) -> None:
    observations, actions = next(iter(loaded.values()))[0], loaded["actions"][0]
    episodes, steps = actions.shape[:2]
    if "episode_lengths" in loaded:
        lengths = loaded.pop("episode_lengths")[0].ravel()
        if len(lengths) != episodes or not ((lengths >= 1) & (lengths <= steps) & (lengths % 1 == 0)).all():
            raise InputError(f"{columns.name('episode_lengths')} must give {episodes:,} lengths from 1 to {steps:,}.")
    else:
        _require_episodes_first(observations)
        if padding := (steps - (lengths := _unpadded(observations, actions))).sum():
            columns.warnings.append(
                f"{padding:,} steps of zeros or NaN at the ends of episodes were taken as padding, and left out. An"
                " array episode_lengths would say where each one ends."
            )
    columns.blocks = lengths.astype(np.int64)
    for role, parts in loaded.items():
        for index, part in enumerate(parts):
            if part.shape[:2] in ((episodes, steps), (episodes, steps + 1)):
                real = np.arange(part.shape[1]) < columns.blocks[:, None] + part.shape[1] - steps
                parts[index] = keep_rows(part.reshape(-1, *part.shape[2:]), real.ravel())
            elif role == "episode" and part.shape == (episodes,):
                parts[index] = np.arange(episodes).repeat(columns.blocks)


def _joined(role: str, parts: list[np.ndarray], columns: Columns, spaces: Spaces) -> np.ndarray:
    if role in ("terminated", "truncated"):
        flags = [np.nan_to_num(part).ravel() != 0 for part in parts]
        return np.logical_or.reduce([each for each in flags if len(each) == max(map(len, flags))])
    if len(parts) == 1:
        return parts[0]
    if len({len(part) for part in parts}) > 1:
        raise InputError(f"{columns.name(role)} must have as many rows each, and have {[len(p) for p in parts]}.")
    with np.errstate(over="ignore"):
        dtype = spaces.observation_dtype if role.startswith(OBSERVED) else None
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=dtype)


def _labels(table: Table, name: str, columns: Columns) -> np.ndarray:
    """A code for each row's episode. The episodes' own names go into `columns.labels`."""
    if table.read_labels:
        codes, names = table.read_labels(name)
        columns.labels = names.tolist()
    else:
        codes = table.read(name)
        rows = codes.ravel()
        columns.labels = np.append(rows[:1], rows[1:][rows[1:] != rows[:-1]]).tolist()
    return np.atleast_1d(codes)


def load_columns(table: Table, chosen: RoleMap, spaces: Spaces) -> Columns:
    columns = Columns({}, chosen, table.lines)
    loaded = {
        role: [_labels(table, name, columns) if role == "episode" else _numbers(table, name) for name in names]
        for role, names in chosen.items()
    }
    if not all(part.size for part in loaded["actions"]):
        raise InputError("there are no steps in this.")
    if table.lines is None and _is_stacked(loaded, spaces):
        _unstack(loaded, columns)
    for role in chosen:
        if role in loaded:
            columns.arrays[role] = _joined(role, loaded.pop(role), columns, spaces)
    return columns
