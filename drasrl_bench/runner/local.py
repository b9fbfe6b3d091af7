"""Carrying out a schedule on this machine: in a pool of processes, or in this one."""

import multiprocessing
import signal
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from types import ModuleType

from drasrl_bench.base.transactions import recover
from drasrl_bench.pipeline.node import Node
from drasrl_bench.runner.devices import callers_state_kept, usable_cores
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.failures import explain
from drasrl_bench.runner.job import Work
from drasrl_bench.runner.schedule import Schedule
from drasrl_bench.runner.store import Store
from drasrl_bench.runner.worker import perform, serve
from drasrl_bench.training.stage_run import Observer


def run_in_process(schedule: Schedule, command: Command) -> None:
    """One stage at a time, where a debugger, `print` and a profiler reach it."""
    executor = Executor(command, Observer())
    with callers_state_kept():
        while schedule.ready:
            work, progress = schedule.start()
            executor.observer = progress
            try:
                perform(work, executor)
            except BdbQuit:
                raise KeyboardInterrupt from None
            except Exception as error:
                if command.debug:
                    traceback.print_exc()
                schedule.fail(work, progress, explain(error))
            else:
                schedule.succeed(work, progress)


def _rivals(work: Work, works: Sequence[Work]) -> int:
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


class _Worker:
    """Our end of a worker process."""

    def __init__(self, schedule: Schedule, command: Command, index: int) -> None:
        self._schedule, self._store, self.busy = schedule, Store(command.cache), False
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, command, index))
        with without_main(), theirs:
            self.process.start()

    def start(self, works: Sequence[Work], jobs: int) -> None:
        """The next work. Cores that none of `works` wants step its simulators, which changes no result."""
        self.work, self._progress = self._schedule.start()
        self.busy = True
        self._log = self._store.log(self.work.stage if isinstance(self.work, Node) else "result", self.work.key)
        threads = max(1, usable_cores() // min(jobs, _rivals(self.work, works) or 1))
        with suppress(OSError):  # a dead worker is noticed when its pipe is read
            self.pipe.send((self.work, self._log, threads))

    def receive(self) -> None:
        try:
            kind, content = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            kind, content = "failed", _death(self.process.exitcode or 0)
        self.busy = kind in ("progress", "note")
        if kind == "progress":
            self._progress.progress(*content)
        elif kind == "note":
            self._progress.note(content)
        elif kind == "done":
            with suppress(OSError):
                if not self._log.stat().st_size:
                    self._log.unlink()
            self._schedule.succeed(self.work, self._progress)
        else:
            self._schedule.fail(self.work, self._progress, content, f"\n  Its log is {self._log}")
            self.kill()  # what failed may have left the process broken, as a CUDA error does

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def run_in_workers(schedule: Schedule, command: Command, jobs: int) -> None:
    workers: dict[int, _Worker] = {}
    try:
        while schedule.ready or any(worker.busy for worker in workers.values()):
            running = [worker.work for worker in workers.values() if worker.busy]
            works = running + schedule.ready[: 4 * usable_cores()]
            for index in range(jobs):
                if schedule.ready and not (index in workers and workers[index].busy):
                    if index not in workers or not workers[index].process.is_alive():
                        workers[index] = _Worker(schedule, command, index)
                    workers[index].start(works, jobs)
            answered = wait([worker.pipe for worker in workers.values() if worker.busy])
            for worker in workers.values():
                if worker.pipe in answered:
                    worker.receive()
    finally:
        for worker in workers.values():
            worker.kill()
        recover(command.out)  # one may have been killed among a job's files


def _death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"Its worker process died with exit status {exit_code}."
    hint = " The system does that when memory runs out: try fewer --jobs." if exit_code == -9 else ""
    return f"Its worker process died of the signal {signal.Signals(-exit_code).name}.{hint}"
