"""`bc`: the clone of the demonstrations."""

from dataclasses import dataclass
from pathlib import Path

from drasrl_bench.pipeline.stage import Output, Stage
from drasrl_bench.pipeline.stages.demos import Demos
from drasrl_bench.pipeline.task import Task
from drasrl_bench.training.clones import CloneSettings, clone_for
from drasrl_bench.training.cloning import imitate
from drasrl_bench.training.stage_run import PluginRun


class Cloned(Output):
    @property
    def policy(self) -> Path:
        return self.folder / "policy.safetensors"

    def reported(self) -> dict:
        return {}


@dataclass(frozen=True)
class CloneStage(Stage):
    shared_by, on_demand, reports, learning = "methods", True, False, True

    settings: CloneSettings
    demos: Demos

    def make(self, task: Task) -> Cloned:
        run = PluginRun(task.run())
        clone = clone_for(task.environment.spaces, self.settings)
        imitate(clone, self.demos.episodes(), self.settings, run, scores=self.demos.scores())
        task.save("policy", clone, self.settings)
        return Cloned()
