"""The demonstrations that learning starts from: a file's, less those that the user leaves out, with their scores."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.episodes.errors import errors_at
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.score_sheets import ScoreSheet
from drasrl_bench.episodes.scores import COLUMNS, episode_indices, require_an_order, scores_of
from drasrl_bench.episodes.types import Recording


class Selected(NamedTuple):
    recording: Recording
    returns: np.ndarray | None
    lengths: np.ndarray
    """As the file has them."""


def named_with_a_reason(path: Path, read: Demonstrations) -> np.ndarray:
    """For each of the demonstrations' episodes, from a table such as `demos rank` writes."""
    named = np.zeros(count := len(read.lengths), dtype=bool)
    with errors_at(path):
        rows = ScoreSheet(path, {"episode": COLUMNS["episode"], "reason": ("reason", "reasons")}).rows.values()
        if len(rows) != count:
            raise InputError(
                f"it has {len(rows):,} rows, and the demonstrations have {count:,} episodes. Keep a row for each, as"
                " `demos rank` writes them, and empty the reasons of those to keep."
            )
        named[episode_indices([row["episode"] for row in rows], read.labels, count)] = [
            row["reason"] != "" for row in rows
        ]
        if named[read.kept].all():
            raise InputError("every episode has a reason to be left out. Empty the reasons of those to keep.")
    return named


def selected(read: Demonstrations, scores: str | None, exclude: str | None) -> Selected:
    """By the settings `demos.scores` and `demos.exclude`."""
    recording, values = read.recording, scores_of(scores, read.recording, read)
    if exclude is None:
        return Selected(replace(recording, scores=values), read.returns, read.lengths)
    wanted = ~named_with_a_reason(Path(exclude), read)
    values = None if values is None else values[wanted[read.kept]]
    if scores and values is not None:
        require_an_order(values, f"{scores}, without the episodes that are left out,")
    recording = replace(recording.select(wanted[read.kept]), scores=values)
    return Selected(recording, None if read.returns is None else read.returns[wanted], read.lengths[wanted])
