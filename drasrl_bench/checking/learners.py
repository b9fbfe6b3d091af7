"""The checks of a reward learner."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from drasrl_bench.checking.bench import (
    UNSEEDED,
    Finding,
    ShortRun,
    configured,
    examine,
    expect,
    lost_state,
    reloaded,
)
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.interface.plugins import LearnerData, RewardLearner
from drasrl_bench.interface.reward_model import RewardModel
from drasrl_bench.reporting.statistics import pearson
from drasrl_bench.seeding import stream
from drasrl_bench.training.envs import LearnerEnv

ROUNDS = 3
LEARNING_SECONDS = 15
LEAST_CORRELATION = 0.8


def _pushing(environment: Environment, direction: int, levels: np.ndarray, name: str) -> Recording:
    """Episodes of a demonstrator that always pushes the cart one way."""

    def act(observations: np.ndarray) -> np.ndarray:
        discrete = environment.spaces.discrete
        return (
            np.full(len(observations), 1 + (direction > 0))
            if discrete
            else np.full((len(observations), 1), direction * 0.8)
        )

    return play(environment, act, len(levels), stream(0, name), noise_levels=levels)


def _fitted(cls: type[RewardLearner], environment: Environment, run: ShortRun, direction: int = 1) -> tuple[Any, Any]:
    learner = configured(cls, environment)
    demos = _pushing(environment, direction, np.full(4, 0.1), "demos").episodes
    demos = Episodes(demos.storage, demos.actions, demos.lengths, demos.terminated)
    ranked = _pushing(environment, direction, np.linspace(0, 1, 6).repeat(4), "ranked").episodes
    model = learner.build(environment.spaces)
    expect(isinstance(model, RewardModel), f"build() must return a RewardModel, and returned {type(model).__name__}.")
    model.eval().label(demos)  # a wrong shape is best named before it breaks some line of fit()
    learner.fit(
        run.place(model).train(),
        LearnerData.for_needs(cls.needs, demos, ranked, LearnerEnv(environment, stream(0, "env"))),
        run,
    )
    return learner, model.eval()


def _mechanics(cls: type[RewardLearner], environment: Environment) -> None:
    episodes = _pushing(environment, 1, np.array([0.0, 1.0]), "held out").episodes
    learner, model = _fitted(cls, environment, ShortRun(ROUNDS))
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
    expect(
        np.allclose(reloaded(learner, model, environment).label(episodes), rewards, atol=1e-5, rtol=1e-4),
        lost_state("rewards"),
    )
    expect(
        np.array_equal(_fitted(cls, environment, ShortRun(ROUNDS))[1].label(episodes), rewards),
        UNSEEDED.format("rewards"),
    )


def _learning(cls: type[RewardLearner], environment: Environment) -> None:
    """In both directions, from the same first weights, so that an untrained model cannot pass by luck."""
    for direction in (1, -1):
        run = ShortRun(seconds=LEARNING_SECONDS)
        _, model = _fitted(cls, environment, run, direction)
        held_out = _pushing(environment, direction, np.linspace(0, 1, 40), "held out")
        assert held_out.returns is not None
        correlation = (
            pearson(held_out.episodes.totals(model.label(held_out.episodes)), direction * held_out.returns) or 0.0
        )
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


def learner_findings(cls: type[RewardLearner]) -> Iterator[Finding]:
    return examine(cls, _mechanics, _learning)
