"""The harness's side of `Run`."""

import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from drasrl_bench.errors import JobError
from drasrl_bench.interface.networks import FrameEncoder
from drasrl_bench.interface.run import ModuleT, Run
from drasrl_bench.training.checkpoints import load_state, save_state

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


class StageRun(Run):
    def __init__(
        self,
        rng: np.random.Generator,
        machine: Machine = Machine(),
        observer: Observer | None = None,
        steps: int = 0,
        checkpoint: Path | None = None,
    ) -> None:
        self.rng, self.machine, self.steps, self.device = rng, machine, steps, torch.device(machine.device)
        self.observer = observer or Observer()
        self.parts: dict[str, Any] = {}
        """What a checkpoint holds."""
        self.after_update: Callable[[int], None] = lambda done: None
        self.shown: dict[str, float] = {}
        self._checkpoint, self._resumable = checkpoint, False
        self._logged: dict[str, Tensor] = {}
        self._reported, self._saved = -math.inf, time.monotonic()
        # Plugins and their libraries draw from the global generators too.
        seed = int(rng.integers(2**32))
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002

    def place(self, module: ModuleT) -> ModuleT:
        module.to(self.device)
        for part in module.modules():
            if isinstance(part, FrameEncoder):
                part.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
                part.low_precision = self.machine.bfloat16
        return module

    def track(self, count: int, unit: str = "updates") -> Iterator[int]:
        for done in range(count):
            self.report(done, count, unit)
            yield done
        self.report(count, count, unit)

    def log(self, **values: float | Tensor) -> None:
        for name, value in values.items():
            if isinstance(value, Tensor) and value.is_cuda:
                # Reading it now would make the GPU wait. The sum keeps any NaN until it is read.
                self._logged[name] = value.detach() + 0 * self._logged.get(name, 0)
            else:
                self._show(name, value)

    def _show(self, name: str, value: float | Tensor) -> None:
        self.shown[name] = value.item() if isinstance(value, Tensor) else float(value)
        if not math.isfinite(self.shown[name]):
            raise JobError(f"Training diverged: {name} is {'NaN' if math.isnan(self.shown[name]) else 'infinite'}.")

    def report(self, done: int, total: int, unit: str) -> None:
        if time.monotonic() - self._reported >= REPORT_SECONDS or done >= total:
            self._reported = time.monotonic()
            while self._logged:
                self._show(*self._logged.popitem())
            self.observer.progress(done, total, unit, dict(self.shown))

    def resume(self, **parts: Any) -> int:
        self.parts |= {f"backend.{name}": part for name, part in parts.items()}
        self._resumable = True
        state = load_state(self._checkpoint) if self._checkpoint else None
        if state is None:
            return 0
        for name, part in self.parts.items():
            part.load_state_dict(state["parts"][name])
        self.rng.bit_generator.state = state["rng"]
        torch.set_rng_state(state["torch"])
        np.random.set_state(state["numpy"])  # noqa: NPY002
        random.setstate(state["python"])
        if self.device.type == "cuda" and state["cuda"] is not None:
            torch.cuda.set_rng_state(state["cuda"], self.device)
        self.observer.note(f"going on from its checkpoint at {state['done']:,} steps")
        return state["done"]

    def advance(self, done: int) -> None:
        self.after_update(done)
        self.report(done, self.steps, "steps")
        if self._checkpoint and self._resumable and time.monotonic() - self._saved >= self.machine.checkpoint_seconds:
            state = {
                "done": done,
                "parts": {name: part.state_dict() for name, part in self.parts.items()},
                "rng": self.rng.bit_generator.state,
                "torch": torch.get_rng_state(),
                "cuda": torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None,
                "numpy": np.random.get_state(),  # noqa: NPY002
                "python": random.getstate(),
            }
            save_state(self._checkpoint, state)
            self.machine.on_checkpoint()
            self._saved = time.monotonic()
