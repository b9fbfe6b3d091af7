"""The order of a plan's work on this machine: each artifact once, as soon as its inputs exist."""

import bisect
import time
from graphlib import TopologicalSorter

from drasrl_bench.base import duration
from drasrl_bench.pipeline.node import Node
from drasrl_bench.runner.job import Job, Work
from drasrl_bench.runner.plan import Plan
from drasrl_bench.runner.progress import Display, Progress


class Schedule:
    def __init__(self, plan: Plan, display: Display) -> None:
        self.ready: list[Work] = []
        """What can start now, the most urgent first."""
        self.failures: dict[Job, str] = {}
        self._jobs, self._display = plan.pending, display
        self._priority: dict[Work, tuple[int, ...]] = {}
        """Of all work that is still wanted."""
        self._graph = TopologicalSorter[Work]()
        missing, ranks = set(plan.missing), dict[tuple[str, int], int]()
        for node in plan.missing:
            self._graph.add(node, *missing.intersection(node.inputs.values()))
        for job in plan.pending:
            self._graph.add(job, *missing.intersection(job.nodes.values()))
            self._priority[job], rank = (-1,), ranks.setdefault((job.env, job.seed), len(ranks))
            for node in job.nodes.values():
                # Short stages first: they finish jobs, or let long ones start.
                self._priority.setdefault(node, (rank, node.steps > 0))
        self._graph.prepare()
        self._release()

    def _release(self) -> None:
        for work in self._graph.get_ready():
            if work in self._priority:
                bisect.insort(self.ready, work, key=self._priority.__getitem__)

    def start(self) -> tuple[Work, Progress]:
        work = self.ready.pop(0)
        self._display.running.append(progress := Progress(work.title, self._display.live))
        if isinstance(work, Node) and not self._display.live:
            progress.note("started")
        return work, progress

    def succeed(self, work: Work, progress: Progress) -> None:
        self._display.running.remove(progress)
        if isinstance(work, Node):
            progress.note(f"done in {duration(time.monotonic() - progress.began)}")
        else:
            self._display.done += 1
        self._graph.done(work)
        self._release()

    def fail(self, work: Work, progress: Progress, reason: str, hint: str = "") -> None:
        """The jobs that need this work fail, and work that only they wanted is dropped."""
        self._display.running.remove(progress)
        progress.note(f"failed: {reason}{hint}")
        for job in self._jobs:
            if work is job or work in job.nodes.values():
                self.failures.setdefault(job, reason)
        wanted = {one for job in self._jobs if job not in self.failures for one in (job, *job.nodes.values())}
        self._priority = {one: priority for one, priority in self._priority.items() if one in wanted}
        self.ready = [one for one in self.ready if one in wanted]
