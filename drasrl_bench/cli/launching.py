"""What `run`, `learn` and `demos export` share: checking a plan, showing it, and carrying it out."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from drasrl_bench.cli.output import count, say
from drasrl_bench.errors import InputError, require
from drasrl_bench.files import make_folder
from drasrl_bench.names import printable
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.running.devices import check_device, default_jobs
from drasrl_bench.running.execution import Command
from drasrl_bench.running.inventory import in_use
from drasrl_bench.running.local import Scheduler
from drasrl_bench.running.plan import Job, Plan, make_plan
from drasrl_bench.running.progress import Display
from drasrl_bench.running.store import Store
from drasrl_bench.suite.jobs import Cell
from drasrl_bench.suite.schema import Slurm

SHOWN = 10


@dataclass(frozen=True)
class Launch:
    out: Path
    cache: Path | None = None
    jobs: int | None = None
    device: str = "auto"
    until: str | None = None
    force: bool = False
    slurm: Slurm | None = None

    @property
    def store(self) -> Store:
        return Store(self.cache or self.out / ".cache")

    def plan(self, cells: Sequence[Cell], registry: Registry) -> Plan:
        if self.out.is_file():
            raise InputError(f"--out {self.out}: this is a file, and must be a folder.")
        check_device(self.device, here=self.slurm is None)
        if any(cell.settings["compute"]["tensorboard"] for cell in cells):
            require("tensorboard", "tensorboard")
        plan = make_plan(cells, registry, self.store, self.out, self.until)
        for note in [*registry.problems, *dict.fromkeys(plan.notes)]:
            say(note)
        return plan

    def preview(self, plan: Plan) -> None:
        missing, pending = set(plan.missing), set(plan.pending)
        lines = []
        for job in plan.jobs:
            stages = [f"{stage} ({'run' if node in missing else 'cached'})" for stage, node in job.nodes.items()]
            lines.append(f"{printable(job.title)}: {', '.join(stages) if job in pending else 'done'}")
        print("\n".join([*lines, _size(plan)]))
        if plan.conflicts and not self.force:
            say(_conflicts(plan))

    def check(self, plan: Plan) -> None:
        if plan.conflicts and not self.force:
            raise InputError(_conflicts(plan))
        if plan.pending:
            make_folder(self.out)
            make_folder(self.store.root)

    def carry_out(self, plan: Plan, registry: Registry) -> dict[Job, str]:
        """The jobs that failed, each with its reason."""
        self.check(plan)
        say(_size(plan))
        if not plan.pending:
            return {}
        command = Command(self.out.resolve(), self.store.root.resolve(), registry.files, self.device, time.time())
        try:
            with in_use(command.cache, command.out), Display(len(plan.pending)) as display:
                if self.slurm:
                    from drasrl_bench.running.slurm import run_on_slurm

                    failures = run_on_slurm(plan, command, self.slurm, display)
                else:
                    nodes = [job.nodes["demos"] for job in plan.pending]
                    threads = max(node.settings["compute"]["threads"] for node in nodes)
                    jobs = self.jobs or default_jobs(self.device, any(node.frames for node in nodes), threads)
                    scheduler = Scheduler(plan, command, jobs, display)
                    scheduler.run()
                    failures = scheduler.failures
        except KeyboardInterrupt:
            then = "waits for the Slurm tasks, which go on" if self.slurm else "goes on from the last checkpoints"
            say(f"Stopped. The same command {then}.")
            raise typer.Exit(130) from None
        if failures:
            lines = [f"  {job.title}: {reason}" for job, reason in failures.items()]
            say("\n".join([f"{len(failures):,} of {count(len(plan.pending), 'job')} failed:", *_some(lines)]))
        return failures


def _some(lines: list[str]) -> list[str]:
    return lines[:SHOWN] + ([f"  and {len(lines) - SHOWN:,} more"] if len(lines) > SHOWN else [])


def _size(plan: Plan) -> str:
    if not plan.pending:
        return f"{count(len(plan.jobs), 'job')}, all done already."
    done = len(plan.jobs) - len(plan.pending)
    return (
        f"{count(len(plan.jobs), 'job')}, {done:,} done already: {count(len(plan.missing), 'stage')} to run, with up to"
        f" {plan.steps:,} steps of RL."
    )


def _conflicts(plan: Plan) -> str:
    lines = _some([f"  {conflict}" for conflict in plan.conflicts])
    return "\n".join(
        [
            f"{count(len(plan.conflicts), 'result')} made with other settings would be replaced:",
            *lines,
            "Give another --out, or --force to replace.",
        ]
    )
