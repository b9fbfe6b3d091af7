"""Users' demonstrations, from any format to episodes that fit an environment's spaces."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes import formats
from drasrl_bench.episodes.assembly import Piece, assemble
from drasrl_bench.episodes.boundaries import HeldFlag
from drasrl_bench.episodes.errors import DataMismatch, check_size, errors_at
from drasrl_bench.episodes.formats import minari
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.inferring import spaces_in
from drasrl_bench.episodes.naming import RoleMap, choose, for_csv, listing, map_option, unused
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.types import Episodes, Recording

AS_WRITTEN = ReadOptions()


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
    ends_from: str | None
    """What marks the ends of episodes, or None where nothing does."""
    held: HeldFlag | None
    names: RoleMap
    unused: list[str]
    """Names with no role, one of which may mark the ends."""
    options: ReadOptions
    labels: list[object]
    """What the files call each of their episodes; empty unless they name them all."""
    spaces: Spaces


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


def _assemble(table: Table, chosen: RoleMap, spaces: Spaces, options: ReadOptions) -> Piece:
    """Arrays of the wrong shape may be the wrong arrays, so that error names the others."""
    try:
        return assemble(table, chosen, spaces, options)
    except DataMismatch as error:
        spare = unused(list(table.sizes), chosen)
        if not spare or "have the shape" not in str(error):
            raise
        role = "actions" if str(error).startswith("actions") else "observations"
        raise DataMismatch(f"{error} It also holds {listing(spare)}; choose with --map {role}=NAMES.") from error


def _tables(file: Path, opener: formats.Opener, options: ReadOptions, stack: ExitStack) -> list[Table]:
    tables = opener(file, options.names, stack)
    if options.mask is not None:
        if options.mask not in (masks := sorted({mask for table in tables for mask in table.masks})):
            raise InputError(f"demos.mask is '{options.mask}', and the masks of its episodes are: {listing(masks)}.")
        tables = [table for table in tables if options.mask in table.masks]
    return [table.with_slices(options.names) for table in tables]


def _inferred(files: list[tuple[Path, formats.Opener]], options: ReadOptions) -> Spaces:
    def tables() -> Iterator[Table]:
        for file, opener in files:
            with ExitStack() as stack:
                yield from _tables(file, opener, options, stack)

    return spaces_in(tables(), options.names)


def _read_pieces(files: list[tuple[Path, formats.Opener]], spaces: Spaces, options: ReadOptions) -> Iterator[Piece]:
    size = 0
    for file, opener in files:
        with errors_at(file), ExitStack() as stack:
            tables = _tables(file, opener, options, stack)
            choices: dict[tuple[str, ...], RoleMap] = {}
            for table in tables:
                if (names := tuple(table.sizes)) not in choices:
                    with errors_at(table.episode):
                        chosen = choose(names, options.names, spaces.layout)
                    choices[names] = chosen if table.lines is None else for_csv(chosen, options.names)
                size += sum(table.sizes[name] for found in choices[names].values() for name in found)
            check_size(size)
            for table in tables:
                with errors_at(table.episode):
                    piece = _assemble(table, choices[tuple(table.sizes)], spaces, options)
                if len(files) > 1 and len(tables) == len(piece.lengths) == 1:
                    piece.labels = [file.stem]
                yield piece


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


def _combine(pieces: list[Piece], spaces: Spaces, limit: int, options: ReadOptions, many_files: bool) -> Demonstrations:
    sources = [piece.boundaries.source for piece in pieces if piece.boundaries.source]
    source = sources[0] if sources else "the files" if many_files else None
    flags = [piece.boundaries.held for piece in pieces if piece.boundaries.held]
    held = replace(flags[0], episodes=sum(each.episodes for each in flags)) if flags else None
    if not any(piece.transitions.any() for piece in pieces):
        cause = f" Their ends come from {source}; --map ROLE= leaves a role out." if source else ""
        cause = f" '{held.name}' stays on; leave it out with {map_option(held.role, [])}." if held else cause
        raise InputError(f"there are no episodes here with two observations or more.{cause}")
    # Those that differ only in the place that they give are one.
    warnings = list({text.partition(" See ")[0]: text for piece in pieces for text in piece.warnings}.values())
    if len({piece.rewards is None for piece in pieces}) > 1:
        warnings.append("only some episodes have rewards, so none are used.")
    lengths, transitions = _joined(pieces, "lengths"), _joined(pieces, "transitions")
    kept = np.flatnonzero(transitions)
    if len(kept) < len(lengths):
        warnings.append(f"{len(lengths) - len(kept):,} of the episodes have one observation, and are left out.")
    # An episode that lasted to the time limit may carry any flag.
    timed_out = np.isin(lengths, [limit, limit - 1] if options.observed == "after" else [limit])
    written = _joined(pieces, "actions")
    within = spaces.discrete or np.array_equal(spaces.taken(extremes := [written.min(0), written.max(0)]), extremes)
    episodes = Episodes(
        _joined(pieces, "storage"),
        written if within else spaces.taken(written),
        transitions[kept],
        (_joined(pieces, "terminated") & ~timed_out)[kept],
        spaces.frame_stack,
    )
    rewards, returns, scores = (_if_known(pieces, name, np.float64) for name in ("rewards", "returns", "scores"))
    if scores is not None and np.isinf(scores).any():
        raise DataMismatch(f"the score of episode {np.isinf(scores).argmax() + 1:,} is infinite.")
    successes = _if_known(pieces, "successes", bool)
    recording = Recording(episodes, rewards, None if successes is None else successes[kept])
    labels = [label for piece in pieces for label in piece.labels]
    labels = labels if len(set(labels)) == len(labels) == len(lengths) else []
    names, spare = pieces[-1].names, list(dict.fromkeys(name for piece in pieces for name in piece.unused))
    return Demonstrations(
        recording,
        lengths,
        returns,
        scores,
        kept,
        warnings,
        written,
        source,
        held,
        names,
        spare,
        options,
        labels,
        spaces,
    )


def read_demos(path: Path, environment: Environment | None, options: ReadOptions = AS_WRITTEN) -> Demonstrations:
    """Raises InputError for a file that cannot be read, and its subclass DataMismatch for data that does not fit.

    Without an environment, the spaces are those that the file implies.
    """
    with errors_at(path):
        files = formats.sources(path)
        spaces, limit = (environment.spaces, environment.time_limit) if environment else (_inferred(files, options), -1)
    pieces = list(_read_pieces(files, spaces, options))
    with errors_at(path):
        return _combine(pieces, spaces, limit, options, many_files=len(files) > 1)
