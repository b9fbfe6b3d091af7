"""From one table's columns to episodes in which every transition is one that the file holds."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes import conversion, npz, unused_data
from drasrl_bench.episodes.boundaries import Boundaries, find_boundaries
from drasrl_bench.episodes.columns import Columns, load_columns
from drasrl_bench.episodes.errors import DataMismatch
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import RoleMap, unused
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.slicing import keep_rows


@dataclass
class Piece:
    """One table's episodes. The first three arrays are what learners get; the next six have an entry an episode."""

    storage: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray | None
    transitions: np.ndarray
    lengths: np.ndarray
    terminated: np.ndarray
    returns: np.ndarray | None
    scores: np.ndarray | None
    successes: np.ndarray | None
    boundaries: Boundaries
    warnings: list[str]
    labels: list[object]
    """What the file calls each episode, or nothing."""
    names: RoleMap
    unused: list[str]


def _scalar(table: Table, name: str, default: int) -> int:
    """One of the single numbers in the files that we write."""
    if name not in table.sizes or table.lines is not None:
        return default
    if (value := table.read(name)).size != 1 or value.dtype.kind not in "iuf" or not np.isfinite(value).all():
        raise InputError(f"'{name}' must be one whole number.")
    return int(value.item())


def _require_filled(columns: Columns, no_action: np.ndarray) -> None:
    """In a text file, only the rows `no_action` may lack their action and reward."""
    for role in (*columns.observed(), "actions", "rewards"):
        if (values := columns.arrays.get(role)) is not None:
            empty = ~np.isfinite(values.reshape(len(values), -1)).all(axis=1)
            if (empty := empty if role.startswith("observations") else empty & ~no_action).any():
                advice = " If each row's observation follows its action, add --set demos.observed=after."
                raise DataMismatch(
                    f"on {columns.place(int(empty.argmax()))}, a cell of the {role} is empty, NaN or infinite."
                    + (advice if role == "actions" and empty[0] else "")
                )


def _split(columns: Columns, table: Table, options: ReadOptions) -> tuple[Boundaries, np.ndarray]:
    """The boundaries, and the rows of a text file that hold an observation alone."""
    actions = columns.arrays["actions"]
    no_action = none = np.broadcast_to(False, len(actions))
    if table.lines is not None:
        no_action = np.isnan(actions.reshape(len(actions), -1)).all(axis=1)
    if table.episode is not None and columns.blocks is None:
        return Boundaries(np.array([len(actions)]), "the file's groups"), no_action
    after = options.observed == "after"
    boundaries = find_boundaries(columns, set(options.map), *((none, no_action) if after else (no_action, none)))
    if table.lines is not None:
        allowed = np.zeros(len(no_action), dtype=bool)
        counts = np.diff(boundaries.ends, prepend=0)
        allowed[(boundaries.ends - counts if after else boundaries.ends - 1)[counts > 1]] = True
        _require_filled(columns, no_action & allowed)
    return boundaries, no_action


def _last_values(columns: Columns, role: str, ends: np.ndarray, no_action: np.ndarray) -> np.ndarray | None:
    """A value for each episode, from an array with an entry an episode or an entry a step."""
    if role not in columns.arrays:
        return None
    values = columns.arrays[role].ravel()
    if len(values) == ends[-1]:
        last = values[ends - 1]
        return np.where(no_action[ends - 1], np.fmax(last, values[np.maximum(ends - 2, 0)]), last)
    if len(values) == ends[-1] + len(ends):
        return values[ends + np.arange(len(ends))]
    if len(values) != len(ends):
        raise InputError(
            f"{columns.name(role)} has {len(values):,} entries. It needs one for each of the {len(ends):,} episodes,"
            " or for each step."
        )
    return values


def _rewards(columns: Columns, no_action: np.ndarray) -> np.ndarray | None:
    rewards = columns.arrays.pop("rewards", None)
    if rewards is None:
        return None
    if rewards.size != len(no_action):
        raise InputError(
            f"{columns.name('rewards')} has the shape {rewards.shape}, and there are {len(no_action):,} actions."
        )
    rewards = keep_rows(rewards.ravel(), ~no_action)
    if (row := conversion.first_not_finite(rewards)) is not None:
        raise DataMismatch(f"reward {row:,} is NaN or infinite. If they are not known, leave them out: --map rewards=.")
    return rewards


def _parts(columns: Columns, role: str) -> dict[str, np.ndarray]:
    return {name.partition(".")[2]: columns.arrays.pop(name) for name in columns.observed(role)}


