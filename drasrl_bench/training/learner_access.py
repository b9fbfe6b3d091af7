"""The environment and the RL that a reward learner is lent. Neither shows it a true reward, or the score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drasrl_bench.api import Backend, BatchedEnv, RewardFreeEnv, RewardLearner, RewardModel, Trained, Trainer
from drasrl_bench.api.learner import Sources
from drasrl_bench.base.seeds import stream
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import Noise, play
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import PlainEnv, Problem
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.rounds import Rounds
from drasrl_bench.training.shaping import Shaping
from drasrl_bench.training.stage_run import StageRun


class LearnerEnv(RewardFreeEnv):
    def __init__(
        self, environment: Environment, rng: np.random.Generator, threads: int = 1, noise: Noise = "uniform"
    ) -> None:
        self.spaces, self.time_limit = environment.spaces, environment.time_limit
        self._environment, self._rng, self._threads, self._noise = environment, rng, threads, noise

    def rollouts(self, act: Callable[[np.ndarray], np.ndarray], noise_levels: np.ndarray) -> Episodes:
        levels = np.asarray(noise_levels, dtype=float)
        return play(
            self._environment,
            lambda observations: act(self.spaces.mask(observations)),
            len(levels),
            self._rng,
            noise_levels=levels,
            noise=self._noise,
            threads=self._threads,
        ).episodes

    def batch(self, count: int) -> BatchedEnv:
        return PlainEnv(self._environment, count, self._rng, self._threads, masked=True)


@dataclass(frozen=True)
class BackendTrainer(Trainer):
    _environment: Environment
    _backend: Backend
    _sources: Sources
    _reshape: Callable[[RewardModel], Shaping]
    _run: StageRun

    def train(
        self,
        model: RewardModel,
        steps: int,
        learner: RewardLearner | None = None,
        noise_levels: Sequence[float] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Trained:
        spaces, config, seed = self._environment.spaces, self._backend.config, int(self._run.rng.integers(2**32))
        known = {key: value for key, value in (settings or {}).items() if key in type(config).model_fields}
        backend = type(self._backend)(type(config)(**(dict(config) | known)))
        run, training = replace(self._run, rng=stream(seed, "backend"), steps=steps, checkpoint=None), model.training
        policy = backend.build(spaces)
        reward = TrainingReward(model, spaces, self._reshape(run.place(model).eval()))
        rounds = Rounds(learner, self._sources, self._reshape, run, stream(seed, "update")) if learner else None
        train_agent(
            backend, policy, Problem(self._environment, reward, rounds, masked=True, noise_levels=noise_levels), run
        )
        model.train(training)
        return Trained(policy, lambda episodes: reward.label(episodes).rewards)
