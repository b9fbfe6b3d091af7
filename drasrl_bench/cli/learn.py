"""`drasrl-bench learn`"""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from drasrl_bench.cli import options
from drasrl_bench.cli.output import say
from drasrl_bench.errors import InputError

if TYPE_CHECKING:
    from drasrl_bench.suite.located import Located

HEADING = (
    "# Written by `drasrl-bench learn`. `drasrl-bench run` takes it, and leaves the models and summary here alone.\n"
)


def _entries(env: str, kwargs: Sequence[str], demos: Path, learner: str, frames: bool) -> "Located":
    from drasrl_bench.files import bundled
    from drasrl_bench.suite.located import Located, Place, nest, read_assignment, read_yaml

    entry = nest("demos.path", str(demos), Place("--demos"))
    for text in kwargs:
        entry = Located({"kwargs": read_assignment("--env-kwarg", text)}).over(entry)
    recipe = read_yaml(bundled("suites") / "recipes" / "learn.yaml")
    tuned, method = recipe.pop("methods"), nest("reward.learner", learner, Place("--learner"))
    method = method if frames else method.over(tuned.section(learner))
    chosen = {"name": "learn", "envs": Located({env: entry}, Place("--env")), "methods": Located({learner: method})}
    return recipe.over(Located(chosen))


def learn(
    env: options.Env,
    demos: Annotated[
        Path,
        Option(metavar="PATH", help="The demonstrations: .npz, HDF5, CSV, a folder of those, or a Minari dataset."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the reward model, the policy and the summary go.")],
    learner: Annotated[str, Option(metavar="NAME", help="The reward learner.")] = "drasrl",
    kwargs: options.EnvKwargs = None,
    seeds: options.Seeds = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    plugins: options.Plugins = None,
    dry_run: options.DryRun = False,
    force: options.Force = False,
) -> None:
    """Learn a reward and a policy from your own demonstrations."""
    from drasrl_bench.cli.launching import Launch
    from drasrl_bench.files import replacing, write_text
    from drasrl_bench.plugins.registry import Registry
    from drasrl_bench.reporting import rendering, summary
    from drasrl_bench.reporting.results import read_result
    from drasrl_bench.suite.jobs import environment_of, expand
    from drasrl_bench.suite.loading import structure
    from drasrl_bench.suite.writing import as_yaml, flatten

    file = out / "suite.yaml"
    registry, launch = Registry(plugins or ()), Launch(out, None, jobs, device, None, force)
    suite = structure(_entries(env, kwargs or (), demos, learner, frames=True), file, assignments or ())
    if "learner" in suite.overrides.section("reward"):
        raise InputError(f"{suite.overrides['reward'].places['learner']}: choose the learner with --learner.")
    if not environment_of(suite, env).spaces.frames:
        suite = structure(_entries(env, kwargs or (), demos, learner, frames=False), file, assignments or ())
    (cell,) = expand(suite, registry, seeds=seeds or ())
    plan = launch.plan([cell], registry)
    if dry_run:
        launch.preview(plan)
        return
    launch.check(plan)
    written = flatten(suite, out) | ({"plugins": [os.path.relpath(path, out) for path in plugins]} if plugins else {})
    written.pop("seeds", None)
    text = HEADING + as_yaml(written)
    if file.exists() and not force:
        # What a failed try left may be replaced, and seeds may be added. A finished run, or another's file, may not.
        found = re.sub(r"seeds: .*\n\Z", "", file.read_text(encoding="utf-8", errors="replace"))
        if found != text and ((out / "summary.json").exists() or not found.startswith(HEADING)):
            raise InputError(
                f"{file} is of another run, or has been edited. Give another --out, or --force to replace what is"
                " there."
            )
    write_text(file, f"{text}seeds: {list(cell.seeds)}\n")
    if launch.carry_out(plan, registry):
        raise typer.Exit(1)

    paths = [job.path for job in plan.jobs if job.path]
    for name in ("reward.safetensors", "policy.safetensors"):
        if not (model := paths[0].with_suffix("") / name).exists():
            raise InputError(f"{model} is gone. Delete {paths[0]} too, and this command will make both again.")
        with replacing(out / name) as temporary:
            shutil.copyfile(model, temporary)
    results = [read_result(path) for path in paths]
    grid = summary.grid(results)
    write_text(out / "summary.md", rendering.markdown(grid))
    write_text(out / "summary.json", summary.as_json(results))
    rendering.print_rich([grid])
    say(
        f"The models{f' of seed {results[0].seed}' if len(results) > 1 else ''} are in {out}:"
        f" drasrl_bench.load_policy({str(out)!r}), and load_reward likewise."
    )
