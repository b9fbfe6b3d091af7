"""`drasrl-bench run`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from drasrl_bench.base import JobsFailed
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
    list_jobs: Annotated[bool, Option("--list", help="With --dry-run: list each job, and what is cached.")] = False,
    against: Annotated[
        str | None, Option(metavar="METHOD", help="Compare with this method, from this run or the reference results.")
    ] = None,
    force: options.Force = False,
    debug: options.Debug = False,
    executor: Annotated[Literal["local", "slurm"], Option(help="Where the jobs run.")] = "local",
    partition: Annotated[str | None, Option(help=_SLURM + "the partition.")] = None,
    account: Annotated[str | None, Option(help=_SLURM + "the account.")] = None,
    gpus: Annotated[int | None, Option(help=_SLURM + "GPUs for each task.")] = None,
    minutes: Annotated[int | None, Option(help=_SLURM + "each task's time limit.")] = None,
    memory_gb: Annotated[float | None, Option(help=_SLURM + "memory for each task.")] = None,
    setup: Annotated[list[str] | None, Option(metavar="LINE", help=_SLURM + "a shell line to run first.")] = None,
) -> None:
    """Run a suite's jobs, and print their table."""
    import drasrl_bench
    from drasrl_bench.results import printing
    from drasrl_bench.suite.loading import load_suite, require_method

    def show(files: list[str]) -> None:
        if files:
            printing.print_run(printing.load_groups(list(map(Path, files)))[0], against)

    if against:
        require_method(load_suite(suite, assignments or ()), "--against", against)
    try:
        results = drasrl_bench.run(
            suite, out=out, cache=cache, jobs=jobs, device=device, env=envs, method=methods, seed=seeds,
            set=assignments, plugin=plugins, until=until, dry_run=dry_run, list=list_jobs, force=force, debug=debug,
            executor=executor,
            partition=partition, account=account, gpus=gpus, minutes=minutes, memory_gb=memory_gb, setup=setup,
        )  # fmt: skip
    except JobsFailed as error:
        show(list(error.results.file))
        raise
    show(list(results.file))
