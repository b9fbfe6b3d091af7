"""`learn`: from a user's demonstrations to a policy, as Python calls it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from drasrl_bench.base import InputError, Location, make_folder, say
from drasrl_bench.commands import arguments
from drasrl_bench.commands.arguments import Several
from drasrl_bench.commands.learn.folder import OutputFolder
from drasrl_bench.commands.learn.offline import SECTIONS, offline_job
from drasrl_bench.commands.learn.recipe import as_files, suite_for, written_suite
from drasrl_bench.models.saved import Actor, Reward, load_policy, load_reward
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.summary import Summary
from drasrl_bench.results.verdict import Verdict
from drasrl_bench.runner.devices import check_device
from drasrl_bench.runner.runner import Runner, jobs_failed
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.flags import environment_from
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
        """The one to use: the trained policy, or the clone if that did better."""
        return load_policy(self.folder, self.plugins)

    @cached_property
    def clone(self) -> Actor:
        return load_policy(self.folder / "clone.safetensors")

    @cached_property
    def reward(self) -> Reward:
        return load_reward(self.folder, self.plugins)


def learn(
    *,
    env: str | None = None,
    demos: Location | Mapping[str, Any],
    out: Location,
    learner: str | None = None,
    until: Literal["reward"] | None = None,
    exclude: Location | None = None,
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
    Without `env`, or with `until`, it learns a clone and a reward from the demonstrations alone.
    """
    if until not in (None, "reward"):
        raise InputError(f"--until {until}: `learn` can stop only after the reward.")
    folder, plugins = OutputFolder(Path(out), force), arguments.paths(plugin)
    runner = Runner(Registry(plugins), folder.path, jobs=jobs, device=device, force=force, debug=debug)
    with as_files(demos, scores) as (file, scores_file, made):
        inputs = {path.name: path.read_bytes() for path in made}
        left_out = None if exclude is None else os.fspath(exclude)
        if env is None or until:
            first, *others = arguments.seeds(seed) or [0]
            if flag := "--judge" if judge or answers else "more than one --seed" if others else None:
                raise InputError(f"{flag} needs RL, and so an --env and no --until.")
            check_device(device)
            environment = environment_from(env, env_kwarg or (), set or (), SECTIONS)[0]
            job = offline_job(
                environment, file, map or (), set or (), scores_file, left_out, learner, first, runner.registry
            )
            folder.require_free_for(job.recipe, [first], {})
            if dry_run:
                say("The demonstrations and the settings are in order. A clone and a reward are to be trained.")
                return None
            make_folder(folder.path)
            with folder.locked():
                summary, models = job.run(device)
                folder.publish(summary, models)
            return Learned(folder.path, summary, plugins)
        seeds = folder.seeds_with(arguments.seeds(seed))
        flags = {
            "demos.scores": scores_file,
            "demos.exclude": left_out,
            "feedback.judge": judge,
            "feedback.answers": answers,
        }
        suite = suite_for(env, env_kwarg or (), file, map or (), learner or "drasrl", seeds, set or (), flags)
        plan = runner.plan(expand(suite, runner.registry))
        if dry_run:
            runner.preview(plan)
            return None
        folder.require_free(plan, inputs)
        runner.check(plan)
        with folder.locked():
            if failures := runner.run(plan):
                raise jobs_failed(plan, failures)
            summary = folder.fill(plan, written_suite(suite, folder.path, plugins, made), inputs)
    return Learned(folder.path, summary, plugins)
