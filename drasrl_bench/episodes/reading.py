"""Users' demonstrations, from any format to episodes that fit an environment's spaces."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes import formats
from drasrl_bench.episodes.assembly import Piece, assemble
from drasrl_bench.episodes.formats import minari
from drasrl_bench.episodes.formats.table import Misleading, Table, check_size
from drasrl_bench.episodes.naming import PluginChoice, choose, flag, listing, unused
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.roles import fold
from drasrl_bench.episodes.types import Episodes, Recording

AS_WRITTEN = ReadOptions()


@dataclass(frozen=True)
class HeldFlag:
    """A flag that ends episodes, and is on in consecutive steps."""

    name: str
    episodes: int
    """How many one-step episodes that makes."""
    leave_out: str
    """The `--map` that leaves it out."""


@dataclass(frozen=True)
class Marks:
    """What the file calls its arrays, and says of its episodes' boundaries."""

    source: str | None
    held: HeldFlag | None
    unused: list[str]
    """Names with no role, one of which may mark them."""
    names: PluginChoice
    """Those of the `observations` and of the `actions`."""


@dataclass(frozen=True, eq=False)
class Demonstrations:
    recording: Recording
    """Whole transitions only: an episode that lacks the state which its last action reached is a step shorter here."""
    lengths: np.ndarray
    """The steps of each of the file's episodes."""
    returns: np.ndarray | None
    """The sum of all the rewards of each of the file's episodes."""
    scores: np.ndarray | None
    """The file's own `episode_scores`, for each of its episodes."""
    kept: np.ndarray
    """Which of the file's episodes `recording` holds: all but those without one whole transition."""
    warnings: list[str]
    """What reading had to assume. `checks.examine` gives these and its own."""
    written_actions: np.ndarray
    """The actions of `recording` before they were clipped to their bounds."""
    marks: Marks
    options: ReadOptions
    labels: list[object]
    """What the files call each of their episodes; empty unless they name them all."""


def locate(name: str, folder: Path) -> Path:
    """The file or folder `name`, relative to `folder`, or else the downloaded Minari dataset with that id."""
    if (path := folder / Path(name).expanduser()).exists():
        return path
    if not re.fullmatch(r"([-\w]+/)*[-\w]+-v\d+", name):
        raise InputError(f"{path}: there is no such file or folder.")
    if not minari.data_folder(dataset := minari.datasets_folder() / name):
        raise InputError(
            f"{path}: there is no such file or folder, nor a Minari dataset at {dataset}. To fetch one: minari"
            f" download {name}"
        )
    return dataset


