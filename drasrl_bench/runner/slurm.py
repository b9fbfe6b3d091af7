"""Running a plan on a Slurm cluster, through submitit.

Artifacts that several jobs need go first, in an array for each stage. Then each job is one task, which makes the rest.
So no two tasks want the same lock, and none holds a node while it waits.
"""

import math
import os
import shlex
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from drasrl_bench.base import InputError, JobError, counted, digest, require, say, write_text
from drasrl_bench.pipeline.methods import STAGES
from drasrl_bench.pipeline.node import Node
from drasrl_bench.results.files import read_result
from drasrl_bench.runner.devices import check_device, usable_cores
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.failures import explain
from drasrl_bench.runner.job import Job, Work
from drasrl_bench.runner.plan import Plan
from drasrl_bench.runner.progress import Progress
from drasrl_bench.runner.result_files import has_its_result
from drasrl_bench.runner.status import damaged_models
from drasrl_bench.runner.store import Store
from drasrl_bench.runner.submissions import Submissions, queued
from drasrl_bench.runner.worker import perform
from drasrl_bench.suite.slurm_settings import SlurmSettings

LONGEST_POLL_SECONDS = 30


def _name(work: Work) -> str:
    if isinstance(work, Node):
        return f"{work.stage}-{work.key}"
    return f"job-{digest([work.key, str(work.path and work.path.resolve())])[:32]}"


def _needs(work: Work) -> Iterator[Node]:
    for node in (work.nodes if isinstance(work, Job) else work.inputs).values():
        yield node
        yield from _needs(node) if isinstance(work, Node) else ()


@dataclass(frozen=True)
class _Task:
    work: Work
    command: Command
    earlier: list[Node]
    """What other tasks were to make before this one."""

    def __call__(self) -> None:
        submissions, store = Submissions(self.command.cache), Store(self.command.cache)
        try:
            for node in self.earlier:
                if store.manifest(node.stage, node.key) is None:
                    raise JobError(f"{node.title} failed. {submissions.reason(_name(node))}")
            check_device(self.command.device)
            perform(self.work, Executor(self.command, Progress(self.work.title), 0, usable_cores()))
        except Exception as error:
            write_text(submissions.failure(_name(self.work)), explain(error))
            raise

    def checkpoint(self) -> Any:
        """submitit requeues what this returns, at the time limit or on pre-emption. The store holds the state."""
        return require("submitit", "slurm").helpers.DelayedSubmission(self)


@contextmanager
def _outside_any_allocation() -> Iterator[None]:
    """Run within `salloc` or a batch job, `sbatch` would hand that one's memory, cores and tasks on to ours."""
    kept = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")  # these say how to reach the cluster
    names = [name for name in os.environ if name.startswith(("SLURM_", "SLURMD_", "SUBMITIT_")) and name not in kept]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _on_its_device(work: Work, command: Command, slurm: SlurmSettings) -> Command:
    """A task that was given a GPU for its frames fails where that cannot be used, rather than take days on the CPU."""
    env = work.env if isinstance(work, Node) else work.provenance.env
    return replace(command, device="cuda") if slurm.gpus and command.device == "auto" and env.frames else command


def _submit(
    tasks: Sequence[_Task], label: str, after: set[str], submissions: Submissions, slurm: SlurmSettings
) -> dict[str, str]:
    submitit = require("submitit", "slurm")
    # Slurm's warning signal can reach a requeued task as it starts. Until submitit listens, that would kill it.
    python = shlex.join(["sh", "-c", 'trap "" USR2; exec "$0" "$@"', sys.executable])
    executor = submitit.SlurmExecutor(submissions.logs, max_num_timeout=slurm.requeues, python=python)
    wanted = {
        "partition": slurm.partition,
        "account": slurm.account,
        "gres": f"gpu:{slurm.gpus}" if slurm.gpus else None,
        "mem": slurm.memory_gb and f"{math.ceil(slurm.memory_gb * 1024)}M",
        "dependency": "afterany:" + ":".join(sorted(after)) if after else None,
    }
    executor.update_parameters(
        job_name=f"drasrl-{label}",
        time=slurm.minutes,
        signal_delay_s=min(90, slurm.minutes * 10),
        cpus_per_task=slurm.cpus,
        setup=list(slurm.setup),
        array_parallelism=slurm.max_running,
        stderr_to_stdout=True,
        # A cluster may forbid requeueing unless it is asked for, and srun does not inherit the cores from sbatch.
        additional_parameters={"requeue": True},
        srun_args=[f"--cpus-per-task={slurm.cpus}"],
        **{key: value for key, value in wanted.items() if value},
    )
    names = [_name(task.work) for task in tasks]
    for name in names:
        submissions.failure(name).unlink(missing_ok=True)
    try:
        with _outside_any_allocation():
            submitted = executor.submit_array(tasks)
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the {label} tasks: {str(error).strip()}") from error
    for name, job in zip(names, submitted, strict=True):
        submissions.record(name, job.job_id)
    return {name: job.job_id for name, job in zip(names, submitted, strict=True)}


