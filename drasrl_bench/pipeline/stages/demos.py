"""`demos`: demonstrations, from a file or from an agent stopped at a target return."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from drasrl_bench.api import Judged, Policy
from drasrl_bench.api.judged import judged_by
from drasrl_bench.base import JobError, write_text
from drasrl_bench.base.settings import Count, Section, Seed, Steps
from drasrl_bench.envs.base import Clip
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.checks import read_sound
from drasrl_bench.episodes.collect import random_actor
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.scores import FROM_THE_EPISODES, read_scores, scores_of
from drasrl_bench.episodes.selection import selected
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.pipeline.measures import clip_of, listed, mean
from drasrl_bench.pipeline.recorded import recorded
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.task import Task
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.stage_run import StopTraining

RANDOM_EPISODES = 20
OVERSHOOTS = 12


class DemosSettings(ReadOptions, Section):
    section = "demos"

    path: str | None = None
    """Demonstrations to read, relative to the suite. It replaces the keys for recording, which may not follow it."""
    scores: str | None = None
    """Which episodes are better: a CSV file, their `returns` or their `success`. By default, `episode_scores`."""
    exclude: str | None = None
    """A table such as `demos rank` writes. The file's episodes that have a reason in it are left out."""
    count: Count = 10
    """Episodes to record from the demonstrator."""
    target_return: float | None = None
    """Stop the demonstrator once its episodes have this mean return. Without it, it trains for all of `steps`."""
    tolerance: float = Field(0.05, gt=0)
    """The allowed miss, as a share of the distance from random play's return to the target."""
    steps: Steps = 1_000_000
    """The demonstrator's budget, in each attempt."""
    attempts: Count = 3
    """Demonstrators to try before failing."""
    seed: Seed = 0
    """Seeds the demonstrations and the unseen episodes."""
    per_seed: bool = False
    """Seed N trains a demonstrator of its own, with `seed` + N, and the methods share it. Otherwise all share one."""

    @classmethod
    def files(cls, values: dict[str, Any], search_path: Sequence[str]) -> dict[str, list[Path]]:
        named = {
            key: values[key] for key in ("path", "scores", "exclude") if values[key] not in (None, *FROM_THE_EPISODES)
        }
        return {key: [Path(name)] for key, name in named.items()}


class DemonstratorSettings(Section):
    section, plugin_kind = "demonstrator", "backend"

    backend: str = "cleanrl-ppo"
    """Trains the demonstrator and the agent of `unseen`. Further keys are this backend's."""


class Demos(Output):
    demo_returns: list[float] | None
    demo_lengths: list[int]
    demo_success_rate: float | None
    demos_sha256: str
    demonstrator_steps: int | None
    random_return: float | None
    clip: Clip | None

    @property
    def file(self) -> Path:
        return self.folder / "episodes.npz"

    @property
    def demonstrator(self) -> Path:
        return self.folder / "policy.safetensors"

    def episodes(self) -> Episodes:
        return npz.load(self.file).episodes

    def scores(self) -> np.ndarray | None:
        with np.load(self.file) as file:
            return file.get("episode_scores")

    def judged(self) -> Judged | None:
        """Those that the user has scored."""
        scores = self.scores()
        return None if scores is None else judged_by([(self.episodes(), scores)])

    def reported(self) -> dict[str, Any]:
        return self.model_dump(exclude={"clip"}) | clip_of("demonstrator", self.clip)


class _TargetSearch:
    """Records a set of episodes every so often while the demonstrator trains, until one is on target."""

    def __init__(self, task: Task, settings: DemosSettings, policy: Policy, attempt: int, floor: float) -> None:
        assert settings.target_return is not None
        self._task, self._settings, self._policy, self._attempt = task, settings, policy, attempt
        self._target, self._way = settings.target_return, abs(settings.target_return - floor)
        self.state: dict[str, Any] = {"due": 0, "overshoots": 0, "miss": np.inf}
        self.found: Recording | None = None
        self.steps = 0

    def __call__(self, done: int) -> None:
        state = self.state
        # A policy that has passed the target gets several tries before it moves on, as its episodes vary.
        while done >= state["due"]:
            rng = self._task.rng("record", self._attempt, done, state["overshoots"])
            recording = self._task.record(self._policy, self._settings.count, rng)
            miss = (mean(recording.returns) or 0.0) - self._target
            state["miss"] = min(state["miss"], miss, key=abs)
            if abs(miss) <= self._settings.tolerance * self._way:
                self.found, self.steps = recording, done
                raise StopTraining
            state["overshoots"] = state["overshoots"] + 1 if miss > 0 else 0
            if state["overshoots"] >= OVERSHOOTS:
                raise StopTraining
            if state["overshoots"] % 3 == 0:
                state["due"] = done + recording.episodes.step_count * (1 if miss > -self._way / 2 else 4)

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state = state


