"""Running a plan on this machine: each artifact once, as soon as its inputs exist, in a pool of processes."""

import heapq
import itertools
import multiprocessing
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from types import ModuleType
from typing import Any

from drasrl_bench.base.transactions import recover
from drasrl_bench.pipeline.node import Node
from drasrl_bench.runner.devices import usable_cores
from drasrl_bench.runner.executor import Command
from drasrl_bench.runner.job import Job
from drasrl_bench.runner.plan import Plan
from drasrl_bench.runner.progress import Display
from drasrl_bench.runner.store import Store
from drasrl_bench.runner.worker import Work, serve


def _rivals(work: Work, works: Sequence[Work | None]) -> int:
    """Those that want a core for much of the time that `work` takes, itself among them."""
    steps = [one.steps if isinstance(one, Node) else 0 for one in (work, *works)]
    return sum(10 * other >= steps[0] for other in steps[1:])


@contextmanager
def without_main() -> Iterator[None]:
    """A spawned process would run the user's script again, unless that has an `if __name__ == "__main__"`."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@dataclass
class _Worker:
    process: Any
    pipe: Any
    work: Work | None = None


class Scheduler:
    def __init__(self, plan: Plan, command: Command, jobs: int, display: Display) -> None:
        self._plan, self._command, self._display, self._store = plan, command, display, Store(command.cache)
        self._workers: list[_Worker | None] = [None] * jobs
        self._ready: list[tuple[tuple[int, ...], int, Work]] = []
        self._tickets = itertools.count()
        self._waiting: dict[Work, set[Node]] = {}
        self._dependants: dict[Node, list[Work]] = defaultdict(list)
        self._priority: dict[Work, tuple[int, ...]] = {}
        self.failures: dict[Job, str] = {}

        missing, ranks = set(plan.missing), dict[tuple[str, int], int]()
        for job in plan.pending:
            self._priority[job], rank = (-1,), ranks.setdefault((job.env, job.seed), len(ranks))
            for node in job.nodes.values():
                # Short stages first: they finish jobs, or let long ones start.
                self._priority.setdefault(node, (rank, node.steps > 0))
        works: list[Node | Job] = [*plan.missing, *plan.pending]
        for work in works:
            self._waiting[work] = missing.intersection((work.nodes if isinstance(work, Job) else work.inputs).values())
            for node in self._waiting[work]:
                self._dependants[node].append(work)
            if not self._waiting[work]:
                self._push(work, self._priority[work])

    def _push(self, work: Work, priority: tuple[int, ...]) -> None:
        heapq.heappush(self._ready, (priority, next(self._tickets), work))

    def _busy(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker and worker.work is not None]

    def _log(self, work: Work) -> Path:
        return self._store.log("result" if isinstance(work, Job) else work.stage, work.key)

    def _dispatch(self) -> None:
        # Cores that no other job wants step this one's simulators, which changes no result.
        works = [*(worker.work for worker in self._busy()), *(entry[2] for entry in self._ready[: 4 * usable_cores()])]
        for index, worker in enumerate(self._workers):
            if not self._ready or (worker and worker.work is not None):
                continue
            if worker is None or not worker.process.is_alive():
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                worker = self._workers[index] = _Worker(
                    context.Process(target=serve, args=(theirs, self._command, index)), ours
                )
                with without_main():
                    worker.process.start()
                theirs.close()
            worker.work = work = heapq.heappop(self._ready)[2]
            if not isinstance(work, Job):
                self._display.start(work.title)
            threads = max(1, usable_cores() // min(len(self._workers), _rivals(work, works) or 1))
            with suppress(OSError):  # a dead worker is noticed when its pipe is read
                worker.pipe.send((work, self._log(work), threads))

    def _receive(self, worker: _Worker) -> None:
        work = worker.work
        assert work is not None
        try:
            kind, content = worker.pipe.recv()
        except (EOFError, OSError):
            worker.process.join()
            kind, content = "failed", _death(worker.process.exitcode)
        if kind == "progress":
            self._display.progress(work.title, *content)
        elif kind == "note":
            self._display.say(f"{work.title}: {content}")
        else:
            worker.work = None
            self._display.stop(work.title, succeeded=kind == "done" and isinstance(work, Node))
            if kind == "done":
                self._succeed(work)
            else:
                self._display.say(f"{work.title}: failed: {content}\n  Its log is {self._log(work)}")
                self._fail(work, content)
                # What failed may have left the process broken, as a CUDA error does. The next work gets a new one.
                worker.process.kill()
                worker.process.join()

    def _succeed(self, work: Work) -> None:
        with suppress(OSError):
            if not self._log(work).stat().st_size:
                self._log(work).unlink()
        if isinstance(work, Job):
            self._display.job_done()
        else:
            for dependant in self._dependants[work]:
                self._waiting[dependant].discard(work)
                if not self._waiting[dependant]:
                    self._push(dependant, self._priority[dependant])

    def _fail(self, work: Work, reason: str) -> None:
        for job in self._dependants[work] if isinstance(work, Node) else [work]:
            if isinstance(job, Job):
                self.failures.setdefault(job, reason)
        # Work that only failed jobs wanted is dropped.
        wanted = {node for job in self._plan.pending if job not in self.failures for node in job.nodes.values()}
        self._ready = [entry for entry in self._ready if not isinstance(entry[2], Node) or entry[2] in wanted]
        heapq.heapify(self._ready)
        for node in self._plan.missing:
            if node not in wanted:
                self._waiting[node].add(node)

    def run(self) -> None:
        try:
            self._dispatch()
            while busy := self._busy():
                answered = wait([worker.pipe for worker in busy])
                for worker in busy:
                    if worker.pipe in answered:
                        self._receive(worker)
                self._dispatch()
        finally:
            for worker in filter(None, self._workers):
                worker.process.kill()
                worker.process.join()
            recover(self._command.out)  # one may have been killed among a job's files


def _death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"Its worker process died with exit status {exit_code}."
    hint = " The system does that when memory runs out: try fewer --jobs." if exit_code == -9 else ""
    return f"Its worker process died of the signal {signal.Signals(-exit_code).name}.{hint}"
