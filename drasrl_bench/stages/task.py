"""A stage to run, and what it runs with."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Recording
from drasrl_bench.errors import JobError
from drasrl_bench.interface.policy import Policy
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.plugins.restoring import restore
from drasrl_bench.seeding import stream
from drasrl_bench.suite.layering import PLUGIN_SECTIONS, Resolved
from drasrl_bench.suite.schema import SECTIONS
from drasrl_bench.training.run import Machine, Observer, StageRun
from drasrl_bench.training.weights import Header

Summary = dict[str, Any]
"""What a stage contributes to a result file, as JSON values."""


@dataclass(frozen=True, eq=False)
class Node:
    """One artifact: a stage with everything that decides its output. Plain data, which can go to another process."""

    stage: str
    key: str
    title: str
    seed: int
    env: EnvSpec
    frames: bool
    settings: Resolved
    inputs: dict[str, "Node"]
    plugin: str | None = None
    """The fingerprint of the plugin that runs it."""
    baseline: str | None = None
    steps: int = 0
    """The steps of RL that it holds, at most."""
    recipe: str = ""
    """A hash of all in its key but the seed and the inputs."""
    simulator: str = ""
    file: str | None = None
    """The environment's version, and the hash of the file that it reads, when its key was worked out."""


@dataclass
class Task:
    node: Node
    environment: Environment
    registry: Registry
    machine: Machine
    observer: Observer
    inputs: dict[str, Path]
    folder: Path
    """Becomes the artifact."""
    scratch: Path
    """Outlives a kill, for checkpoints."""
    warnings: list[str] = field(default_factory=list)

    def settings(self, section: str) -> Any:
        """The harness's own settings of a section, typed."""
        model = SECTIONS[section]
        return model(**{key: value for key, value in self.node.settings[section].items() if key in model.model_fields})

    def plugin(self, section: str) -> Any:
        """The learner or backend that a section names, with its settings."""
        kind, values = PLUGIN_SECTIONS[section], self.node.settings[section]
        entry = self.registry.get(kind, values[kind])
        if entry.fingerprint != self.node.plugin:
            raise JobError(f"The {kind} '{entry.name}' was edited after this command began. Run the command again.")
        return entry.cls(entry.cls.Config(**{key: values[key] for key in entry.cls.Config.model_fields}))

    def header(self, section: str, plugin: Any) -> Header:
        config = plugin.config.model_dump(mode="json")
        return Header(
            kind=PLUGIN_SECTIONS[section],
            plugin=plugin.name,
            fingerprint=self.node.plugin,
            config=config,
            spaces=self.environment.spaces,
        )

    def rng(self, *names: str | int) -> np.random.Generator:
        return stream(self.node.seed, self.node.stage, *names)

    def run(self, *names: str | int, steps: int = 0) -> StageRun:
        """A freshly seeded run. Those of one stage with different names share no stream and no checkpoint."""
        checkpoint = self.scratch / "-".join(map(str, ["checkpoint", *names]))
        return StageRun(self.rng("run", *names), self.machine, self.observer, steps, checkpoint)

    def summary(self, stage: str) -> Summary:
        return json.loads((self.inputs[stage] / "summary.json").read_bytes())

    def recording(self, stage: str, name: str = "episodes") -> Recording:
        return npz.load(self.inputs[stage] / f"{name}.npz")

    def model(self, stage: str, name: str, run: StageRun) -> tuple[Any, Header]:
        module, header = restore(self.inputs[stage] / f"{name}.safetensors", self.registry)
        return run.place(module), header

    def record(self, policy: Policy, count: int, rng: np.random.Generator) -> Recording:
        """Episodes of a policy that may be in the middle of its training."""
        training, threads = policy.training, self.machine.simulator_threads
        policy.eval()
        recording = play(self.environment, lambda states: policy.act(states, rng), count, rng, threads=threads)
        policy.train(training)
        return recording

    def clip(self, recording: Recording) -> Any:
        """The start of the first episode, for the report's videos."""
        episodes, steps = recording.episodes, np.arange(recording.episodes.lengths[0])
        states = episodes.storage if self.environment.spaces.frames else episodes.states(steps)
        clip = self.environment.clip(recording.seed, states, episodes.actions[steps])
        return clip and clip.model_dump(exclude_none=True)

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self.observer.note(f"warning: {text}")


def listed(values: np.ndarray | None) -> list[float] | None:
    return None if values is None else values.tolist()


def mean(values: np.ndarray | None) -> float | None:
    return None if values is None else float(values.mean())