def _final_observations(columns: Columns, ends: np.ndarray, spaces: Spaces) -> np.ndarray | None:
    """Each episode's last next observation. The others only repeat the observations."""
    parts = _parts(columns, "next_observations")
    if any(len(part) != ends[-1] for part in parts.values()):
        raise InputError(
            "the next observations need a row for each step. Leave them out with --map next_observations=."
        )
    parts = {key: part[ends - 1] for key, part in parts.items()}
    return conversion.convert_observations(parts, spaces) if parts else None


def _extra_rows(count: int, lengths: np.ndarray, stack: int) -> int:
    extra, remainder = divmod(count - int(lengths.sum()), len(lengths))
    if remainder or extra not in ((0, 1) if stack == 1 else (stack,)):
        raise InputError(
            f"there are {count:,} observations for {lengths.sum():,} actions in {len(lengths):,} episodes. Each episode"
            " needs as many observations as actions, or one more. If the boundaries between episodes are missing, name"
            " them with --map episode=NAME or episode_lengths=NAME."
        )
    return extra


def _is_placeholder(last: np.ndarray, rows: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Where a writer that lacked the last state repeated the one before, in an episode whose state was moving."""
    repeated = (last == rows[ends - 1]).all(axis=1)
    for episode in np.flatnonzero(repeated):
        recent = rows[ends[episode] - min(counts[episode], 20) : ends[episode]]
        repeated[episode] = len(recent) > 2 and (recent[1:] != recent[:-1]).any(axis=1).all()
    return repeated


def assemble(table: Table, chosen: RoleMap, spaces: Spaces, options: ReadOptions) -> Piece:
    version, stack = _scalar(table, "format", 0), _scalar(table, "frame_stack", 1)
    if version > npz.FORMAT:
        raise InputError(f"this has format {version}, from a newer drasrl-bench. Upgrade to read it.")
    if stack not in (1, spaces.frame_stack):
        raise DataMismatch(f"its frame_stack is not the environment's, {spaces.frame_stack}.")
    columns, after = load_columns(table, chosen, spaces), options.observed == "after"
    if table.lines is not None and np.isnan(columns.arrays.get("rewards", 0)).all():
        del columns.arrays["rewards"]
    boundaries, no_action = _split(columns, table, options)
    ends = boundaries.ends
    terminated, scores, successes = (
        _last_values(columns, role, ends, no_action) for role in ("terminated", "scores", "successes")
    )
    counts = np.diff(ends, prepend=0)
    complete = no_action[ends - counts if after else ends - 1].copy()
    lengths = counts - complete

    columns.warnings += unused_data.warnings_of(table, columns, ends, no_action, set(options.map))
    parts = _parts(columns, "observations")
    if _extra_rows(len(next(iter(parts.values()))), counts, stack):
        counts, complete = counts + stack, np.ones(len(counts), dtype=bool)
    last = None if after or complete.any() else _final_observations(columns, ends, spaces)
    rows = conversion.convert_observations(parts, spaces, single_frames=stack > 1)
    if last is not None:
        vectors = not spaces.image_shapes and not spaces.layout.only_choices
        complete = ~_is_placeholder(last, rows, ends, counts) if vectors else ~complete
        rows, counts = np.insert(rows, ends[complete], last[complete], axis=0), counts + complete
    if not complete.all() and any(role.startswith("next_observations") for role in chosen):
        cause = "with demos.observed=after" if after else "where the last one only repeats the last observation"
        columns.warnings.append(f"the next observations are not used {cause}, so episodes lose a step.")

    actions = conversion.convert_actions(keep_rows(columns.arrays.pop("actions"), ~no_action), spaces, version > 0)
    rewards, firsts = _rewards(columns, no_action), np.cumsum(lengths) - lengths
    returns = None
    if rewards is not None:
        returns = np.array([part.sum(dtype=np.float64) for part in np.split(rewards, firsts[1:])])

    # With as many observations as actions, one action lacks the state before it or the state that it reached.
    if not complete.all():
        whole = np.ones(len(actions), dtype=bool)
        whole[(firsts if after else firsts + lengths - 1)[~complete]] = False
        actions = keep_rows(actions, whole)
        rewards = None if rewards is None else keep_rows(rewards, whole)
    transitions = lengths - ~complete
    if not transitions.all():
        rows, counts = keep_rows(rows, np.repeat(transitions > 0, counts)), counts[transitions > 0]
    if spaces.frame_stack > stack and len(rows):
        rows = conversion.single_frames(rows, counts)
    conversion.mask_in_place(rows, spaces)
    return Piece(
        rows,
        actions,
        rewards,
        transitions,
        transitions if after else lengths,
        np.zeros(len(ends), dtype=bool) if terminated is None else terminated.astype(bool),
        returns,
        scores,
        None if successes is None else np.nan_to_num(successes) != 0,
        boundaries,
        columns.warnings,
        [table.episode] if table.episode is not None else columns.labels,
        chosen,
        unused(list(table.sizes), chosen),
    )
