"""The harness's side of `Run`."""

import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from drasrl_bench.api import FrameEncoder, Run
from drasrl_bench.api.plugin_run import ModuleT, PartT
from drasrl_bench.base import JobError
from drasrl_bench.base.seeds import global_state, set_global_state
from drasrl_bench.training.checkpoints import Stateful, load_state, save_state
from drasrl_bench.training.logbook import Logbook

REPORT_SECONDS = 0.5


class StopTraining(Exception):
    """Raised through a backend's `train` when the harness has what it wanted."""


class Observer:
    """Where a stage's progress goes. This one drops it."""

    def progress(self, done: int, total: int, unit: str, values: dict[str, float]) -> None:
        pass

    def note(self, text: str) -> None:
        pass


@dataclass(frozen=True)
class Machine:
    """The share of this machine that a stage runs on."""

    device: str = "cpu"
    simulator_threads: int = 1
    bfloat16: bool = False
    checkpoint_seconds: float = math.inf
    on_checkpoint: Callable[[], None] = lambda: None


def seed_globally(rng: np.random.Generator) -> None:
    """Plugins and their libraries draw from the global generators too."""
    seed = int(rng.integers(2**32))
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@dataclass
class StageRun:
    """One stretch of training within a stage. It holds true returns, so a plugin is handed a `PluginRun` instead."""

    rng: np.random.Generator
    machine: Machine = field(default_factory=Machine)
    observer: Observer = field(default_factory=Observer)
    steps: int = 0
    checkpoint: Path | None = None
    logbook: Logbook = field(default_factory=Logbook)

    def __post_init__(self) -> None:
        self.device = torch.device(self.machine.device)
        self.parts: dict[str, Stateful] = {"logbook": self.logbook}
        """What a checkpoint holds."""
        self.after_update: Callable[[int], None] = lambda done: None
        self.inexact: str | None = None
        """Why going on from a checkpoint would not give the same bits."""
        self.shown = self.logbook.latest
        self.shown.clear()
        self._resumable = False
        self._reported, self._saved = -math.inf, time.monotonic()
        seed_globally(self.rng)

    def place(self, module: ModuleT) -> ModuleT:
        module.to(self.device)
        for part in module.modules():
            if isinstance(part, FrameEncoder):
                part.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
                part.low_precision = self.machine.bfloat16
        return module

    def track(self, count: int, unit: str) -> Iterator[int]:
        for done in range(count):
            self.report(done, count, unit)
            yield done
        self.report(count, count, unit)

    def warn(self, text: str) -> None:
        self.logbook.warnings.append(text)
        self.observer.note(f"warning: {text}")

    def report(self, done: int, total: int, unit: str) -> None:
        if time.monotonic() - self._reported >= REPORT_SECONDS or done >= total:
            self._reported = time.monotonic()
            self.logbook.read()
            self.observer.progress(done, total, unit, dict(self.shown))

    def resume(self, parts: dict[str, Stateful]) -> int:
        self.parts |= parts
        self._resumable = True
        state = load_state(self.checkpoint) if self.checkpoint else None
        if state is None:
            return 0
        for name, part in self.parts.items():
            part.load_state_dict(state["parts"][name])
        self.rng.bit_generator.state = state["rng"]
        torch.set_rng_state(state["torch"])
        set_global_state(state)
        if self.device.type == "cuda" and state["cuda"] is not None:
            torch.cuda.set_rng_state(state["cuda"], self.device)
        self.observer.note(f"going on from its checkpoint at {state['done']:,} steps")
        on_a_gpu = self.device.type == "cuda" or state["cuda"] is not None
        if reason := self.inexact or (on_a_gpu and "a GPU does not repeat its sums"):
            self.warn(f"it was resumed at {state['done']:,} steps, and not exactly: {reason}.")
        return state["done"]

    def advance(self, done: int) -> None:
        self.after_update(done)
        self.report(done, self.steps, "steps")
        if self.checkpoint and self._resumable and time.monotonic() - self._saved >= self.machine.checkpoint_seconds:
            state = {
                "done": done,
                "parts": {name: part.state_dict() for name, part in self.parts.items()},
                "rng": self.rng.bit_generator.state,
                "torch": torch.get_rng_state(),
                "cuda": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
                **global_state(),
            }
            save_state(self.checkpoint, state)
            self.machine.on_checkpoint()
            self._saved = time.monotonic()


class PluginRun(Run):
    """All of a `StageRun` that a plugin may see. `source` names it in the log."""

    def __init__(self, run: StageRun, source: str = "", rng: np.random.Generator | None = None) -> None:
        self.device, self.rng, self.steps = run.device, rng or run.rng, run.steps
        self._run, self._source = run, source
        self._kept: dict[str, Any] = {}
        self._restored: dict[str, Any] = {}

    def place(self, module: ModuleT) -> ModuleT:
        return self._run.place(module)

    def track(self, count: int, unit: str = "updates") -> Iterator[int]:
        return self._run.track(count, unit)

    def log(self, **values: float | Tensor) -> None:
        for name, value in values.items():
            self._run.logbook.add(self._source, name, value)

    def keep(self, name: str, make: Callable[[], PartT]) -> PartT:
        if name not in self._kept:
            self._kept[name] = make()
            if not hasattr(self._kept[name], "load_state_dict"):
                raise JobError(f"run.keep('{name}', …) needs something with state_dict and load_state_dict.")
            if name in self._restored:
                self._kept[name].load_state_dict(self._restored.pop(name))
        return self._kept[name]

    def resume(self, **parts: Any) -> int:
        return self._run.resume({f"backend.{name}": part for name, part in parts.items()})

    def advance(self, done: int) -> None:
        self._run.advance(done)
