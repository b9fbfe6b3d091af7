"""Ratings, ranks or success flags of demonstrations, from themselves or from a small CSV."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drasrl_bench.episodes.formats.csv import open_csv
from drasrl_bench.episodes.naming import listing
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.roles import ROLE_OF, fold
from drasrl_bench.episodes.types import Recording
from drasrl_bench.errors import InputError

FROM_THE_EPISODES = ("returns", "success")
SIGNS = dict.fromkeys(("score", "scores", "rating", "ratings", "success", "issuccess"), 1) | {"rank": -1, "ranks": -1}
"""Rank 1 is the best."""


def _name(label: object) -> str:
    """`demo_3`, `3.npz`, `003` and 3.0 are one episode."""
    text = re.sub(r"\.[a-z]\w*$", "", str(label.decode() if isinstance(label, bytes) else label).strip().casefold())
    number = re.fullmatch(r"\D*(\d+)(\.0)?", text)
    return str(int(number[1])) if number else text


def _places(written: Sequence[object], labels: Sequence[object], count: int) -> list[int]:
    """Each row's episode: by the demonstrations' own labels, or else by counting from 0 or 1."""
    ours, theirs = list(map(_name, written)), list(map(_name, labels))
    if len(set(theirs)) < len(theirs):
        ours, theirs = [str(label).strip() for label in written], list(map(str, labels))
    counted = [[str(first + index) for index in range(count)] for first in (0, 1)]
    # Where the demonstrations number their episodes in another order, a number means their label.
    for names in (theirs, *(counted if not all(map(str.isdigit, theirs)) or theirs in (*counted, []) else ())):
        if set(names) == set(ours):
            return [names.index(name) for name in ours]
    called = f"as the demonstrations do ({listing(list(map(str, labels)))})" if labels else "from 0 or from 1"
    raise InputError(f"its episodes are {listing(ours)}. Name each of the {count:,} once, {called}.")


def read_scores(path: Path, count: int, labels: Sequence[object]) -> np.ndarray:
    """For each of `count` episodes: the higher the better, and NaN where its cell is empty."""
    try:
        with open_csv(path, {"observations": ["episode"], "actions": ["score"]}) as (table,):
            assert table.read_labels and table.lines is not None
            columns = [name for name in table.sizes if fold(name) in SIGNS]
            episodes = [name for name in table.sizes if ROLE_OF.get(fold(name)) == "episode"]
            if len(columns) != 1 or len(episodes) != 1:
                raise InputError(
                    "it needs a column episode, and one of score, rating, success or rank. It holds"
                    f" {listing(list(table.sizes))}."
                )
            values, (_, written) = SIGNS[fold(columns[0])] * table.read(columns[0]), table.read_labels(episodes[0])
        if len(values) != count:
            raise InputError(f"it has {len(values):,} rows, and the demonstrations have {count:,} episodes.")
        if len(written) != count:
            raise InputError("an episode is named twice, or not at all.")
        if values.ndim > 1 or np.isinf(values).any():
            raise InputError("each score must be one finite number, or empty.")
        scores = np.empty(count)
        scores[_places(list(written), labels, count)] = values
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return scores


def scores_of(source: str | None, recording: Recording, read: Demonstrations | None) -> np.ndarray | None:
    """For each episode of `recording`, which may be what was `read` from a file. `source` is `demos.scores`."""
    count, kept = (len(read.lengths), read.kept) if read else (len(recording.episodes), slice(None))
    if source is None:
        return None if read is None or read.scores is None else read.scores[kept]
    if source == "success":
        scores = recording.successes
    elif source == "returns":
        scores = recording.returns if read is None or read.returns is None else read.returns[kept]
    else:
        scores = read_scores(Path(source), count, read.labels if read else [])[kept]
    if scores is None:
        lacking = "rewards" if source == "returns" else "flags of success. Name theirs with --map successes=NAME"
        raise InputError(f"demos.scores is {source}, and the demonstrations have no {lacking}.")
    if len(np.unique((scores := scores.astype(float))[~np.isnan(scores)])) < 2:
        raise InputError(f"demos.scores: {source} gives no two episodes different scores, so there is no order.")
    return scores
