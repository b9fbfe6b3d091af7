"""The suite of one job that `learn` makes from its arguments."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from drasrl_bench.base import InputError, Location, bundled, writing
from drasrl_bench.commands.arguments import several
from drasrl_bench.episodes.options import parse_map
from drasrl_bench.suite.loading import Suite, structure
from drasrl_bench.suite.located import Assignments, Located, Place, located, nest, read_assignments, read_yaml
from drasrl_bench.suite.writing import as_yaml, flatten

ARRAYS = "demos.npz"
_HEADING = (
    "# Written by `drasrl-bench learn`. `drasrl-bench run` takes it, and leaves the models and summary here alone.\n"
)


def _named_arrays(arrays: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in arrays.items():
        if isinstance(value, Mapping):
            yield from _named_arrays(value, f"{prefix}{name}/")
            continue
        try:
            array = np.asarray(value)
        except (ValueError, TypeError, RuntimeError):
            array = np.empty(0, dtype=object)
        if array.dtype == object:
            raise InputError(
                f"demos: '{prefix}{name}' is not one array of numbers. Lay episodes of unequal length end to end, and"
                " give their episode_lengths."
            )
        yield f"{prefix}{name}", array


@contextmanager
def as_a_file(demos: Location | Mapping[str, Any]) -> Iterator[tuple[str, bytes | None]]:
    """Its path and, if it was made from arrays, its bytes. Arrays thus get the very checks that a file does."""
    if isinstance(demos, str | os.PathLike):
        yield os.fspath(demos), None
        return
    if not isinstance(demos, Mapping):
        raise InputError(
            f"demos: give a path, or a dict of arrays such as observations and actions, not a {type(demos).__name__}."
        )
    with TemporaryDirectory() as folder:
        file, arrays = (
            Path(folder, ARRAYS).resolve(),
            dict[str, Any](sorted(_named_arrays(demos), key=lambda pair: pair[0])),
        )
        with writing(file):
            np.savez_compressed(file, **arrays)
        try:
            yield str(file), file.read_bytes()
        except InputError as error:
            raise InputError(str(error).replace(str(file), "demos")) from None


def suite_for(
    env: str,
    kwargs: Assignments,
    demos: str,
    maps: Assignments,
    learner: str,
    seeds: Sequence[int],
    assignments: Assignments,
    flags: Mapping[str, Any],
) -> Suite:
    """`flags` are settings, such as `feedback.judge`, that have a flag of their last name."""
    entry = nest("demos.path", demos, Place("--demos"))
    for key, value in flags.items():
        entry = entry if value is None else nest(key, value, Place(f"--{key.partition('.')[2]}")).over(entry)
    if maps:
        roles = maps if isinstance(maps, Mapping) else parse_map(several(maps))
        entry = nest("demos.map", located(roles, Place("--map")), Place("--map")).over(entry)
    for assignment in read_assignments("--env-kwarg", kwargs):
        entry = Located({"kwargs": assignment}, Place("--env-kwarg")).over(entry)
    recipe = read_yaml(path := bundled("suites") / "recipes" / "learn.yaml")
    method = nest("reward.learner", learner, Place("--learner")).over(recipe.pop("methods").section(learner))
    chosen = {
        "name": "learn",
        "seeds": list(seeds),
        "envs": Located({env: entry}, Place("--env")),
        "methods": Located({learner: method}, Place("learn")),
    }
    suite = structure(recipe.over(Located(chosen)), path, assignments)
    if place := suite.overrides.section("reward").places.get("learner"):
        raise InputError(f"{place}: choose the learner with --learner.")
    if flags["feedback.answers"] is not None and not (
        flags["feedback.judge"] or suite.overrides.section("feedback").get("judge")
    ):
        raise InputError("--answers needs a --judge: simulated, person or MODULE:FUNCTION.")
    return suite


def written_suite(suite: Suite, out: Path, plugins: Sequence[Path], from_arrays: bool) -> bytes:
    written: dict[str, Any] = flatten(suite, out) | (
        {"plugins": [os.path.relpath(path, out) for path in plugins]} if plugins else {}
    )
    for entry in written["envs"].values() if from_arrays else ():
        entry["demos"]["path"] = ARRAYS
    return (_HEADING + as_yaml(written)).encode()
