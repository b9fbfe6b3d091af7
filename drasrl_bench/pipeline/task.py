"""A stage to run, and what it runs with."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field

from drasrl_bench.api.backend import Backend
from drasrl_bench.api.learner import RewardLearner
from drasrl_bench.api.plugin import Plugin
from drasrl_bench.api.policy import Policy
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.discovery.registry import Registry
from drasrl_bench.discovery.restoring import restore
from drasrl_bench.envs.base import Clip, Environment, EnvSpec
from drasrl_bench.envs.fingerprint import Fingerprint
from drasrl_bench.episodes.collect import play, random_actor
from drasrl_bench.episodes.types import Recording
from drasrl_bench.errors import JobError
from drasrl_bench.pipeline.stage import Method, Resolved
from drasrl_bench.reporting.results import Measure, Played
from drasrl_bench.seeding import stream
from drasrl_bench.settings import PluginKind, Section, Settings
from drasrl_bench.training.logbook import Logbook
from drasrl_bench.training.stage_run import Machine, Observer, StageRun
from drasrl_bench.training.weights import Header, Witness, outputs_of, require_finite, save_weights

WITNESS_STEPS = {"vectors": 32, "frames": 3}
MOST_MEASURES = 32


class Compute(Section):
    section = "compute"

    threads: int = Field(1, ge=1, le=1024)
    """Torch's threads in each job. They change the order of sums, so they are a setting."""
    bfloat16: Literal["auto"] | bool = "auto"
    """Train convolutions in bfloat16. `auto` does where the hardware has it, and a result says what it came to."""
    checkpoint_seconds: float = Field(180, ge=0)
    """The time between checkpoints. It changes no result, and no key."""
    tensorboard: bool = False
    """Write TensorBoard logs to OUT/tensorboard. It changes no key."""


@dataclass(frozen=True)
class World:
    """An environment as it was when keys were worked out."""

    spec: EnvSpec
    family: str
    frames: bool
    version: str
    fingerprint: Fingerprint
    filmed: bool = False
    """Its clips are drawn as a job ends: a report does not run a user's code, which may have changed since."""

    @cached_property
    def described(self) -> dict[str, Any]:
        """As a result's settings have it."""
        return self.spec.model_dump(mode="json") | {"version": self.version}


@dataclass(frozen=True)
class Chosen:
    """The plugin that a section names."""

    section: str
    name: str
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Node:
    """One artifact: a stage with everything that decides its output. Plain data, which can go to another process."""

    stage: str
    key: str
    title: str
    seed: int
    world: World
    inputs: dict[str, "Node"]
    settings: Resolved
    plugins: dict[PluginKind, Chosen]
    baseline: str | None
    steps: int
    """The steps of RL that it holds, at most."""
    files: dict[str, str]
    """The hash of each file that its settings name."""


@dataclass
class Task:
    node: Node
    method: Method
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

    def _plugin(self, kind: PluginKind) -> Any:
        chosen = self.node.plugins[kind]
        offer, values = self.registry.get(kind, chosen.name), self.node.settings[chosen.section]
        if offer.fingerprint != chosen.fingerprint:
            raise JobError(f"The {kind} '{offer.name}' was edited after this command began. Run the command again.")
        return offer.cls(offer.cls.Config(**{key: values[key] for key in offer.cls.Config.model_fields}))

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

    def load(self, path: Path, run: StageRun) -> Any:
        return run.place(restore(path, self.registry)[0])

    def save(self, name: str, module: Policy | RewardModel, maker: Plugin | Settings) -> Path:
        """Save a model in the artifact. `maker` is the plugin that built it, or the clone's settings."""
        require_finite(module.eval())
        spaces, made_by = self.environment.spaces, dict[str, Any](kind="clone")
        if isinstance(maker, Plugin):
            kind: PluginKind = "backend" if isinstance(maker, Backend) else "learner"
            made_by = {"kind": kind, "plugin": maker.name, "fingerprint": self.node.plugins[kind].fingerprint}
        config = (maker.config if isinstance(maker, Plugin) else maker).model_dump(mode="json")
        header = Header(config=config, spaces=spaces, env=self.environment.spec, **made_by)
        save_weights(path := self.folder / f"{name}.safetensors", module, header, self._witness(module))
        return path

    def _witness(self, module: Policy | RewardModel) -> Witness:
        """On steps of random play, so that a model that is passed on holds none of the user's demonstrations."""
        environment, rng, counted = self.environment, self.rng("witness"), self.environment.tally.steps
        limit = min(WITNESS_STEPS["frames" if environment.spaces.frames else "vectors"], environment.time_limit)
        episodes = play(environment, random_actor(environment.spaces, rng), 1, rng, time_limit=limit).episodes
        environment.tally.steps = counted
        steps = np.arange(episodes.step_count)
        inputs = torch.as_tensor(episodes.states(steps)), torch.as_tensor(episodes.actions)
        return Witness(*inputs, outputs_of(module, *inputs))

    def record(self, policy: Policy, count: int, rng: np.random.Generator) -> Recording:
        """Episodes of a policy that may be in the middle of its training."""
        training, threads = policy.training, self.machine.simulator_threads
        policy.eval()
        recording = play(self.environment, lambda states: policy.act(states, rng), count, rng, threads=threads)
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


def listed(values: np.ndarray | None) -> Any:
    return None if values is None else values.tolist()


def mean(values: np.ndarray | None) -> float | None:
    return None if values is None else float(values.mean())


def played(recording: Recording) -> Played:
    episodes, info = recording.info or [], {}
    for name in list(dict.fromkeys(name for numbers in episodes for name in numbers))[:MOST_MEASURES]:
        pairs = [[float(f"{value:.6g}") for value in numbers[name]] for numbers in episodes if name in numbers]
        info[name] = Measure(mean=[pair[0] for pair in pairs], last=[pair[1] for pair in pairs])
    lengths = listed(recording.episodes.lengths)
    return Played(returns=listed(recording.returns), lengths=lengths, success_rate=mean(recording.successes), info=info)


def clip_of(actor: str, clip: Clip | None) -> dict[str, Any]:
    """As the result file has it."""
    return {"clips": {actor: clip.model_dump(exclude_none=True)} if clip else {}}
