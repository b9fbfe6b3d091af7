"""Running a plan in this process, one stage at a time, where a debugger, `print` and a profiler reach it."""

import traceback
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from drasrl_bench.base.seeds import global_state_kept
from drasrl_bench.pipeline.node import Node
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.failures import explain
from drasrl_bench.runner.job import Job
from drasrl_bench.runner.plan import Plan
from drasrl_bench.runner.progress import Display, DisplayObserver
from drasrl_bench.runner.result_files import finish


@contextmanager
def _as_it_was() -> Iterator[None]:
    """Stages seed the global generators and set torch's threads, which here are the caller's too."""
    threads = torch.get_num_threads()
    try:
        with global_state_kept(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)


def run_in_process(plan: Plan, command: Command, display: Display) -> dict[Job, str]:
    """The jobs that failed, each with its reason."""
    executor = Executor(command, observer := DisplayObserver(display, ""))
    missing, broken, failures = set(plan.missing), dict[Node | Job, str](), dict[Job, str]()

    def attempt(work: Node | Job) -> None:
        observer.title = work.title
        try:
            if isinstance(work, Job):
                finish(work, executor)
            else:
                display.start(work.title)
                executor.ensure(work)
        except BdbQuit:
            raise KeyboardInterrupt from None
        except Exception as error:
            if command.debug:
                traceback.print_exc()
            broken[work] = explain(error)
            display.say(f"{work.title}: failed: {broken[work]}")
        display.stop(work.title, succeeded=work not in broken)

    with _as_it_was():
        for job in plan.pending:
            works: list[Node | Job] = [*job.nodes.values(), job]
            for work in works:
                if work is job or work in missing:
                    missing -= {work}
                    attempt(work)
                if work in broken:
                    failures[job] = broken[work]
                    break
    return failures