def _demonstrate(task: Task, settings: DemosSettings, floor: float | None) -> tuple[Recording, int]:
    if floor is None:
        raise JobError("The environment gives no reward to train a demonstrator on. Give demos.path.")
    if shipped := recorded(task.node):
        shutil.copyfile(shipped.demonstrator, task.folder / "policy.safetensors")
        return npz.load(shipped.episodes), shipped.steps
    backend, nearest = task.backend(), []
    for attempt in range(settings.attempts):
        failure = task.scratch / f"missed-{attempt}"
        if not failure.exists():
            run = task.run(attempt, steps=settings.steps)
            policy = backend.build(task.environment.spaces)
            if settings.target_return is None:
                train_agent(backend, policy, Problem(task.environment), run)
                recording, steps = task.record(policy, settings.count, task.rng("record")), settings.steps
                break
            watch = run.parts["watch"] = _TargetSearch(task, settings, policy, attempt, floor)
            train_agent(backend, policy, Problem(task.environment), run, watch)
            if watch.found:
                recording, steps = watch.found, watch.steps
                break
            write_text(failure, f"{settings.target_return + watch.state['miss']:.4g}")
        nearest.append(failure.read_text(encoding="utf-8"))
        task.observer.note(f"demonstrator {attempt + 1} of {settings.attempts} came no nearer than {nearest[-1]}")
    else:
        raise JobError(
            f"No demonstrator gave a mean return near demos.target_return, {settings.target_return:g}, within "
            f"{settings.steps:,} steps; the nearest were {', '.join(nearest)}. Raise demos.steps or demos.tolerance, "
            "or set demos.target_return=null to take what the budget gives."
        )
    task.save("policy", policy, backend)
    return recording, steps


@dataclass(frozen=True)
class DemosStage(Stage):
    shared_by, reports = "seeds and methods", False

    settings: DemosSettings
    demonstrator: DemonstratorSettings | None

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        return {"demonstrator"} if setup.section(DemosSettings).path else set()

    @classmethod
    def seed_for(cls, setup: Setup, seed: int) -> tuple[int, bool]:
        demos = setup.settings["demos"]
        return (demos["seed"] + seed, True) if demos["per_seed"] else super().seed_for(setup, seed)

    @classmethod
    def planned_steps(cls, setup: Setup) -> int:
        settings = setup.section(DemosSettings)
        return 0 if settings.path else settings.steps

    @classmethod
    def check(cls, setup: Setup) -> list[str]:
        settings = setup.section(DemosSettings)
        if not settings.path:
            if settings.scores and settings.scores not in FROM_THE_EPISODES:
                read_scores(Path(settings.scores), settings.count, [])
            return []
        read, warnings = read_sound(Path(settings.path), setup.environment, settings)
        selected(read, settings.scores, settings.exclude)
        return warnings

    def make(self, task: Task) -> Demos:
        settings, environment, rng = self.settings, task.environment, task.rng("random")
        if task.node.env.fingerprint.behaviour is None:
            task.warn(
                "the environment plays differently each time from one seed, so results do not repeat, and an edit is"
                " told from its files alone. Draw its random numbers from self.np_random."
            )
        floor = mean(task.play(random_actor(environment.spaces, rng), RANDOM_EPISODES, rng, frames="dropped").returns)
        if settings.path:
            (read, warnings), steps = read_sound(Path(settings.path), environment, settings), None
            task.logbook.warnings += warnings
            recording, returns, lengths = selected(read, settings.scores, settings.exclude)
        else:
            recording, steps = _demonstrate(task, settings, floor)
            recording = replace(recording, scores=scores_of(settings.scores, recording, None))
            returns, lengths = recording.returns, recording.episodes.lengths
        npz.save(task.folder / "episodes.npz", recording)
        return Demos(
            demo_returns=listed(returns),
            demo_lengths=listed(lengths),
            demo_success_rate=mean(recording.successes),
            demos_sha256=recording.episodes.sha256(),
            demonstrator_steps=steps,
            random_return=floor,
            clip=task.clip(recording),
        )
