"""What the checks of learners and of backends share."""

import itertools
import math
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import nn

from drasrl_bench.envs import open_environment, toy
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.errors import JobError, describe
from drasrl_bench.interface.plugins import Plugin
from drasrl_bench.seeding import stream
from drasrl_bench.training.run import StageRun
from drasrl_bench.training.weights import Header, read_weights, save_weights

UNSEEDED = (
    "Two runs with one seed gave different {}. Draw random numbers from run.rng or from torch, not from a new generator"
    " or the clock."
)


@dataclass(frozen=True)
class Finding:
    check: str
    problem: str | None

    def __str__(self) -> str:
        return f"{self.check}: {self.problem}" if self.problem else self.check


class ShortRun(StageRun):
    """Cuts each loop over `track` short, after a number of rounds or at a deadline."""

    def __init__(self, rounds: float = math.inf, seconds: float = math.inf, steps: int = 0, seed: int = 0) -> None:
        super().__init__(stream(seed, "check"), steps=steps)
        self._rounds, self.deadline, self.cut = rounds, time.monotonic() + seconds, False

    def track(self, count: int, unit: str = "updates") -> Iterator[int]:
        for done in super().track(count, unit):
            if done >= self._rounds or (done and time.monotonic() > self.deadline):
                self.cut = True
                return
            yield done


def toy_tasks(cls: type[Plugin]) -> Iterator[tuple[str, Environment]]:
    """One for each pair of observations and actions that the plugin declares, the simplest first."""
    for observations, actions in itertools.product(("vectors", "frames"), ("continuous", "discrete")):
        if observations in cls.observations and actions in cls.actions:
            kwargs = {"frames": observations == "frames", "discrete": actions == "discrete"}
            yield f"{observations}, {actions} actions", open_environment(EnvSpec(id=toy.ID, kwargs=kwargs))


def configured(cls: Any, environment: Environment) -> Any:
    return cls(cls.Config(**(cls.defaults(environment.spaces) | cls.check_settings)))


def attempt(check: str, function: Callable[..., None], *arguments: Any) -> Finding:
    """An exception from the plugin's own code is given with its line."""
    try:
        function(*arguments)
    except Exception as error:
        foreign = (str(Path(torch.__file__).parent), str(Path(np.__file__).parent), str(Path(__file__).parents[1]))
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(foreign)
        ]
        return Finding(check, describe(error) + (f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else ""))
    return Finding(check, None)


def examine(cls: Any, mechanics: Callable[..., None], learning: Callable[..., None]) -> Iterator[Finding]:
    """Mechanics on each toy task, then learning on the first that works."""
    working = []
    for name, environment in toy_tasks(cls):
        finding = attempt(name, mechanics, cls, environment)
        yield finding if finding.problem else Finding(f"{name}: shapes, NaN, batches, saving, seeding", None)
        working += [] if finding.problem else [environment]
    if working:
        yield attempt("learning a toy task", learning, cls, working[0])


def expect(condition: Any, problem: str) -> None:
    if not condition:
        raise JobError(problem)


def reloaded(plugin: Any, module: nn.Module, environment: Environment) -> Any:
    """A new plugin's model, built from another seed, with `module`'s saved weights."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        save_weights(path, module, Header(kind="clone", config={}, spaces=environment.spaces))
        ShortRun(seed=1)
        fresh = type(plugin)(plugin.config).build(environment.spaces)
        try:
            fresh.load_state_dict(read_weights(path)[1])
        except RuntimeError as error:
            raise JobError(
                f"What was saved does not load into what build() returns: {' '.join(str(error).split())}"
            ) from error
    return fresh.eval()


def lost_state(outputs: str) -> str:
    return (
        f"After saving and loading it gives other {outputs}, so some state is lost. Keep all that training sets in"
        " parameters or buffers (register_buffer)."
    )
