"""A worker process: it takes one piece of work at a time from the scheduler, and tells it how that goes."""

import gc
import os
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import torch

from drasrl_bench.envs.parallel import die_with_parent
from drasrl_bench.pipeline.node import Node
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.failures import explain
from drasrl_bench.runner.job import Job, Work
from drasrl_bench.runner.result_files import finish
from drasrl_bench.training.stage_run import Observer


class _PipeObserver(Observer):
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def progress(self, done: int, total: int, unit: str, values: dict[str, float]) -> None:
        self._pipe.send(("progress", (done, total, unit, values)))

    def note(self, text: str) -> None:
        self._pipe.send(("note", text))


def perform(work: Work, executor: Executor) -> None:
    if isinstance(work, Job):
        finish(work, executor)
    else:
        executor.ensure(work)


def _write_output_to(log: Path) -> None:
    """At the level of file descriptors, so that what a simulator's C code prints is caught too."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())


def serve(pipe: Connection, command: Command, index: int) -> None:
    die_with_parent()
    sys.dont_write_bytecode = True  # cached bytecode of a user's module can miss an edit made within the same second
    executor = Executor(command, _PipeObserver(pipe), index)
    while True:
        try:
            work, log, executor.simulator_threads = pipe.recv()
        except EOFError:
            return
        try:
            _write_output_to(log)
            perform(work, executor)
            outcome = ("done", "")
        except (Exception, SystemExit) as error:
            outcome = ("failed", explain(error))
            with suppress(OSError):
                traceback.print_exc()
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        if isinstance(work, Node) and outcome[0] == "done":
            gc.collect()
            torch.cuda.empty_cache()
        pipe.send(outcome)
