"""What the checks of learners and of backends share."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from torch import nn

from drasrl_bench.api.plugin import Plugin
from drasrl_bench.base import JobError, describe_with_line
from drasrl_bench.base.seeds import stream
from drasrl_bench.envs import open_environment, toy
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.models.weights import Header, read_weights, save_weights
from drasrl_bench.training.stage_run import StageRun

Check = Callable[[Any, Environment], None]
UNSEEDED = (
    "Two runs with one seed gave different {}. Draw random numbers from run.rng or from torch, not from a new generator"
    " or the clock."
)
ELSEWHERE = "Loaded on the CPU, it gives other {} than on its device."
LOST_STATE = (
    "After saving and loading it gives other {}, so some state is lost. Keep all that training sets in parameters or"
    " buffers (register_buffer)."
)


@dataclass(frozen=True)
class Finding:
    check: str
    problem: str | None

    def __str__(self) -> str:
        return f"{self.check}: {self.problem}" if self.problem else self.check


@dataclass
class ShortRun(StageRun):
    """Cuts each loop over `track` short, after a number of rounds or at a deadline."""

    rng: np.random.Generator = field(default_factory=lambda: stream(0, "check"))
    rounds: float = math.inf
    seconds: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self.deadline, self.cut = time.monotonic() + self.seconds, False

    def track(self, count: int, unit: str) -> Iterator[int]:
        for done in super().track(count, unit):
            if done >= self.rounds or (done and self.overdue()):
                return
            yield done

    def overdue(self, done: int = 0) -> bool:
        self.cut = time.monotonic() > self.deadline
        return self.cut


def toy_tasks(cls: type[Plugin]) -> Iterator[tuple[str, Environment]]:
    """One for each pair of observations and actions that the plugin declares, the simplest first, and a mixed one."""
    for observations, actions in itertools.product(("vectors", "frames"), ("continuous", "discrete")):
        if observations in cls.observations and actions in cls.actions:
            kwargs = {"frames": observations == "frames", "discrete": actions == "discrete"}
            yield f"{observations}, {actions} actions", open_environment(EnvSpec(id=toy.ID, kwargs=kwargs))
    if {"vectors", "frames"} <= set(cls.observations):
        kwargs = {"mixed": True, "discrete": cls.actions[0] == "discrete"}
        yield f"a camera and a vector, {cls.actions[0]} actions", open_environment(EnvSpec(id=toy.ID, kwargs=kwargs))


def configured(cls: Any, environment: Environment) -> Any:
    return cls(cls.Config(**(cls.defaults(environment.spaces) | cls.check_settings)))


def attempt(check: str, function: Check, cls: Any, environment: Environment) -> Finding:
    """An exception from the plugin's own code is given with its line."""
    try:
        function(cls, environment)
    except Exception as error:
        return Finding(check, describe_with_line(error))
    return Finding(check, None)


def examine(cls: Any, mechanics: Check, learning: Check, further: Mapping[str, Check]) -> Iterator[Finding]:
    """Mechanics on each toy task, learning on the first that works, and `further` checks if the simplest does."""
    tasks, working = dict(toy_tasks(cls)), []
    for name, environment in tasks.items():
        finding = attempt(name, mechanics, cls, environment)
        yield finding if finding.problem else Finding(f"{name}: shapes, NaN, batches, saving, seeding", None)
        working += [] if finding.problem else [environment]
    if working:
        yield attempt("learning a toy task", learning, cls, working[0])
        if working[0] is next(iter(tasks.values())):
            yield from (attempt(name, check, cls, working[0]) for name, check in further.items())


def expect(condition: Any, problem: str) -> None:
    if not condition:
        raise JobError(problem)


def reloaded(plugin: Any, module: nn.Module, environment: Environment) -> Any:
    """A new plugin's model, built from another seed, with `module`'s saved weights."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        save_weights(path, module.state_dict(), Header(kind="clone", config={}, spaces=environment.spaces))
        ShortRun(stream(1, "check"))
        fresh = type(plugin)(plugin.config).build(environment.spaces)
        try:
            fresh.load_state_dict(read_weights(path)[1])
        except RuntimeError as error:
            raise JobError(
                f"What was saved does not load into what build() returns: {' '.join(str(error).split())}"
            ) from error
    return fresh.eval()
