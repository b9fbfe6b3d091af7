"""Where a table's episodes end, by whatever the file says of it."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.episodes.columns import Columns
from drasrl_bench.episodes.naming import map_option


@dataclass(frozen=True)
class HeldFlag:
    """A flag that ends episodes, and is on in consecutive steps."""

    name: str
    role: str
    episodes: int
    """How many one-step episodes that makes."""


@dataclass(frozen=True)
class Boundaries:
    ends: np.ndarray
    """The row after each episode's last."""
    source: str | None
    """What marks them, or None where nothing does."""
    held: HeldFlag | None = None


def _are_flags(values: np.ndarray, rows: int) -> bool:
    return len(values) == rows > 1 and bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _checked(ends: np.ndarray, columns: Columns, role: str, rows: int) -> np.ndarray:
    lengths = np.diff(ends, prepend=0)
    if not len(ends) or ends[-1] != rows or not ((lengths >= 1) & (lengths % 1 == 0)).all():
        raise InputError(
            f"{columns.name(role)} must cut the {rows:,} actions into episodes of one step or more; it gives"
            f" {lengths.sum():,.0f} steps in {len(lengths):,} episodes, the shortest of {min(lengths, default=0):g}."
            f" If it means something else, leave it out with {map_option(role, [])}."
        )
    return ends.astype(np.int64)


def _restarts(columns: Columns, rows: int) -> np.ndarray:
    """For each row but the last, whether the count of steps fails to go up after it."""
    steps = columns.arrays.get("step", np.empty(0)).ravel()
    return steps[1:] <= steps[:-1] if len(steps) == rows else np.zeros(rows - 1, dtype=bool)


def _by_label(columns: Columns, rows: int) -> np.ndarray:
    labels = columns.arrays["episode"].ravel()
    if (blocks := columns.blocks) is not None and len(labels) in (rows, rows + len(blocks)):
        # Each block may count its episodes anew.
        block = np.arange(len(blocks)).repeat(blocks + (len(labels) > rows))
        labels = np.unique(labels, return_inverse=True)[1] + block * len(labels)
    changes = labels[1:] != labels[:-1]
    firsts = np.flatnonzero(np.append(True, changes))
    if len(labels) == rows + len(firsts):  # a label for each observation, of which an episode has one more
        return _checked(np.append(firsts[1:], len(labels)) - np.arange(len(firsts)) - 1, columns, "episode", rows)
    if len(labels) != rows:
        raise InputError(
            f"{columns.name('episode')} has {len(labels):,} entries, and there are {rows:,} actions. For an entry an"
            f" episode, use --map episode_lengths=NAME or episode_ends=NAME; or leave it out with --map episode=."
        )
    again = np.delete(firsts, np.unique(labels[firsts], return_index=True)[1])
    if len(again):
        raise InputError(
            f"{columns.place(again[0])} is out of order. Sort the rows by episode, then by step. If"
            f" {columns.name('episode')} is a flag, map it to truncated or episode_starts instead."
        )
    if len(back := np.flatnonzero(_restarts(columns, rows) & ~changes)):
        raise InputError(
            f"{columns.place(back[0] + 1)} is out of order. Sort the rows by episode, then by step. If"
            f" {columns.name('step')} does not count the steps, leave it out with {map_option('step', [])}."
        )
    return np.append(firsts[1:], rows)


def _ends_from(role: str, columns: Columns, rows: int) -> np.ndarray | None:
    """The ends that an array of labels, lengths or positions gives. None for one that holds flags."""
    if role == "episode":
        return _by_label(columns, rows)
    values = columns.arrays[role].ravel()
    if role != "episode_lengths" and _are_flags(values, rows):
        return None
    values = values.astype(np.float64)
    if role == "episode_lengths":
        return _checked(np.cumsum(values), columns, role, rows)
    if role == "episode_ends" and len(values) and values[-1] == rows - 1:
        columns.warnings.append(f"{columns.name(role)} stops one short, so it was read as each episode's last row.")
        return _checked(values + 1, columns, role, rows)
    values = values[1:] if len(values) and values[0] == 0 else values
    closed = role == "episode_ends" or (len(values) and values[-1] == rows)
    return _checked(values if closed else np.append(values, rows), columns, role, rows)


def _with_blocks(ends: np.ndarray, columns: Columns, rows: int) -> np.ndarray:
    """No episode goes on from one block of stacked arrays into the next."""
    return np.union1d(ends, [rows] if columns.blocks is None else np.cumsum(columns.blocks))


def _from_flags(columns: Columns, rows: int, closing: np.ndarray, opening: np.ndarray) -> Boundaries:
    """As in D4RL, an episode ends at any of the flags, and an unfinished tail is kept."""
    ended, sources, held = np.zeros(rows - 1, dtype=bool), list[str](), list[HeldFlag]()
    for role in ("terminated", "truncated", "episode_ends", "episode_starts"):
        values = columns.arrays.get(role)
        if values is None or values.size == 1:
            continue
        if values.size != rows:
            raise InputError(f"{columns.name(role)} has the shape {values.shape}, and there are {rows:,} actions.")
        on = np.nan_to_num(values).ravel() != 0
        ended |= on[1:] if role == "episode_starts" else on[:-1]
        sources += [columns.name(role)] if on.any() else []
        if count := int((on[1:] & on[:-1] & ~closing[1:] & ~opening[:-1]).sum()):
            held.append(HeldFlag(columns.names[role][0], role, count))
    restarts = _restarts(columns, rows)
    sources += [columns.name("step")] if restarts.any() else []
    sources += ["the rows with no action"] if closing.any() or opening.any() else []
    ends = np.flatnonzero(((ended | closing[:-1]) & ~closing[1:] & ~opening[:-1]) | opening[1:] | restarts) + 1
    sources += ["the first axis"] if columns.blocks is not None else []
    worst = max(held, key=lambda each: each.episodes, default=None)
    return Boundaries(_with_blocks(ends, columns, rows), " and ".join(sources) or None, worst)


def find_boundaries(columns: Columns, mapped: set[str], closing: np.ndarray, opening: np.ndarray) -> Boundaries:
    """Labels, lengths and positions come before flags, and a role that the user mapped before the others.

    A `closing` row holds only an episode's last observation, and an `opening` row only its first.
    """
    rows = len(columns.arrays["actions"])
    roles: list[str] = [
        role for role in ("episode_lengths", "episode_ends", "episode", "episode_starts") if role in columns.arrays
    ]
    for role in sorted(roles, key=lambda role: role not in mapped):
        if (ends := _ends_from(role, columns, rows)) is not None:
            return Boundaries(_with_blocks(ends, columns, rows), columns.name(role))
        if role in mapped:
            break
    for role in {"episode_ends", "episode_starts"}.intersection(roles):
        if not _are_flags(columns.arrays[role].ravel(), rows):
            del columns.arrays[role]
    return _from_flags(columns, rows, closing, opening)
