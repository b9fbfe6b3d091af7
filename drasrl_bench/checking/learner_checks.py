"""The checks of a reward learner."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from drasrl_bench.api import Backend, LearnerData, RewardLearner, RewardModel
from drasrl_bench.api.judged import judged_by
from drasrl_bench.api.learner import Sources
from drasrl_bench.base import JobError
from drasrl_bench.base.seeds import stream
from drasrl_bench.checking.bench import (
    ELSEWHERE,
    LOST_STATE,
    UNSEEDED,
    Finding,
    ShortRun,
    configured,
    examine,
    expect,
    reloaded,
)
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.statistics import pearson
from drasrl_bench.training.agent import PolicySettings, train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.learner_access import BackendTrainer, LearnerEnv
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.rounds import Rounds, sampled_shaping
from drasrl_bench.training.shaping import ShapingSettings
from drasrl_bench.training.stage_run import Machine, PluginRun, StopTraining

ROUNDS, ROUND_STEPS = 3, 128
LEARNING_SECONDS, LEARNING_STEPS = 15, 3000
LEAST_CORRELATION = 0.8


def _pushing(environment: Environment, direction: int, levels: np.ndarray, name: str) -> Recording:
    """Episodes of a demonstrator that always pushes the cart one way."""

    def act(observations: np.ndarray) -> np.ndarray:
        action = 1 + (direction > 0) if environment.spaces.discrete else [direction * 0.8]
        return np.array([action] * len(observations))

    return play(environment, act, len(levels), stream(0, name), noise_levels=levels)


def _held_out(environment: Environment) -> Episodes:
    return _pushing(environment, 1, np.array([0.0, 1.0]), "held out").episodes


class _Trial:
    """A learner with all that it may ask for, on episodes of pushing one way."""

    def __init__(
        self, cls: type[RewardLearner], environment: Environment, run: ShortRun | None = None, direction: int = 1
    ) -> None:
        run = run or ShortRun(rounds=ROUNDS)
        self.learner, self._environment, self._machine = configured(cls, environment), environment, run.machine
        self._backend: Backend = configured(Registry().get("backend", PolicySettings().backend).cls, environment)
        demos = replace(_pushing(environment, direction, np.full(4, 0.1), "demos").episodes, noise_levels=None)
        ranked = _pushing(environment, direction, np.linspace(0, 1, 6).repeat(4), "ranked").episodes
        # A learner with another source must learn without these.
        scored = _pushing(environment, direction, levels := np.linspace(0, 1, 12), "judged").episodes
        self._answers = judged_by([(replace(scored, noise_levels=None), -levels)])
        judged = None if "ranked" in cls.needs else self._answers
        ranked, env = replace(ranked, still=np.zeros(len(ranked), bool)), LearnerEnv(environment, stream(0, "env"))
        self._sources = Sources(demos=lambda: demos, ranked=lambda: ranked, env=lambda: env, judged=lambda: judged)
        self._reshape = sampled_shaping(ShapingSettings(), 0, lambda: ranked)
        self.model = model = self.learner.build(environment.spaces)
        expect(
            isinstance(model, RewardModel), f"build() must return a RewardModel, and returned {type(model).__name__}."
        )
        model.eval().label(demos)  # a wrong shape is best named before it breaks some line of fit()
        trainer = BackendTrainer(environment, self._backend, self._sources, self._reshape, run)
        data = LearnerData(cls.needs, **self._sources | Sources(trainer=lambda: trainer))
        self.learner.fit(run.place(model).train(), data, PluginRun(run, "fit"))
        model.eval()

    def answer(self) -> None:
        """As after a round of a judge's answers."""
        data = LearnerData(self.learner.needs, **self._sources | Sources(judged=lambda: self._answers))
        self.learner.update(
            self.model.train(), data, PluginRun(ShortRun(machine=self._machine, rounds=ROUNDS), "update")
        )
        self.model.eval()

    def with_rounds(
        self, steps: int, checkpoint: Path | None = None, stop: Callable[[int], bool] = lambda done: False
    ) -> Any:
        """The model after RL, if the learner has an `update`. RL saves to `checkpoint`, and goes on from there."""
        if not self.learner.updates_in_rounds():
            return self.model
        spaces, learner = self._environment.spaces, type(self.learner)(self.learner.config)
        run = ShortRun(machine=replace(self._machine, checkpoint_seconds=0), steps=steps, checkpoint=checkpoint)
        rounds = Rounds(learner, self._sources, self._reshape, run, stream(0, "update"))
        problem = Problem(self._environment, TrainingReward(self.model, spaces, self._reshape(self.model)), rounds)

        def watch(done: int) -> None:
            if stop(done):
                raise StopTraining

        train_agent(self._backend, self._backend.build(spaces), problem, run, watch)
        return self.model


