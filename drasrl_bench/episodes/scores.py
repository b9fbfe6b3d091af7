"""Ratings, ranks or success flags of demonstrations, from themselves, a small CSV or an array."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.episodes.errors import errors_at, library_errors
from drasrl_bench.episodes.naming import ROLE_OF, fold, listing
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.score_sheets import ScoreSheet
from drasrl_bench.episodes.types import Recording

FROM_THE_EPISODES = ("returns", "success")
SIGNS = dict.fromkeys(("score", "scores", "rating", "ratings", "success", "issuccess"), 1) | {"rank": -1, "ranks": -1}
"""Rank 1 is the best."""
COLUMNS = {"episode": [name for name, role in ROLE_OF.items() if role == "episode"], "score": SIGNS}


def _stem_and_number(label: object) -> tuple[str, str]:
    """Its stem and its number. `data/demo_3` and `Demo 003.npz` have the same, and `3.0` has no stem."""
    text = (label.decode() if isinstance(label, bytes) else str(label)).strip().casefold()
    text = re.sub(r".*[/\\]|\.[a-z]\w*$", "", text)
    found = re.fullmatch(r"(.*?)[\W_]*(\d+)(\.0)?", text)
    return (found[1], str(int(found[2]))) if found else (text, "")


def episode_indices(written: Sequence[str], labels: Sequence[object], count: int) -> list[int]:
    """Each row's episode: by the demonstrations' own labels, or else by counting from 0 or 1."""
    if len(written) != count:
        raise InputError(f"it has {len(written):,} rows, and the demonstrations have {count:,} episodes.")
    if len(set(written) - {""}) != count:
        raise InputError("an episode is named twice, or not at all.")
    written = [name.removeprefix("'") for name in written]  # which keeps a spreadsheet from running a label
    ours, theirs = list(map(_stem_and_number, written)), list(map(_stem_and_number, labels))
    matchings: list[tuple[Sequence[object], Sequence[object]]] = [(written, list(map(str, labels))), (ours, theirs)]
    our_stems, their_stems = ({stem for stem, _ in side} for side in (ours, theirs))
    # A number alone may stand for a name, but one name never stands for another.
    if our_stems == {""} or (len(our_stems) == 1 and their_stems <= {""}):
        numbers, own = ([number for _, number in side] for side in (ours, theirs))
        counted = [[str(first + index) for index in range(count)] for first in (0, 1)]
        # Where the demonstrations number their episodes in another order, a number means their label.
        by_label = all(own) and len(set(own)) == count and own not in counted
        matchings += [(numbers, names) for names in ([own] if by_label else counted)]
    for given, names in matchings:
        if len(set(given)) == count and set(given) == set(names):
            places = {name: index for index, name in enumerate(names)}
            return [places[name] for name in given]
    called = f"as the demonstrations do ({listing(list(map(str, labels)))})" if labels else "from 0 or from 1"
    raise InputError(f"its episodes are {listing(list(written))}. Name each of the {count:,} once, {called}.")


def as_scores(values: object, whose: str = "") -> np.ndarray:
    """From a list or an array, in which None or NaN leaves an episode unscored."""
    try:
        scores = np.array(values, dtype=float)
    except (TypeError, ValueError):
        scores = np.empty(())
    if scores.ndim != 1 or np.isinf(scores).any():
        raise InputError(f"{whose}give one finite number, or None, for each episode, in the demonstrations' order.")
    return scores


def _in_order(path: Path, count: int) -> np.ndarray:
    with library_errors("this is not an array of numbers"):
        scores = as_scores(np.load(path))
    if len(scores) != count:
        raise InputError(f"it has {len(scores):,} scores, and the demonstrations have {count:,} episodes.")
    return scores


def _by_name(path: Path, count: int, labels: Sequence[object]) -> np.ndarray:
    sheet = ScoreSheet(path, COLUMNS)
    written, scores = [row["episode"] for row in sheet.rows.values()], np.empty(count)
    values = SIGNS[fold(sheet.names["score"])] * np.array([*sheet.scores().values()], dtype=float)
    scores[episode_indices(written, labels, count)] = values
    return scores


def read_scores(path: Path, count: int, labels: Sequence[object]) -> np.ndarray:
    """For each of `count` episodes: the higher the better, and NaN where it has none."""
    with errors_at(path):
        return _in_order(path, count) if path.suffix == ".npy" else _by_name(path, count, labels)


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
    require_an_order(scores := scores.astype(float), source)
    return scores


def require_an_order(scores: np.ndarray, source: str) -> None:
    if len(np.unique(scores[~np.isnan(scores)])) < 2:
        raise InputError(f"demos.scores: {source} gives no two episodes different scores, so there is no order.")
