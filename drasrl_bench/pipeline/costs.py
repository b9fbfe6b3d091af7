"""What a stage will cost on this machine, from timing the first moments of its work on stand-in episodes."""

import io
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from drasrl_bench.api import Backend, LearnerData, RewardLearner, RewardModel, Trained, Trainer
from drasrl_bench.api.learner import Sources
from drasrl_bench.base.settings import typed
from drasrl_bench.episodes.action_logs import ActionLog
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.pipeline.stages.unseen import UnseenSettings
from drasrl_bench.pipeline.task import Task
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.clones import CloneSettings, clone_for
from drasrl_bench.training.cloning import imitate
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.learner_access import LearnerEnv
from drasrl_bench.training.reward import constant_reward
from drasrl_bench.training.stage_run import PluginRun, StageRun, StopTraining

LOOP_SECONDS, RL_SECONDS = 0.2, 0.6
PLAYED_STEPS, STAND_IN_STEPS, GAME_STEPS = 50, 500, 1500
MODEL_COPIES = 3
"""A model is in its stage's artifact, in a later one's, and beside the result."""


@dataclass
class Cost:
    seconds: float = 0.0
    steps: int = 0
    """Of RL."""
    bytes: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.steps + other.steps, self.bytes + other.bytes)


class _Skipping(PluginRun):
    """Ends each loop early, and adds to `cost` what all of it would take. Its first pass pays for warming up."""

    def __init__(self, run: StageRun, cost: Cost) -> None:
        super().__init__(run)
        self._cost = cost

    def track(self, count: int, unit: str = "updates") -> Iterator[int]:
        yield from range(min(count, 1))
        began = time.monotonic()
        for done in range(1, count):
            yield done
            if (spent := time.monotonic() - began) > LOOP_SECONDS:
                self._cost.seconds += spent / done * (count - 1 - done)
                return


@dataclass(frozen=True)
class _Counting(Trainer):
    """Counts the RL that a learner asks for, and gives it an untrained policy."""

    task: Task
    cost: Cost

    def train(
        self,
        model: RewardModel,
        steps: int,
        learner: RewardLearner | None = None,
        noise_levels: Sequence[float] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Trained:
        self.cost.steps += steps
        return Trained(self.task.backend().build(self.task.environment.spaces), model.label)


def _size(model: nn.Module) -> int:
    return MODEL_COPIES * sum(tensor.nbytes for tensor in model.state_dict().values())


class CostEstimator:
    """For the stages of one environment, which share its measurements. `task` is any one of theirs."""

    def __init__(self, task: Task) -> None:
        environment, rng = task.environment, task.rng()
        limit = environment.time_limit
        self._length = limit if environment.time_limit_is_usual else min(limit, GAME_STEPS)
        moments = []

        def act(observations: np.ndarray) -> np.ndarray:
            moments.append(time.monotonic())
            return environment.spaces.random_actions(len(observations), rng)

        # From the first step on, since starting a simulator can take far longer than these few.
        self._played = play(environment, act, 8, rng, time_limit=min(self._length, PLAYED_STEPS)).episodes
        self._step_seconds = (time.monotonic() - moments[0]) / self._played.step_count
        self._rl_seconds: dict[str, float] = {}

    @cached_property
    def _step_bytes(self) -> float:
        np.savez_compressed(buffer := io.BytesIO(), self._played.storage, self._played.actions)
        return buffer.tell() / self._played.step_count

    def _episodes(self, levels: np.ndarray) -> Episodes:
        """Of the usual size, from a few steps over and over. Only their shape counts."""
        played, count, length = self._played, len(levels), min(self._length, STAND_IN_STEPS)
        storage = np.resize(played.storage, (count * (length + played.frame_stack), *played.storage.shape[1:]))
        actions = np.resize(played.actions, (count * length, *played.actions.shape[1:]))
        never = np.zeros(count, dtype=bool)
        return Episodes(storage, actions, np.full(count, length), never, played.frame_stack, levels, never)

    def _rl(self, task: Task, backend: Backend, steps: int) -> float:
        marks: list[tuple[float, int]] = []

        def watch(done: int) -> None:
            marks.append((time.monotonic(), done))
            if marks[-1][0] - marks[0][0] > RL_SECONDS:
                raise StopTraining

        if (name := backend.name + backend.config.model_dump_json()) not in self._rl_seconds:
            began, policy = time.monotonic(), backend.build(task.environment.spaces)
            train_agent(backend, policy, Problem(task.environment, constant_reward), task.run(steps=steps), watch)
            # The first update pays for warming up, so it counts only where there is no other.
            (start, first), (end, last) = marks[0] if len(marks) > 1 else (began, 0), marks[-1]
            self._rl_seconds[name] = (end - start) / (last - first)
        return steps * self._rl_seconds[name]

    def _fit(self, task: Task, cost: Cost, model: nn.Module, fit: Callable[[PluginRun], None]) -> None:
        began = time.monotonic()
        fit(_Skipping(task.run(), cost))
        cost.seconds += time.monotonic() - began
        cost.bytes += _size(model)

    def cost(self, task: Task) -> Cost:
        node, spaces, settings = task.node, task.environment.spaces, task.node.settings
        cost, kept = Cost(steps=node.steps), 0
        if node.stage == "bc":
            clone = clone_for(spaces, cloning := typed(CloneSettings, settings))
            self._fit(task, cost, clone, partial(imitate, clone, self._episodes(np.zeros(2)), cloning))
        elif node.stage == "reward":
            learner, levels = task.learner(), np.array(node.inputs["ranked"].settings["ranked"]["noise_levels"])
            model, episodes = task.run().place(learner.build(spaces)), self._episodes(levels)
            env, trainer = LearnerEnv(task.environment, task.rng()), _Counting(task, cost)
            env.rollouts = lambda act, noise_levels: self._episodes(noise_levels)  # type: ignore[method-assign]
            sources = Sources(demos=lambda: episodes, ranked=lambda: episodes, judged=lambda: None)
            sources |= Sources(env=lambda: env, trainer=lambda: trainer)
            self._fit(task, cost, model, partial(learner.fit, model.train(), LearnerData(learner.needs, **sources)))
        elif node.stage == "ranked":
            kept = len(settings["ranked"]["noise_levels"]) * settings["ranked"]["episodes"]
        elif node.stage == "unseen":
            unseen = typed(UnseenSettings, settings)
            kept = len(ActionLog.load(Path(unseen.path)).seeds) if unseen.path else unseen.checkpoints * unseen.episodes
        played = settings["evaluation"]["episodes"] if node.stage == "evaluation" else kept
        cost.seconds += played * self._length * self._step_seconds
        cost.bytes += kept * self._length * self._step_bytes
        if cost.steps:
            cost.seconds += self._rl(task, backend := task.backend(), cost.steps)
            cost.bytes += _size(backend.build(spaces))
        return cost
