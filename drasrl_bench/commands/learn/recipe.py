"""The suite of one job that `learn` makes from its arguments."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drasrl_bench.base import InputError, Location, bundled, writing
from drasrl_bench.commands.arguments import several
from drasrl_bench.episodes.options import parse_map
from drasrl_bench.episodes.scores import as_scores
from drasrl_bench.suite.loading import Suite, spelled_out, structure
from drasrl_bench.suite.located import Assignments, Located, Place, located, nest, read_assignments, read_yaml
from drasrl_bench.suite.writing import as_yaml, flatten

RECIPE = bundled("suites") / "recipes" / "learn.yaml"
_HEADING = "Written by `drasrl-bench learn`. `drasrl-bench run` takes it, and leaves the models and summary here alone."


def learn_recipe() -> Located:
    return spelled_out(read_yaml(RECIPE))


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
def as_files(
    demos: Location | Mapping[str, Any], scores: Location | ArrayLike | None
) -> Iterator[tuple[str, str | None, list[Path]]]:
    """The path of each, and the temporary files among them. Arrays thus get the very checks that a file does."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        if isinstance(demos, Mapping):
            arrays, demos = dict[str, Any](sorted(_named_arrays(demos), key=lambda pair: pair[0])), folder / "demos.npz"
            with writing(demos):
                np.savez_compressed(demos, **arrays)
        elif not isinstance(demos, str | os.PathLike):
            raise InputError(
                f"demos: give a path, or a dict of arrays such as observations and actions, not a"
                f" {type(demos).__name__}."
            )
        if not isinstance(scores, str | os.PathLike | None):
            values, scores = as_scores(scores, "scores: "), folder / "scores.npy"
            np.save(scores, values)
        made = sorted(folder.iterdir())
        try:
            yield os.fspath(demos), os.fspath(scores) if scores else None, made
        except InputError as error:
            for file in made:  # the message is to name the argument
                error.args = (str(error).replace(str(file), file.stem),)
            raise


def mapped(maps: Assignments) -> Located:
    """`--map`, as settings."""
    roles = maps if isinstance(maps, Mapping) else parse_map(several(maps))
    return nest("demos.map", located(roles, Place("--map")), Place("--map")) if roles else Located()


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
    entry = mapped(maps).over(entry)
    for assignment in read_assignments("--env-kwarg", kwargs):
        entry = Located({"kwargs": assignment}, Place("--env-kwarg")).over(entry)
    recipe = learn_recipe()
    method = nest("reward.learner", learner, Place("--learner")).over(recipe.pop("methods").section(learner))
    chosen = {
        "name": "learn",
        "seeds": list(seeds),
        "envs": Located({env: entry}, Place("--env")),
        "methods": Located({learner: method}, Place("learn")),
    }
    suite = structure(recipe.over(Located(chosen)), RECIPE, assignments)
    if place := suite.overrides.section("reward").places.get("learner"):
        raise InputError(f"{place}: choose the learner with --learner.")
    if flags["feedback.answers"] is not None and not (
        flags["feedback.judge"] or suite.overrides.section("feedback").get("judge")
    ):
        raise InputError("--answers needs a --judge: simulated, person or MODULE:FUNCTION.")
    return suite


def written_suite(suite: Suite, out: Path, plugins: Sequence[Path], made: Sequence[Path]) -> bytes:
    """For a file in `out`, where the files that were `made` from arrays go too."""

    def name(path: Path) -> str:
        return path.name if path in made else os.path.relpath(path, out.resolve())

    return as_yaml(flatten(suite), _HEADING, [os.path.relpath(path, out) for path in plugins], name)
