"""`run`: a suite's jobs, as Python calls it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from drasrl_bench.base import InputError, Location, say
from drasrl_bench.commands import arguments
from drasrl_bench.commands.arguments import Several, several
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.files import read_result
from drasrl_bench.results.frame import as_frame
from drasrl_bench.results.groups import group
from drasrl_bench.results.verdict import below_their_clones
from drasrl_bench.runner.as_run import keep_suite
from drasrl_bench.runner.runner import Runner, jobs_failed
from drasrl_bench.runner.status import late_inputs_of
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.loading import load_suite
from drasrl_bench.suite.located import Assignments, Located, Place
from drasrl_bench.suite.slurm_settings import SlurmSettings
from drasrl_bench.suite.validation import validate

if TYPE_CHECKING:
    from pandas import DataFrame


def _cluster(executor: str, usual: SlurmSettings, jobs: int | None, **flags: Any) -> SlurmSettings | None:
    if executor not in ("local", "slurm"):
        raise InputError(f"--executor {executor}: write local or slurm.")
    cluster = Located(usual.model_dump() | ({"max_running": jobs} if jobs else {}))
    for key, value in flags.items():
        if value is not None:
            cluster.put(key, value, Place(f"--{key.replace('_', '-')}"))
            if executor != "slurm":
                raise InputError(f"{cluster.places[key]} is for --executor slurm.")
    return validate(SlurmSettings, cluster, "slurm") if executor == "slurm" else None


def run(
    suite: Location,
    *,
    out: Location = "results",
    cache: Location | None = None,
    jobs: int | None = None,
    device: str = "auto",
    env: Several[str] = None,
    method: Several[str] = None,
    seed: Several[int | str] = None,
    set: Assignments | None = None,
    plugin: Several[Location] = None,
    until: str | None = None,
    dry_run: bool = False,
    list: bool = False,
    force: bool = False,
    debug: bool = False,
    executor: Literal["local", "slurm"] = "local",
    partition: str | None = None,
    account: str | None = None,
    gpus: int | None = None,
    minutes: int | None = None,
    memory_gb: float | None = None,
    setup: Several[str] = None,
) -> "DataFrame":
    """Run a suite's jobs, and give their results as `load_results` does. The keywords are the flags of `run`.

    Bad input raises ValueError before any work. If a job fails, the others still run, and JobsFailed is raised.
    """
    loaded, seeds = load_suite(str(suite), set or ()), arguments.seeds(seed)
    flags = {"partition": partition, "account": account, "gpus": gpus, "minutes": minutes, "memory_gb": memory_gb}
    slurm = _cluster(executor, loaded.slurm, jobs, setup=several(setup) or None, **flags)
    registry = Registry([*loaded.plugins, *arguments.paths(plugin)])
    runner = Runner(registry, Path(out), Path(cache) if cache else None, jobs, device, until, force, debug, slurm)
    plan = runner.plan(expand(loaded, registry, several(env), several(method), seeds))
    if dry_run or list:
        runner.preview(plan, list)
        return as_frame({})
    runner.check(plan)
    left_out = keep_suite(loaded, plan, registry, runner.out) if any(job.path for job in plan.pending) else []
    failures = runner.run(plan)
    read = {job.path: read_result(job.path) for job in plan.jobs if job.path and job not in failures}
    if late := {name for job in plan.pending if job.path in read for name in late_inputs_of(read[job.path]).files}:
        left_out = keep_suite(loaded, plan, registry, runner.out, late)
    for file in dict.fromkeys(left_out):
        say(f"{file} is not copied beside the results, so a rerun elsewhere needs it too.")
    for line in below_their_clones(group(read.values())):
        say(line)
    results = as_frame(read)
    if failures:
        error = jobs_failed(plan, failures)
        error.results = results
        raise error
    return results
