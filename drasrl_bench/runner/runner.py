"""What `run`, `learn` and `demos export` share: checking a plan, showing it, and carrying it out."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from drasrl_bench.base import InputError, JobsFailed, counted, make_folder, printable, require, say, some
from drasrl_bench.base.transactions import exclusively, recover
from drasrl_bench.feedback.answers import read_answers
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.rendering import print_rich
from drasrl_bench.runner.devices import check_device, default_jobs, usable_cores
from drasrl_bench.runner.executor import Command
from drasrl_bench.runner.forecast import Forecast, is_long, measure
from drasrl_bench.runner.inventory import in_use
from drasrl_bench.runner.job import Job
from drasrl_bench.runner.local import run_in_process, run_in_workers
from drasrl_bench.runner.plan import Plan, make_plan
from drasrl_bench.runner.progress import Display
from drasrl_bench.runner.schedule import Schedule
from drasrl_bench.runner.slurm import run_on_slurm
from drasrl_bench.runner.store import Store
from drasrl_bench.suite.cells import Cell
from drasrl_bench.suite.slurm_settings import SlurmSettings


@dataclass(frozen=True)
class Runner:
    registry: Registry
    out: Path
    cache: Path | None = None
    jobs: int | None = None
    device: str = "auto"
    until: str | None = None
    force: bool = False
    debug: bool = False
    slurm: SlurmSettings | None = None

    @property
    def store(self) -> Store:
        return Store(self.cache or self.out / ".cache")

    def plan(self, cells: Sequence[Cell]) -> Plan:
        if self.out.is_file():
            raise InputError(f"--out {self.out}: this is a file, and must be a folder.")
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise InputError(f"--jobs {self.jobs}: give a whole number above 0.")
        if self.slurm and self.debug:
            raise InputError("--debug runs jobs in this process, so it cannot go with --executor slurm.")
        for cell in cells if self.slurm else ():
            if cell.setup.environment.source == "process":
                raise InputError(f"{cell.env} is registered in this process alone. For Slurm, name it as module:Id.")
            if cell.setup.section(FeedbackSettings).judge == "person":
                raise InputError("A person cannot reach a page on a cluster's node. Run this job without Slurm.")
        if any(cell.setup.section(FeedbackSettings).judge not in (None, "simulated") for cell in cells):
            read_answers(self.out)
        check_device(self.device, here=self.slurm is None)
        if any(cell.setup.section(Compute).tensorboard for cell in cells):
            require("tensorboard", "tensorboard")
        recover(self.out)
        plan = make_plan(cells, self.store, self.out, self.until, self.force)
        for note in [*self.registry.problems, *dict.fromkeys(plan.notes)]:
            say(note)
        return plan

    def _command(self) -> Command:
        paths = self.out.resolve(), self.store.root.resolve()
        return Command(*paths, self.registry.files, self.device, time.time(), debug=self.debug)

    def _workers(self, plan: Plan) -> int:
        threads = max(job.provenance.settings["compute"]["threads"] for job in plan.pending)
        return self.jobs or default_jobs(self.device, any(job.provenance.env.frames for job in plan.pending), threads)

    def _forecast(self, plan: Plan, timed: bool) -> Forecast:
        lanes = min(self._workers(plan), usable_cores())
        return Forecast(plan, measure(plan.missing, self._command(), lanes) if timed else {}, lanes)

    def preview(self, plan: Plan, each_job: bool = False) -> None:
        missing, pending = set(plan.missing), set(plan.pending)
        for job in plan.jobs if each_job else ():
            stages = [f"{stage} ({'run' if node in missing else 'cached'})" for stage, node in job.nodes.items()]
            print(f"{printable(job.title)}: {', '.join(stages) if job in pending else 'done'}")
        print(_size(plan), flush=True)
        if plan.missing and not each_job:
            print_rich([self._forecast(plan, timed=True).grid()])
        if plan.conflicts and not self.force:
            say(_conflicts(plan))

    def check(self, plan: Plan) -> None:
        if plan.conflicts and not self.force:
            raise InputError(_conflicts(plan))
        if plan.pending:
            make_folder(self.out)
            make_folder(self.store.root)
            with exclusively(self.out):  # its lock marks the folder as ours, should it lie among demonstrations
                pass

    def run(self, plan: Plan) -> dict[Job, str]:
        """The jobs that failed, each with its reason."""
        self.check(plan)
        say(_size(plan))
        if not plan.pending:
            return {}
        command = self._command()
        try:
            forecast = self._forecast(plan, timed=is_long(plan) and not (self.slurm or self.debug))
            if forecast.costs:
                print_rich([forecast.grid()], stderr=True)
            with in_use(command.cache, command.out):
                return self._execute(replace(plan, pending=forecast.order()), command)
        except KeyboardInterrupt:
            then = "waits for the Slurm tasks, which go on" if self.slurm else "goes on from the last checkpoints"
            say(f"Stopped. The same command {then}.")
            raise

    def _execute(self, plan: Plan, command: Command) -> dict[Job, str]:
        if self.slurm:
            return run_on_slurm(plan, command, self.slurm)
        schedule = Schedule(plan, display := Display(len(plan.pending), plain=self.debug))
        with display.shown():
            # No other process could make an environment that was registered in this one.
            if self.debug or any(job.provenance.env.fingerprint.code for job in plan.pending):
                run_in_process(schedule, command)
            else:
                run_in_workers(schedule, command, self._workers(plan))
        return schedule.failures


def jobs_failed(plan: Plan, failures: dict[Job, str]) -> JobsFailed:
    lines = [f"{job.title}: {reason}" for job, reason in failures.items()]
    return JobsFailed(f"{len(failures):,} of {counted(len(plan.pending), 'job')} failed:\n{some(lines)}")


def _size(plan: Plan) -> str:
    if not plan.pending:
        return f"{counted(len(plan.jobs), 'job')}, all done already."
    done = len(plan.jobs) - len(plan.pending)
    return f"{counted(len(plan.jobs), 'job')}, {done:,} done already: {counted(len(plan.missing), 'stage')} to run."


def _conflicts(plan: Plan) -> str:
    return (
        f"{counted(len(plan.conflicts), 'file')} of another run would be replaced:\n{some(plan.conflicts)}\n"
        "Give another --out, or --force to replace."
    )
