"""Making artifacts, in the process that does the work."""

import errno
import json
import re
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from drasrl_bench.envs import open_environment
from drasrl_bench.errors import JobError, describe
from drasrl_bench.files import digest, safe_name, write_text
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.running.devices import choose_device, device_name, prepare_machine
from drasrl_bench.running.store import Store
from drasrl_bench.running.tensorboard import TensorBoardObserver
from drasrl_bench.stages.graph import STAGES
from drasrl_bench.stages.task import Node, Task
from drasrl_bench.training.run import Observer


@dataclass(frozen=True)
class Command:
    """What all the work of one command shares."""

    out: Path
    cache: Path
    plugin_files: tuple[Path, ...]
    device: str
    began: float
    """An artifact made before this time counts as cached."""
    longest_checkpoint_gap: float = float("inf")


class Executor:
    def __init__(self, command: Command, observer: Observer, worker: int = 0, simulator_threads: int = 1) -> None:
        self.command, self.observer, self.store = command, observer, Store(command.cache)
        self.worker, self.simulator_threads = worker, simulator_threads

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.command.plugin_files)

    def ensure(self, node: Node) -> Path:
        """The node's artifact. It is made, with whatever it needs, if it is missing or damaged."""

        def make(folder: Path, scratch: Path) -> dict[str, Any]:
            began, task = time.monotonic(), replace(self.task(node, folder, scratch), inputs=inputs)
            with ExitStack() as stack:
                stack.enter_context(threadpool_limits(node.settings["compute"]["threads"]))
                if node.settings["compute"]["tensorboard"]:
                    names = f"{node.title}-{node.key[:6]}".split(" · ")
                    logs = self.command.out.joinpath("tensorboard", *map(safe_name, names))
                    task.observer = stack.enter_context(TensorBoardObserver(logs, self.observer))
                earlier = _carry_time(task, began)
                summary = STAGES[node.stage].make(task)
            write_text(folder / "summary.json", json.dumps(summary, allow_nan=False))
            seconds = earlier + time.monotonic() - began
            return {
                "title": node.title,
                "seconds": seconds,
                "device": device_name(task.machine.device),
                "warnings": task.warnings,
            }

        def contents() -> dict[str, str]:
            found = {stage: self.store.manifest(stage, upstream.key) for stage, upstream in node.inputs.items()}
            return {stage: digest(manifest.files) for stage, manifest in found.items() if manifest}

        if self.store.intact(node.stage, node.key, contents()):
            return self.store.folder(node.stage, node.key)
        inputs = {stage: self.ensure(upstream) for stage, upstream in node.inputs.items()}
        return self.store.get(node.stage, node.key, make, self.observer.note, contents())

    def task(self, node: Node, folder: Path, scratch: Path) -> Task:
        device = choose_device(self.command.device, node.frames, self.worker)
        machine = prepare_machine(device, node.settings["compute"], self.simulator_threads)
        machine = replace(
            machine, checkpoint_seconds=min(machine.checkpoint_seconds, self.command.longest_checkpoint_gap)
        )
        environment = open_environment(node.env)
        if environment.version != node.simulator:
            raise JobError(
                f"{node.env.id} is not what it was when this command began: {environment.version}, and was"
                f" {node.simulator}. Run the command again."
            )
        return Task(node, environment, self.registry, machine, self.observer, {}, folder, scratch)


def _carry_time(task: Task, began: float) -> float:
    """The seconds that earlier tries spent up to their last checkpoint. Each new checkpoint brings that up to date."""
    clock = task.scratch / "seconds.json"
    try:
        earlier = float(clock.read_bytes())
    except (OSError, ValueError):
        earlier = 0.0
    task.machine = replace(
        task.machine, on_checkpoint=lambda: write_text(clock, str(earlier + time.monotonic() - began))
    )
    return earlier


def explain(error: BaseException) -> str:
    """Why work failed, for the user."""
    if isinstance(error, torch.OutOfMemoryError) or re.search("CUDA.*out of memory|_ALLOC_FAILED", str(error)):
        return (
            "The GPU ran out of memory. Run fewer jobs at once (--jobs), or lower policy.minibatch or"
            " reward.batch_size."
        )
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Run fewer jobs at once (--jobs)."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"The disk is full ({error.strerror}). Free some space, as with `drasrl-bench cache prune`, and run again."
        )
    return describe(error)
