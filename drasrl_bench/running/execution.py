"""Making artifacts, in the process that does the work."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from threadpoolctl import threadpool_limits

from drasrl_bench.discovery.registry import Registry
from drasrl_bench.envs import open_environment
from drasrl_bench.episodes.digests import demos_digest
from drasrl_bench.errors import JobError
from drasrl_bench.files import digest, safe_name, write_text
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.pipeline.methods import STAGES, method_of
from drasrl_bench.pipeline.node import Node
from drasrl_bench.pipeline.stage import typed
from drasrl_bench.pipeline.task import Task
from drasrl_bench.running.devices import choose_device, device_name, prepare_machine
from drasrl_bench.running.store import Making, Store
from drasrl_bench.running.tensorboard import TensorBoardObserver
from drasrl_bench.training.stage_run import Observer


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
    debug: bool = False


def _require_unedited(node: Node) -> None:
    """What was read later than the key was worked out must not be stored under that key."""
    edited = [path for path, sha in node.files.items() if not Path(path).exists() or demos_digest(Path(path)) != sha]
    for path in edited + node.world.fingerprint.edited_files():
        raise JobError(f"{path} was changed after this command began. Run the command again.")


class Executor:
    def __init__(self, command: Command, observer: Observer, worker: int = 0, simulator_threads: int = 1) -> None:
        self.command, self.observer, self.store = command, observer, Store(command.cache)
        self.worker, self.simulator_threads = worker, simulator_threads

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.command.plugin_files)

    def ensure(self, node: Node) -> Path:
        """The node's artifact. It is made, with whatever it needs, if it is missing or damaged."""

        def contents() -> dict[str, str]:
            found = {stage: self.store.manifest(stage, upstream.key) for stage, upstream in node.inputs.items()}
            return {stage: digest(manifest.files) for stage, manifest in found.items() if manifest}

        if self.store.intact(node.stage, node.key, contents()):
            return self.store.folder(node.stage, node.key)
        inputs = {stage: self.ensure(upstream) for stage, upstream in node.inputs.items()}

        def make(folder: Path, scratch: Path) -> Making:
            return self._make(self.task(node, folder, scratch), inputs)

        return self.store.get(node.stage, node.key, make, self.observer.note, contents())

    def _make(self, task: Task, inputs: dict[str, Path]) -> Making:
        node, began, compute = task.node, time.monotonic(), typed(Compute, task.node.settings)
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(compute.threads))
            if compute.tensorboard:
                names = f"{node.title}-{node.key[:6]}".split(" · ")
                logs = self.command.out.joinpath("tensorboard", *map(safe_name, names))
                task.observer = stack.enter_context(TensorBoardObserver(logs, self.observer))
            earlier = _carry_time(task, began)
            STAGES[node.stage].filled(node.settings, inputs).make(task).save(task.folder)
        _require_unedited(node)
        return Making(
            title=node.title,
            seconds=earlier + time.monotonic() - began,
            device=device_name(task.machine.device),
            warnings=list(dict.fromkeys(task.logbook.warnings)),
            env_steps=task.environment.tally.steps,
            logged=task.logbook.series(),
        )

    def task(self, node: Node, folder: Path, scratch: Path) -> Task:
        _require_unedited(node)
        command, world = self.command, node.world
        device = choose_device(command.device, world.frames, self.worker)
        machine = prepare_machine(device, typed(Compute, node.settings), self.simulator_threads)
        machine = replace(machine, checkpoint_seconds=min(machine.checkpoint_seconds, command.longest_checkpoint_gap))
        # An environment that waits at a breakpoint is not hung.
        environment = open_environment(world.spec.model_copy(update={"step_seconds": None} if command.debug else {}))
        if environment.version != world.version:
            raise JobError(
                f"{world.spec.id} is not what it was when this command began: {environment.version}, and was"
                f" {world.version}. Run the command again."
            )
        method = method_of(node.baseline)
        return Task(node, method, environment, self.registry, machine, self.observer, folder, scratch, command.out)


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
