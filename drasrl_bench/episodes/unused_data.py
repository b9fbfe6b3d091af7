"""Next states and end flags that a file holds and reading does not use. They are known by what they hold."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from drasrl_bench.episodes.columns import Columns
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import listing, map_option, unused
from drasrl_bench.episodes.slicing import slices

COMPARED_ROWS = 100


def _unused_arrays(table: Table, columns: Columns, rows: int) -> Iterator[tuple[str, np.ndarray]]:
    """Arrays with no role that have numbers for each row. What is much larger than the observations is not loaded."""
    largest = 2 * sum(table.sizes[name] for role in columns.observed() for name in columns.names[role])
    for name in unused(list(table.sizes), columns.names):
        with suppress(ValueError):
            values = table.read(name) if table.sizes[name] <= max(largest, 16 * rows) else np.empty(0)
            if values.dtype.kind in "biuf" and rows in (*values.shape[:1], np.prod(values.shape[:2])):
                yield name, values.reshape(rows, -1)


def _follows(values: np.ndarray, observations: np.ndarray, inner: np.ndarray) -> bool:
    """Whether the column of `values` that changes most repeats a column of the next row's observation."""
    column = values[:, (values[inner] != values[inner + 1]).sum(axis=0).argmax(), None]
    following, own = (np.isclose(column[inner], observations[inner + shift]).mean(axis=0) for shift in (1, 0))
    return bool(((following > 0.9) & (following - own > 0.2)).any())


def _contradictions(columns: Columns, inside: np.ndarray, group: str | None) -> Iterator[str]:
    """Where what has a role shows an end, and the boundaries have none."""
    for role in ("terminated", "truncated", *columns.observed("next_observations")):
        values, states = columns.arrays.get(role, ()), columns.arrays.get(role.removeprefix("next_"), ())
        if len(values) != len(inside) or np.shape(values) != np.shape(states):
            continue
        if role.startswith("next"):
            values, states = (np.reshape(each, (len(inside), -1)) for each in (values, states))
            parts = [
                ~np.isclose(values[:-1][rows], states[1:][rows], 1e-3, 1e-5).all(axis=1) for rows in slices(values)
            ]
            odd, shows = np.concatenate(parts), "differs from the next row's observation"
        else:
            odd, shows = np.greater(values[:-1], values[1:]), "is on, and then off again,"
        if (odd := odd & inside[:-1]).any():
            yield (
                f"{columns.name(role)} {shows} inside an episode, which is not taken as an end. Are boundaries"
                f" between episodes missing? See {columns.place(int(odd.argmax()))}{f' of {group}' if group else ''}."
            )


def warnings_of(
    table: Table, columns: Columns, ends: np.ndarray, no_action: np.ndarray, mapped: set[str]
) -> Iterator[str]:
    """A role that the user has mapped, or left out, is not looked for."""
    rows, known = int(ends[-1]), {role.partition(".")[0] for role in (*columns.names, *mapped)}
    inside = np.append(~no_action[1:], False)
    inside[ends - 1] = False
    yield from _contradictions(columns, inside, table.episode)
    inner, following = np.flatnonzero(inside[: 10 * COMPARED_ROWS])[:COMPARED_ROWS], []
    observed = [part.reshape(rows, -1) for role in columns.observed() if len(part := columns.arrays[role]) == rows]
    only_flags = table.episode is None and not any(role.startswith(("episode", "step")) for role in known)
    for name, values in _unused_arrays(table, columns, rows) if len(inner) else ():
        if "next_observations" not in known and any(_follows(values, part, inner) for part in observed):
            following.append(name)
        elif values.size == rows and (on := values.ravel() == 1).any() and not np.nan_to_num(values[~on]).any():
            role = "truncated" if (on & inside).any() else "terminated"
            wanted = only_flags and role not in mapped if role == "truncated" else role not in known
            if wanted and not (on[1:] & on[:-1]).any():
                yield (
                    f"'{name}' looks like a flag on the last step of episodes, and has no role. If it is one, read it"
                    f" with {map_option(role, [name])}."
                )
    if following:
        yield (
            f"the next observations in {listing(following)} have no role, so each episode loses its last step. Read"
            f" them with {map_option('next_observations', following)}."
        )
