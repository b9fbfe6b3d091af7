"""Stepping the copies of a slow environment in several processes, with the results that one process gives.

Gymnasium's AsyncVectorEnv takes a process for each copy, where this takes one for each core. With 32 copies it steps
more slowly, and needs many times the memory and the time to start.
"""

import multiprocessing
import os
import random
import signal
import statistics
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import fields
from multiprocessing.connection import wait
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.random import mtrand

from drasrl_bench.base import JobError, TransientError, describe_with_line
from drasrl_bench.base.seeds import global_state, global_state_kept
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec, Outcome, Simulator
from drasrl_bench.envs.spaces import Spaces

SLOW_SECONDS = 3e-4
"""Below this a step gains less than passing it to another process costs."""
MEASURED_STEPS = 12


class StepProfile(NamedTuple):
    slow: bool
    uses_global_rng: bool


def profile_steps(one_copy: Callable[[], Simulator], spaces: Spaces) -> StepProfile:
    seconds = []
    with global_state_kept() as before:
        with closing(one_copy()) as simulator:
            for action in spaces.random_actions(MEASURED_STEPS, np.random.default_rng(0)):
                began = time.perf_counter()
                simulator._step(action[None])
                seconds.append(time.perf_counter() - began)
        after = global_state()
    same = before["python"] == after["python"] and all(map(np.array_equal, before["numpy"], after["numpy"]))
    return StepProfile(statistics.median(seconds) > SLOW_SECONDS, not same)


class OwnGenerators(gym.Wrapper):
    """For an environment that draws from `random` or `np.random`: each copy gets those to itself."""

    def __init__(self, make: Callable[[], gym.Env], seed: int) -> None:
        self._python, self._numpy = random.Random(seed).getstate(), np.random.MT19937(seed)
        with self._swapped():
            super().__init__(make())

    @contextmanager
    def _swapped(self) -> Iterator[None]:
        python, numpy = random.getstate(), mtrand.get_bit_generator()
        random.setstate(self._python)
        mtrand.set_bit_generator(self._numpy)
        try:
            yield
        finally:
            self._python = random.getstate()
            random.setstate(python)
            mtrand.set_bit_generator(numpy)

    def reset(self, **arguments: Any) -> Any:
        with self._swapped():
            return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        with self._swapped():
            return self.env.step(action)


def die_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        wait([parent.sentinel])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=watch, daemon=True).start()


def _serve(pipe: Any, spec: EnvSpec) -> None:
    """Each command begins a simulator, steps it or closes it, and is answered."""
    die_with_parent()
    sys.dont_write_bytecode = True
    simulator: Any = None
    with suppress(EOFError):
        while True:
            command, content = pipe.recv()
            try:
                if command == "begin":
                    simulator = open_environment(spec).copies(*content)  # type: ignore[attr-defined]
                    pipe.send(simulator.observations)
                elif command == "step":
                    actions, simulator.keeps_info = content
                    pipe.send(simulator._step(actions))
                else:
                    pipe.send(simulator.close())
            except Exception as error:
                pipe.send(error if isinstance(error, JobError) else JobError(describe_with_line(error)))


class Worker:
    def __init__(self, spec: EnvSpec) -> None:
        context, self._name = multiprocessing.get_context("spawn"), spec.id
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, spec), daemon=True)
        self._process.start()
        theirs.close()
        weakref.finalize(self, self._process.kill)
        self.busy = False

    def send(self, command: str, *content: Any) -> None:
        self.busy = True
        with suppress(OSError):  # its death shows in the answer
            self._pipe.send((command, content))

    def receive(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            self._process.join()
            raise TransientError(
                f"The environment {self._name} ended its process, with status {self._process.exitcode}."
            ) from error
        if isinstance(answer, JobError):
            raise answer
        self.busy = False
        return answer


class ParallelSimulator(Simulator):
    """This process steps the first share of the copies, and a worker each of the others."""

    def __init__(
        self, spec: EnvSpec, copies: Callable[..., Simulator], shares: list[list[int]], idle: list[Worker], *more: Any
    ) -> None:
        """`shares` holds their seeds. Workers take a second to start, so they come from `idle` and go back there."""
        self._idle, self._workers = idle, [idle.pop() if idle else Worker(spec) for _ in shares[1:]]
        for worker, seeds in zip(self._workers, shares[1:], strict=True):
            worker.send("begin", seeds, *more)
        self._own = copies(shares[0], *more)
        self.observations = np.concatenate([self._own.observations, *(worker.receive() for worker in self._workers)])

    def _step(self, actions: np.ndarray) -> Outcome:
        ours, *theirs = np.array_split(actions, 1 + len(self._workers))
        for worker, part in zip(self._workers, theirs, strict=True):
            worker.send("step", part, self.keeps_info)
        self._own.keeps_info = self.keeps_info
        outcomes = [self._own._step(ours), *(worker.receive() for worker in self._workers)]
        joined: dict[str, Any] = {}
        for field in fields(Outcome):
            parts = [getattr(outcome, field.name) for outcome in outcomes]
            if parts[0] is not None:
                joined[field.name] = sum(parts, []) if field.name == "info" else np.concatenate(parts)  # noqa: RUF017
        for name in ("observations", "next_observations"):
            joined[name] = joined[name].astype(self.observations.dtype, copy=False)
        self.observations = joined["observations"]
        return Outcome(**joined)

    def close(self) -> None:
        self._own.close()
        for worker in self._workers:
            if not worker.busy:
                worker.send("close")
                worker.receive()
                self._idle.append(worker)
        self._workers = []
