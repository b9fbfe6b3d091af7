"""`learn`: from a user's demonstrations to a policy, as Python calls it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from drasrl_bench import arguments
from drasrl_bench.arguments import Location, Several
from drasrl_bench.discovery.registry import Registry
from drasrl_bench.errors import InputError, JobsFailed
from drasrl_bench.learning.folder import Folder
from drasrl_bench.learning.recipe import as_a_file, suite_for, written_suite
from drasrl_bench.locking import locked
from drasrl_bench.reporting.summary import Summary
from drasrl_bench.reporting.verdict import Verdict
from drasrl_bench.running.launching import Launch, failure_report
from drasrl_bench.saved import Actor, Reward, load_policy, load_reward
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.located import Assignments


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


def learn(
    *,
    env: str,
    demos: Location | Mapping[str, Any],
    out: Location,
    learner: str = "drasrl",
    scores: Location | None = None,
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
    with as_a_file(demos) as (file, arrays):
        seeds = folder.seeds_with(arguments.seeds(seed))
        flags = {"demos.scores": scores and os.fspath(scores), "feedback.judge": judge, "feedback.answers": answers}
        suite = suite_for(env, env_kwarg or (), file, map or (), learner, seeds, set or (), flags)
        plan = launch.plan(expand(suite, registry), registry)
        if dry_run:
            launch.preview(plan, registry)
            return None
        folder.require_free(plan, arrays is not None)
        launch.check(plan)

        def busy() -> None:
            raise InputError(f"Another `learn` is at work in {out}. Wait for it, or give another --out.")

        with locked(folder.path / ".learning", busy):
            if failures := launch.carry_out(plan, registry):
                raise JobsFailed(failure_report(plan, failures))
            summary = folder.fill(plan, written_suite(suite, folder.path, plugins, arrays is not None), arrays)
    return Learned(folder.path, summary, plugins)
