"""What a stage runs with."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.api import Backend, Policy, RewardLearner, RewardModel
from drasrl_bench.api.plugin import Plugin
from drasrl_bench.base import JobError
from drasrl_bench.base.seeds import stream
from drasrl_bench.base.settings import PluginKind, Settings
from drasrl_bench.envs.base import Act, Clip, Environment
from drasrl_bench.episodes.collect import play, random_actor
from drasrl_bench.episodes.types import Recording
from drasrl_bench.models.restore import restore, save_model
from drasrl_bench.pipeline.late_inputs import LateInputs
from drasrl_bench.pipeline.node import Node
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.training.logbook import Logbook
from drasrl_bench.training.reward import Rule
from drasrl_bench.training.stage_run import Machine, Observer, StageRun

REFERENCE_STEPS = {"vectors": 32, "frames": 3}


@dataclass
class Task:
    node: Node
    baseline_reward: Rule | None
    """A baseline's reward, in place of a learned one."""
    environment: Environment
    registry: Registry
    machine: Machine
    observer: Observer
    folder: Path
    """Becomes the artifact."""
    scratch: Path
    """Outlives a kill, for checkpoints."""
    out: Path
    """Outlives the cache, for a judge's answers."""
    logbook: Logbook = field(default_factory=Logbook)
    late_inputs: LateInputs = field(default_factory=LateInputs)

    def _plugin(self, kind: PluginKind) -> Any:
        chosen = self.node.plugins[kind]
        entry, values = self.registry.get(kind, chosen.name), self.node.settings[chosen.section]
        if (entry.fingerprint, entry.source) != (chosen.fingerprint, chosen.source):
            raise JobError(f"The {kind} '{entry.name}' was edited after this command began. Run the command again.")
        return entry.cls(entry.cls.Config(**{key: values[key] for key in entry.cls.Config.model_fields}))

    def learner(self) -> RewardLearner:
        return self._plugin("learner")

    def backend(self) -> Backend:
        return self._plugin("backend")

    def rng(self, *names: str | int) -> np.random.Generator:
        return stream(self.node.seed, self.node.stage, *names)

    def run(self, *names: str | int, steps: int = 0) -> StageRun:
        """A freshly seeded run. Those of one stage with different names share no stream and no checkpoint."""
        checkpoint = self.scratch / "-".join(map(str, ["checkpoint", *names]))
        return StageRun(self.rng("run", *names), self.machine, self.observer, steps, checkpoint, self.logbook)

    def drop_checkpoints(self) -> None:
        for file in self.scratch.glob("checkpoint*"):
            file.unlink()

    def load(self, path: Path, run: StageRun) -> Any:
        return run.place(restore(path, self.registry)[0])

    def save(self, name: str, module: Policy | RewardModel, maker: Plugin | Settings, **fields: Any) -> Path:
        """Save a model in the artifact. `maker` is the plugin that built it, or the clone's settings."""
        if isinstance(maker, Plugin):
            fields["fingerprint"] = self.node.plugins[
                "backend" if isinstance(maker, Backend) else "learner"
            ].fingerprint
        path, environment = self.folder / f"{name}.safetensors", self.environment
        save_model(
            path, module, maker, self._reference_steps(), spaces=environment.spaces, env=environment.spec, **fields
        )
        return path

    def _reference_steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Of random play, so that a model that is passed on holds none of the user's demonstrations."""
        environment, rng = self.environment, self.rng("reference")
        limit = min(REFERENCE_STEPS["frames" if environment.spaces.image_shapes else "vectors"], environment.time_limit)
        with environment.counter.paused():
            episodes = play(environment, random_actor(environment.spaces, rng), 1, rng, time_limit=limit).episodes
        return episodes.states(np.arange(episodes.step_count)), episodes.actions

    def play(self, act: Act, count: int, rng: np.random.Generator, **options: Any) -> Recording:
        """`play` in this environment, on this stage's share of the cores."""
        return play(self.environment, act, count, rng, threads=self.machine.simulator_threads, **options)

    def record(
        self, policy: Policy, count: int, rng: np.random.Generator, drawn: bool = True, **options: Any
    ) -> Recording:
        """Episodes of a policy that may be in the middle of its training: with drawn actions, or its most likely."""
        training, draws = policy.training, rng if drawn else None
        policy.eval()
        recording = self.play(lambda states: policy.act(states, draws), count, rng, exact=True, **options)
        policy.train(training)
        return recording

    def clip(self, recording: Recording) -> Clip | None:
        """The start of the first episode, for the report's videos."""
        episodes, steps = recording.episodes, np.arange(recording.episodes.lengths[0])
        states = episodes.storage if self.environment.spaces.frames else episodes.states(steps)
        return self.environment.clip(recording.seed, states, episodes.actions[steps])

    def warn(self, text: str) -> None:
        self.logbook.warnings.append(text)
        self.observer.note(f"warning: {text}")