def _finished(job: Job, store: Store) -> bool:
    if job.path is None:
        return all(store.manifest(stage, node.key) for stage, node in job.nodes.items())
    return has_its_result(job) and not damaged_models(job.path, read_result(job.path))


def _submit_all(plan: Plan, command: Command, slurm: SlurmSettings, submissions: Submissions) -> dict[str, str]:
    store, ids = Store(command.cache), submissions.active()
    waiting = [job for job in plan.pending if _name(job) not in ids and not (job.path and _finished(job, store))]
    users = Counter(node for job in plan.pending for node in job.nodes.values())
    wanted = {node for job in waiting for node in job.nodes.values()}
    missing = [node for node in plan.missing if node in wanted and not store.manifest(node.stage, node.key)]
    # A stage that a task already in the queue will make is waited for, not made beside it.
    makers = {node: ids[_name(job)] for job in plan.pending if _name(job) in ids for node in job.nodes.values()}
    makers |= {node: ids[_name(node)] for node in missing if _name(node) in ids}
    makers = {node: makers[node] for node in missing if node in makers}
    batches: dict[str, Sequence[Work]] = {
        stage: [node for node in missing if node.stage == stage and users[node] > 1 and node not in makers]
        for stage in STAGES
    }
    count = 0
    for label, works in (batches | {"jobs": waiting}).items():
        for start in range(0, len(works), slurm.max_array):
            tasks = [
                _Task(
                    replace(work, path=work.path.resolve()) if isinstance(work, Job) and work.path else work,
                    _on_its_device(work, command, slurm),
                    [node for node in _needs(work) if node in makers],
                )
                for work in works[start : start + slurm.max_array]
            ]
            after = {makers[node].partition("_")[0] for task in tasks for node in task.earlier}
            ids |= _submit(tasks, label, after, submissions, slurm)
            makers |= {task.work: ids[_name(task.work)] for task in tasks if isinstance(task.work, Node)}
            count += len(tasks)
    say(
        f"Submitted {count:,} tasks; {len(ids) - count:,} were in the queue already. Their logs are in"
        f" {submissions.logs}."
    )
    return ids


def run_on_slurm(plan: Plan, command: Command, slurm: SlurmSettings) -> dict[Job, str]:
    """Submit what is not in the queue yet, and wait. Returns the jobs that failed, each with its reason."""
    require("submitit", "slurm")
    if not (shutil.which("sbatch") and shutil.which("squeue")):
        raise InputError(
            "--executor slurm: sbatch and squeue are not on the PATH. Run this on the cluster's login node."
        )
    store, submissions = Store(command.cache), Submissions(command.cache)
    command = replace(command, longest_checkpoint_gap=slurm.minutes * 60 / 6)
    on_the_cpu = sum(_on_its_device(job, command, slurm).device in ("auto", "cpu") for job in plan.pending)
    if slurm.gpus and on_the_cpu:
        say(
            f"warning: the CPU will run {counted(on_the_cpu, 'job')}, although each task asks for a GPU: only frames"
            " go to one by default. Give --device cuda to use it, or --gpus 0."
        )
    with store.lock("slurm"):
        ids = _submit_all(plan, command, slurm, submissions)
    awaited = {
        ids[name] for job in plan.pending for name in [_name(job), *map(_name, job.nodes.values())] if name in ids
    }
    began, shown = time.monotonic(), None
    while True:
        try:
            states = Counter(state.lower() for task_id, state in queued().items() if task_id in awaited)
            text = "Slurm: " + ", ".join(f"{number:,} {state}" for state, number in sorted(states.items()))
            if not states:
                break
        except InputError as error:  # a busy controller drops requests, and the tasks go on
            text = f"{error} Trying again."
        if text != shown:
            say(shown := text)
        time.sleep(min(LONGEST_POLL_SECONDS, 1 + (time.monotonic() - began) / 60))
    return {
        job: f"{submissions.reason(_name(job))} Its log is {submissions.logs}/{ids.get(_name(job), '')}_0_log.out"
        for job in plan.pending
        if not _finished(job, store)
    }
