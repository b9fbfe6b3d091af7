"""`learn`: from a user's demonstrations to a policy, as Python calls it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drasrl_bench.base import InputError, JobsFailed, Location
from drasrl_bench.base.locks import locked
from drasrl_bench.commands import arguments
from drasrl_bench.commands.arguments import Several
from drasrl_bench.commands.learn.folder import Folder
from drasrl_bench.commands.learn.recipe import ARRAYS, as_a_file, suite_for, written_suite
from drasrl_bench.episodes.scores import as_scores
from drasrl_bench.models.saved import Actor, Reward, load_policy, load_reward
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.summary import Summary
from drasrl_bench.results.verdict import Verdict
from drasrl_bench.runner.launch import Launch, failure_report
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.located import Assignments, Place

SCORES = "scores.npy"


@dataclass(frozen=True)
class Learned:
    """What `learn` left in `folder`."""

    folder: Path
    summary: Summary
    plugins: Sequence[Path] = ()

    @property
    def verdict(self) -> Verdict:
        """The trained policy against the clone."""
        return self.summary.verdict

    @cached_property
    def policy(self) -> Actor:
        """The one to use: the trained policy, or after the verdict `worse` the clone."""
        return load_policy(self.folder, self.plugins)

    @cached_property
    def clone(self) -> Actor:
        return load_policy(self.folder / "clone.safetensors")

    @cached_property
    def reward(self) -> Reward:
        return load_reward(self.folder, self.plugins)


@contextmanager
def _scores_file(scores: Location | ArrayLike | None) -> Iterator[tuple[str | None, bytes | None]]:
    """`demos.scores` and, if that file was made from a list or an array, its bytes."""
    if scores is None or isinstance(scores, str | os.PathLike):
        yield os.fspath(scores) if scores else None, None
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, SCORES).resolve()
        try:
            np.save(file, as_scores(scores, "scores: "))
            yield str(file), file.read_bytes()
        except InputError as error:
            raise InputError(str(error).replace(str(file), "scores")) from None


def learn(
    *,
    env: str,
    demos: Location | Mapping[str, Any],
    out: Location,
    learner: str = "drasrl",
    scores: Location | ArrayLike | None = None,
    judge: str | None = None,
    answers: int | None = None,
    env_kwarg: Assignments | None = None,
    map: Assignments | None = None,
    seed: Several[int | str] = None,
    set: Assignments | None = None,
    device: str = "auto",
    jobs: int | None = None,
    plugin: Several[Location] = None,
    dry_run: bool = False,
    force: bool = False,
    debug: bool = False,
) -> Learned | None:
    """Learn a reward and a policy from a file of demonstrations, or from arrays by the names that a file would have.

    The keywords are the flags of `learn`. Bad input raises ValueError before any work. A dry run gives None.
    """
    folder, plugins = Folder(Path(out), force), arguments.paths(plugin)
    registry, launch = Registry(plugins), Launch(folder.path, None, jobs, device, None, force, debug)
    with as_a_file(demos) as (file, arrays), _scores_file(scores) as (scores_file, listed):
        inputs = {name: content for name, content in ((ARRAYS, arrays), (SCORES, listed)) if content}
        seeds = folder.seeds_with(arguments.seeds(seed))
        flags = {"demos.scores": scores_file, "feedback.judge": judge, "feedback.answers": answers}
        suite = suite_for(env, env_kwarg or (), file, map or (), learner, seeds, set or (), flags)
        plan = launch.plan(expand(suite, registry), registry)
        if dry_run:
            launch.preview(plan, registry)
            return None
        folder.require_free(plan, inputs)
        launch.check(plan)

        def busy() -> None:
            raise InputError(f"Another `learn` is at work in {out}. Wait for it, or give another --out.")

        with locked(folder.path / ".learning", busy):
            if failures := launch.carry_out(plan, registry):
                raise JobsFailed(failure_report(plan, failures))
            if listed:
                suite.envs[env]["demos"].put("scores", SCORES, Place("scores", folder.path))
            summary = folder.fill(plan, written_suite(suite, folder.path, plugins, arrays is not None), inputs)
    return Learned(folder.path, summary, plugins)