@contextmanager
def _at(place: object) -> Iterator[None]:
    """Says where a fault lies."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}" if place else str(error)) from error
    except OSError as error:
        raise InputError(f"{place}: cannot read this file: {error.strerror}.") from error


@contextmanager
def enough_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise InputError(
            f"{path}: there is not enough memory for these demonstrations. Use fewer episodes, or a larger machine."
        ) from error


def _choose(table: Table, spaces: Spaces, options: ReadOptions) -> PluginChoice:
    chosen = choose(list(table.sizes), options.names, spaces.layout)
    if table.lines is not None:
        # A column has an entry a step, so one that is called `lengths` or `indices` is about something else.
        for role in ("episode_lengths", "episode_starts", "episode_ends"):
            if role not in options.map and fold(chosen.get(role, [""])[0]) in ("lengths", "indices", "starts", "ends"):
                del chosen[role]
        if "episode_lengths" not in options.map:
            chosen.pop("episode_lengths", None)
        if "terminated" not in (*chosen, *options.map) and (done := _done(chosen)):
            chosen["terminated"] = done
    return chosen


def _done(chosen: PluginChoice) -> list[str]:
    """In a CSV, a column `done` says that the task ended the episode, unless it ended at the time limit."""
    return [name for name in chosen.get("truncated", []) if fold(name) == "done"]


def _read_pieces(path: Path, spaces: Spaces, options: ReadOptions) -> tuple[list[Piece], Marks]:
    with _at(path):
        files = formats.sources(path)
    pieces, size, held, spare = list[Piece](), 0, list[HeldFlag](), dict[str, None]()
    for file, opener in files:
        with _at(file), opener(file, options.names) as tables:
            choices: dict[tuple[str, ...], PluginChoice] = {}
            for table in tables:
                if (names := tuple(table.sizes)) not in choices:
                    with _at(table.episode):
                        choices[names] = _choose(table, spaces, options)
                    spare |= dict.fromkeys(unused(names, choices[names]))
                size += sum(table.sizes[name] for chosen in choices[names].values() for name in chosen)
            check_size(size)
            for table in tables:
                chosen = choices[tuple(table.sizes)]
                with _at(table.episode), _with_names(table, chosen):
                    pieces.append(assemble(table, chosen, spaces, options))
                if len(files) > 1 and len(tables) == len(pieces[-1].lengths) == 1:
                    pieces[-1].labels = [file.stem]
                if role := pieces[-1].boundaries.held_role:
                    held.append(HeldFlag(chosen[role][0], pieces[-1].boundaries.held, flag(role, [])))
    sources = [piece.boundaries.source for piece in pieces if piece.boundaries.source]
    source = sources[0] if sources else "the files" if len(files) > 1 else None
    total = HeldFlag(held[0].name, sum(each.episodes for each in held), held[0].leave_out) if held else None
    observed = [name for role, found in chosen.items() if role.startswith("observations") for name in found]
    return pieces, Marks(source, total, list(spare), {"observations": observed, "actions": chosen["actions"]})


@contextmanager
def _with_names(table: Table, chosen: PluginChoice) -> Iterator[None]:
    """Arrays of the wrong shape may be the wrong arrays."""
    try:
        yield
    except Misleading as error:
        spare = unused(list(table.sizes), chosen)
        if not spare or "have the shape" not in str(error):
            raise
        role = "actions" if str(error).startswith("actions") else "observations"
        raise Misleading(f"{error} It also holds {listing(spare)}; choose with --map {role}=NAMES.") from error


def _joined(pieces: list[Piece], name: str, dtype: type | None = None) -> np.ndarray:
    """One field of all the pieces, each of which lets go of its array as soon as that is copied."""
    parts = [part for piece in pieces if len(part := getattr(piece, name))]
    for piece in pieces:
        setattr(piece, name, None)
    kind = dtype or np.result_type(*{part.dtype for part in parts})
    if len(parts) == 1:
        return parts[0].astype(kind, copy=False)
    end = sum(map(len, parts))
    whole = np.empty((end, *parts[0].shape[1:]), kind)
    while parts:
        whole[end - len(parts[-1]) : end] = parts[-1]
        end -= len(parts.pop())
    return whole


def _if_known(pieces: list[Piece], name: str, dtype: type) -> np.ndarray | None:
    return _joined(pieces, name, dtype) if all(getattr(piece, name) is not None for piece in pieces) else None


def _why_short(marks: Marks) -> str:
    if marks.held:
        return f" '{marks.held.name}' stays on; leave it out with {marks.held.leave_out}."
    return f" Their ends come from {marks.source}; --map ROLE= leaves a role out." if marks.source else ""


def read_demos(path: Path, environment: Environment, options: ReadOptions = AS_WRITTEN) -> Demonstrations:
    """Raises InputError for a file that cannot be read, and its subclass Misleading for data that does not fit."""
    with enough_memory(path):
        pieces, marks = _read_pieces(path, environment.spaces, options)
        if not any(piece.transitions.any() for piece in pieces):
            raise InputError(f"{path}: there are no episodes here with two observations or more.{_why_short(marks)}")
        # Those that differ only in the place that they give are one.
        warnings = list({text.partition(" See ")[0]: text for piece in pieces for text in piece.warnings}.values())
        if len({piece.rewards is None for piece in pieces}) > 1:
            warnings.append("only some episodes have rewards, so none are used.")
        lengths, transitions = _joined(pieces, "lengths"), _joined(pieces, "transitions")
        kept = np.flatnonzero(transitions)
        if len(kept) < len(lengths):
            warnings.append(f"{len(lengths) - len(kept):,} of the episodes have one observation, and are left out.")
        # An episode that lasted to the time limit may carry any flag.
        timed_out = (lengths == environment.time_limit) | (
            (options.observed == "after") & (lengths + 1 == environment.time_limit)
        )
        written, spaces = _joined(pieces, "actions"), environment.spaces
        within = spaces.discrete or np.array_equal(spaces.taken(extremes := [written.min(0), written.max(0)]), extremes)
        episodes = Episodes(
            _joined(pieces, "storage"),
            written if within else spaces.taken(written),
            transitions[kept],
            (_joined(pieces, "terminated") & ~timed_out)[kept],
            spaces.frame_stack,
        )
        successes = _if_known(pieces, "successes", bool)
        recording = Recording(
            episodes, _if_known(pieces, "rewards", np.float64), None if successes is None else successes[kept]
        )
        returns, scores = (_if_known(pieces, name, np.float64) for name in ("returns", "scores"))
        if scores is not None and np.isinf(scores).any():
            raise Misleading(f"{path}: the score of episode {np.isinf(scores).argmax() + 1:,} is infinite.")
        labels = [label for piece in pieces for label in piece.labels]
        known = labels if len(set(labels)) == len(labels) == len(lengths) else []
        return Demonstrations(recording, lengths, returns, scores, kept, warnings, written, marks, options, known)
