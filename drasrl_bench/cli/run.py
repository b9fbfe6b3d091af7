"""`drasrl-bench run`"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from drasrl_bench.cli import options

_SLURM = "With --executor slurm: "


def run(
    suite: options.Suite,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("results"),
    cache: options.Cache = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    envs: options.Envs = None,
    methods: options.Methods = None,
    seeds: options.Seeds = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    until: Annotated[str | None, Option(metavar="STAGE", help="Stop after this stage. quality skips RL.")] = None,
    dry_run: options.DryRun = False,
    force: options.Force = False,
    executor: Annotated[Literal["local", "slurm"], Option(help="Where the jobs run.")] = "local",
    partition: Annotated[str | None, Option(help=_SLURM + "the partition.")] = None,
    account: Annotated[str | None, Option(help=_SLURM + "the account.")] = None,
    gpus: Annotated[int | None, Option(help=_SLURM + "GPUs for each task.")] = None,
    minutes: Annotated[int | None, Option(help=_SLURM + "each task's time limit.")] = None,
    memory_gb: Annotated[float | None, Option(help=_SLURM + "memory for each task.")] = None,
    setup: Annotated[list[str] | None, Option(metavar="LINE", help=_SLURM + "a shell line to run first.")] = None,
) -> None:
    """Run a suite's jobs, and print their table."""
    from drasrl_bench.errors import InputError
    from drasrl_bench.suite.loading import load_suite

    loaded = load_suite(suite, assignments or ())

    from drasrl_bench.cli.launching import Launch
    from drasrl_bench.plugins.registry import Registry
    from drasrl_bench.suite.jobs import expand
    from drasrl_bench.suite.located import Located, Place
    from drasrl_bench.suite.validation import validate

    flags = {
        "partition": partition,
        "account": account,
        "gpus": gpus,
        "minutes": minutes,
        "memory_gb": memory_gb,
        "setup": setup,
    }
    cluster = Located(loaded.slurm.model_dump() | ({"max_running": jobs} if jobs else {}))
    for key, value in flags.items():
        if value is not None:
            cluster.put(key, value, Place(f"--{key.replace('_', '-')}"))
            if executor != "slurm":
                raise InputError(f"{cluster.places[key]} is for --executor slurm.")
    slurm = validate(type(loaded.slurm), cluster, "slurm") if executor == "slurm" else None

    registry = Registry([*loaded.plugins, *(plugins or ())])
    launch = Launch(out, cache, jobs, device, until, force, slurm)
    plan = launch.plan(expand(loaded, registry, envs or (), methods or (), seeds or ()), registry)
    if dry_run:
        launch.preview(plan)
        return
    failures = launch.carry_out(plan, registry)
    if written := [job.path for job in plan.jobs if job.path and job not in failures]:
        from drasrl_bench.cli.table import load_groups, print_tables

        print_tables(load_groups(written)[0], metric="pearson" if until == "quality" else None)
    raise typer.Exit(1 if failures else 0)
