"""How long a long run will take here, from a few seconds of training in each environment."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from drasrl_bench.pipeline.node import Node
from drasrl_bench.running.execution import Executor
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.objectives import RuledObjective
from drasrl_bench.training.stage_run import StopTraining

# A run is long, and worth a forecast, from this many steps on vectors; a step on frames counts for many.
LONG_STEPS = 20_000_000
FRAME_WEIGHT = 20
TRIAL_SECONDS = 4


@dataclass(frozen=True)
class Trial:
    """A few seconds of `node`'s RL, which stand for `steps` steps of the plan."""

    node: Node
    steps: int

    @property
    def title(self) -> str:
        return f"{self.node.world.spec.id} · measuring speed"


def trials(nodes: Sequence[Node]) -> list[Trial]:
    """One for each pair of backend and environment, a family's games counting as one; none for a short run."""
    if sum(node.steps * (FRAME_WEIGHT if node.world.frames else 1) for node in nodes) < LONG_STEPS:
        return []
    groups: dict[tuple[str, str], list[Node]] = {}
    for node in nodes:
        if node.steps:
            place = node.world.family if node.world.frames else node.world.spec.id
            groups.setdefault((node.plugins["backend"].name, place), []).append(node)
    return [
        Trial(max(group, key=lambda node: node.steps), sum(node.steps for node in group)) for group in groups.values()
    ]


def measure(trial: Trial, executor: Executor) -> float:
    """Steps a second."""
    node, marks = trial.node, []

    def watch(done: int) -> None:
        marks.append((time.monotonic(), done))
        if marks[-1][0] - marks[0][0] > TRIAL_SECONDS:
            raise StopTraining

    with TemporaryDirectory() as folder, threadpool_limits(node.settings["compute"]["threads"]):
        task = executor.task(node, Path(folder), Path(folder))
        backend, began = task.backend(), time.monotonic()
        policy = backend.build(task.environment.spaces)
        objective = RuledObjective(task.environment, lambda environment, true: np.ones(true.shape))
        train_agent(backend, policy, task.environment, objective, task.run(steps=node.steps), watch)
    # The first update pays for warming up, so it counts only where there is no other.
    (start, first), (end, last) = marks[0] if len(marks) > 1 else (began, 0), marks[-1]
    return (last - first) / (end - start)
