"""`unseen`: episodes from checkpoints of an agent trained on the true reward, to judge learned rewards on."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from drasrl_bench.base import InputError, replacing
from drasrl_bench.base.settings import Count, Paper, Section, Steps
from drasrl_bench.envs.base import StepCounter
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.action_logs import ActionLog
from drasrl_bench.episodes.types import Recording
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.stages.demos import DemonstratorSettings, Demos, DemosSettings
from drasrl_bench.pipeline.task import Task
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem

_SOONER = "Going on from the demonstrator gives good episodes sooner."


class UnseenSettings(Section):
    section = "unseen"

    enabled: bool = True
    """`unseen: false` is short for turning this off."""
    path: str | None = None
    """An action log to replay, relative to the suite. No agent is then trained, and the keys below do not apply."""
    steps: Steps = 1_000_000
    """Steps of training on the true reward."""
    checkpoints: Count = 10
    """Evenly spaced moments of that training at which episodes are played."""
    episodes: Count = 10
    """Episodes at each checkpoint."""
    init: Annotated[Literal["random", "demonstrator"], Paper(_SOONER, "random", "random")] = "random"
    """Train a new agent, or go on from the demonstrator."""

    @classmethod
    def files(cls, values: dict[str, Any], search_path: Sequence[str]) -> dict[str, list[Path]]:
        return {"path": [Path(values["path"])]} if "path" in values else {}


class Unseen(Output):
    parts: int
    """A file for each checkpoint, so that frames of a hundred long games are never in memory together."""

    def part(self, index: int) -> Recording:
        return npz.load(self.folder / f"part-{index}.npz")

    def reported(self) -> dict:
        return {}


@dataclass(frozen=True)
class UnseenStage(Stage):
    shared_by, on_demand, reports = "seeds and methods", True, False

    settings: UnseenSettings
    demonstrator: DemonstratorSettings | None
    demos: Demos | None

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        if setup.section(UnseenSettings).path:
            return {"demos", "demonstrator"}
        if setup.section(UnseenSettings).init == "random":
            return {"demos"}
        if setup.section(DemosSettings).path:
            raise InputError("unseen.init is 'demonstrator', and demonstrations from a file have none.")
        return set()

    @classmethod
    def planned_steps(cls, setup: Setup) -> int:
        settings = setup.section(UnseenSettings)
        return 0 if settings.path else settings.steps

    @classmethod
    def check(cls, setup: Setup) -> list[str]:
        if path := setup.section(UnseenSettings).path:
            ActionLog.load(Path(path))
        return []

    def make(self, task: Task) -> Unseen:
        if not self.settings.path:
            return self._train(task)
        parts = ActionLog.load(Path(self.settings.path)).replayed(task.environment, task.machine.simulator_threads)
        for index, recording in enumerate(parts):
            npz.save(task.folder / f"part-{index}.npz", recording)
        return Unseen(parts=index + 1)

    def _train(self, task: Task) -> Unseen:
        settings, backend, environment = self.settings, task.backend(), task.environment
        run, parts = task.run(steps=settings.steps), settings.checkpoints
        policy = task.load(self.demos.demonstrator, run) if self.demos else backend.build(environment.spaces)
        recorded = run.parts["recorded"] = StepCounter()

        def watch(done: int) -> None:
            while recorded.steps < min(parts, done * parts // settings.steps):
                recording = task.record(policy, settings.episodes, task.rng("record", recorded.steps))
                with replacing(task.scratch / f"part-{recorded.steps}.npz") as path:
                    npz.save(path, recording)
                recorded.steps += 1

        train_agent(backend, policy, Problem(environment), run, watch)
        watch(settings.steps)
        for index in range(parts):
            shutil.copyfile(task.scratch / f"part-{index}.npz", task.folder / f"part-{index}.npz")
        return Unseen(parts=parts)