def _resuming(cls: type[RewardLearner], environment: Environment) -> None:
    """A run that was stopped must end as one that was not."""
    stop, episodes = ROUNDS * ROUND_STEPS, _held_out(environment)
    steps = stop + ROUND_STEPS  # no update follows the last rollout, and one must follow the resume
    whole = _Trial(cls, environment).with_rounds(steps)
    with TemporaryDirectory() as folder:
        checkpoint = Path(folder, "checkpoint")
        _Trial(cls, environment).with_rounds(steps, checkpoint, lambda done: done >= stop)
        resumed = _Trial(cls, environment).with_rounds(steps, checkpoint)
    expect(
        np.array_equal(whole.label(episodes), resumed.label(episodes)),
        "After a resume, update() gives other rewards. Keep what it carries from round to round, such as an optimiser,"
        " in the model or through run.keep(), and not on self.",
    )


def _answering(cls: type[RewardLearner], environment: Environment) -> None:
    episodes = _held_out(environment)
    trial = _Trial(cls, environment)
    before = trial.model.label(episodes)
    trial.answer()
    after = trial.model.label(episodes)
    expect(np.isfinite(after).all(), "After update(), its rewards are NaN or infinite.")
    expect(
        not np.array_equal(before, after), "update() leaves the rewards as they were, so answers would teach nothing."
    )


def _mechanics(cls: type[RewardLearner], environment: Environment) -> None:
    episodes = _held_out(environment)
    trial = _Trial(cls, environment)
    learner, model = trial.learner, trial.with_rounds(2 * ROUND_STEPS)
    rewards = model.label(episodes)
    expect(np.isfinite(rewards).all(), "Its rewards are NaN or infinite.")
    expect(
        np.array_equal(rewards, model.label(episodes)),
        "The same steps get different rewards each time. Use randomness only when model.training is True.",
    )
    with torch.no_grad():
        alone = [model.rewards(episodes, np.array([step])).item() for step in range(0, len(rewards), 13)]
    expect(
        np.allclose(alone, rewards[::13], atol=1e-4, rtol=1e-3),
        "A step's reward depends on the rest of its batch. Do not normalise or pool over the first dimension.",
    )
    restored = reloaded(learner, model, environment).label(episodes)
    expect(np.allclose(restored, rewards, atol=1e-5, rtol=1e-4), LOST_STATE.format("rewards"))
    again = _Trial(cls, environment).with_rounds(2 * ROUND_STEPS).label(episodes)
    expect(np.array_equal(again, rewards), UNSEEDED.format("rewards"))


def _learning_to_push(cls: type[RewardLearner], environment: Environment) -> None:
    """In both directions, from the same first weights, so that an untrained model cannot pass by luck."""
    for direction in (1, -1):
        run = ShortRun(seconds=LEARNING_SECONDS)
        model = _Trial(cls, environment, run, direction).with_rounds(LEARNING_STEPS, stop=run.overdue)
        held_out = _pushing(environment, direction, np.linspace(0, 1, 40), "held out")
        assert held_out.returns is not None
        learned = held_out.episodes.totals(model.label(held_out.episodes))
        correlation = pearson(learned, direction * held_out.returns) or 0.0
        advice = (
            f"It was stopped after {LEARNING_SECONDS} s: give it check_settings that learn sooner."
            if run.cut
            else "Does fit() step an optimiser, with better episodes ranked higher?"
        )
        expect(
            correlation >= LEAST_CORRELATION,
            f"It does not learn that a cart should go {'forward' if direction > 0 else 'backward'}: learned and true "
            f"returns have r = {correlation:.2f}, below {LEAST_CORRELATION}. {advice}",
        )


def _learning(cls: type[RewardLearner], environment: Environment) -> None:
    """A learner that rewards progress has to see it, so one that fails gets a second try, with an odometer."""
    try:
        _learning_to_push(cls, environment)
    except JobError:
        spec = environment.spec
        _learning_to_push(cls, open_environment(spec.model_copy(update={"kwargs": spec.kwargs | {"odometer": True}})))


def learner_on(machine: Machine, cls: type[RewardLearner], environment: Environment) -> None:
    trial, episodes = _Trial(cls, environment, ShortRun(machine=machine, rounds=ROUNDS)), _held_out(environment)
    if "judged" in cls.needs and not cls.updates_in_rounds():
        trial.answer()
    rewards = trial.with_rounds(2 * ROUND_STEPS).label(episodes)
    restored = reloaded(trial.learner, trial.model, environment).label(episodes)
    expect(np.allclose(restored, rewards, atol=1e-2, rtol=1e-2), ELSEWHERE.format("rewards"))


def learner_findings(cls: type[RewardLearner]) -> Iterator[Finding]:
    further = {}
    if cls.updates_in_rounds():
        further["update: resuming between rounds"] = _resuming
    elif cls.updates_in_rounds(with_a_judge=True) and "judged" in cls.needs:
        further["update: a judge's answers"] = _answering
    return examine(cls, _mechanics, _learning, further)
