"""Making artifacts, in the process that does the work."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from drasrl_bench.base import JobError, digest, safe_name, write_text
from drasrl_bench.base.settings import typed
from drasrl_bench.envs import open_environment
from drasrl_bench.episodes.formats import demos_digest
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.pipeline.late_inputs import LateInputs
from drasrl_bench.pipeline.methods import STAGES, method_of
from drasrl_bench.pipeline.node import Node
from drasrl_bench.pipeline.task import Task
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.runner.devices import choose_device, device_name, prepare_machine
from drasrl_bench.runner.store import Manifest, StageLog, Store
from drasrl_bench.runner.tensorboard import TensorBoardObserver
from drasrl_bench.sources.opened import forget_edited, note_inputs, watch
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


def _require_unedited(node: Node, others: Sequence[str] = ()) -> None:
    """What was read later than the key was worked out must not be stored under that key."""
    edited = [path for path, sha in node.files.items() if not Path(path).exists() or demos_digest(Path(path)) != sha]
    for path in [*edited, *node.env.fingerprint.edited_files(), *others]:
        raise JobError(f"{path} was changed after this command began. Run the command again.")


class Executor:
    def __init__(self, command: Command, observer: Observer, worker: int = 0, simulator_threads: int = 1) -> None:
        self.command, self.observer, self.store = command, observer, Store(command.cache)
        self.worker, self.simulator_threads = worker, simulator_threads

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.command.plugin_files)

    def _inputs(self, node: Node) -> dict[str, Manifest]:
        return {stage: found for stage, one in node.inputs.items() if (found := self.store.manifest(stage, one.key))}

    def ensure(self, node: Node) -> Path:
        """The node's artifact. It is made, with whatever it needs, if it is missing, damaged or out of date."""

        def current(manifest: Manifest) -> bool:
            contents = {stage: digest(found.files) for stage, found in self._inputs(node).items()}
            same_inputs = all(manifest.inputs.get(stage, sha) == sha for stage, sha in contents.items())
            return same_inputs and manifest.late_inputs.unchanged(node.env, self.command.out)

        if self.store.intact(node.stage, node.key, current):
            return self.store.folder(node.stage, node.key)
        inputs = {stage: self.ensure(upstream) for stage, upstream in node.inputs.items()}

        def make(folder: Path, scratch: Path) -> StageLog:
            try:
                return self._make(self.task(node, folder, scratch), inputs)
            finally:
                watch(None)

        return self.store.get(node.stage, node.key, make, self.observer.note, current)

    def _make(self, task: Task, inputs: dict[str, Path]) -> StageLog:
        node, began, compute = task.node, time.monotonic(), typed(Compute, task.node.settings)
        for manifest in (upstream := self._inputs(node)).values():
            task.late_inputs.add(manifest.late_inputs)
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(compute.threads))
            if compute.tensorboard:
                names = f"{node.title}-{node.key[:6]}".split(" · ")
                logs = self.command.out.joinpath("tensorboard", *map(safe_name, names))
                task.observer = stack.enter_context(closing(TensorBoardObserver(logs, self.observer)))
            earlier = _carry_over(task, began)
            STAGES[node.stage].filled(node.settings, inputs).make(task).save(task.folder)
        _require_unedited(node, _late_inputs(task).edited_files(node.env))
        return StageLog(
            title=node.title,
            seconds=earlier + time.monotonic() - began,
            device=device_name(task.machine.device),
            warnings=list(dict.fromkeys(task.logbook.warnings)),
            env_steps=task.environment.counter.steps,
            logged=task.logbook.series(),
            inputs={stage: digest(manifest.files) for stage, manifest in upstream.items()},
            late_inputs=task.late_inputs,
        )

    def task(self, node: Node, folder: Path, scratch: Path) -> Task:
        _require_unedited(node)
        command, env = self.command, node.env
        device = choose_device(command.device, env.frames, self.worker)
        machine = prepare_machine(device, typed(Compute, node.settings), self.simulator_threads)
        machine = replace(machine, checkpoint_seconds=min(machine.checkpoint_seconds, command.longest_checkpoint_gap))
        watch(env.owner)
        # An environment that waits at a breakpoint is not hung.
        environment = open_environment(env.spec.model_copy(update={"step_seconds": None} if command.debug else {}))
        if env.owner:
            forget_edited(env.owner)
        if environment.version != env.version:
            raise JobError(
                f"{env.spec.id} is not what it was when this command began: {environment.version}, and was"
                f" {env.version}. Run the command again."
            )
        rule = method_of(node.baseline).reward
        return Task(node, rule, environment, self.registry, machine, self.observer, folder, scratch, command.out)


def _late_inputs(task: Task) -> LateInputs:
    """With the files that the environment has opened so far."""
    if owner := (env := task.node.env).owner:
        note_inputs(task.late_inputs.files, owner, env.spec.search_path, env.fingerprint.files)
    return task.late_inputs


class _Attempts(BaseModel):
    """Of earlier attempts, up to their last checkpoint."""

    seconds: float = 0.0
    late_inputs: LateInputs = LateInputs()


def _carry_over(task: Task, began: float) -> float:
    """The seconds that earlier attempts spent. Their checkpoints are dropped if a file that they read was edited."""
    file, earlier = task.scratch / "try.json", _Attempts()
    with suppress(OSError, ValueError):
        earlier = _Attempts.model_validate_json(file.read_bytes())
    if earlier.late_inputs.edited_files(task.node.env):
        earlier = _Attempts()
        task.drop_checkpoints()
    task.late_inputs.add(earlier.late_inputs)

    def note() -> None:
        so_far = _Attempts(seconds=earlier.seconds + time.monotonic() - began, late_inputs=_late_inputs(task))
        write_text(file, so_far.model_dump_json())

    task.machine = replace(task.machine, on_checkpoint=note)
    return earlier.seconds
