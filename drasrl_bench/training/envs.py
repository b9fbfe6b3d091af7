"""The environments handed to plugins, over simulators whose true reward stays on this side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from drasrl_bench.envs.base import Environment, Outcome
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import JobError
from drasrl_bench.interface.envs import BatchedEnv, RewardFreeEnv, TrainingEnv, Transition
from drasrl_bench.interface.reward_model import RewardModel
from drasrl_bench.seeding import draw_seeds
from drasrl_bench.training.curve import Curve
from drasrl_bench.training.labelling import Labeller
from drasrl_bench.training.shaping import Shaper, Shaping


@dataclass(frozen=True)
class Learned:
    model: RewardModel
    shaping: Shaping


Objective = Learned | Literal["true-reward", "constant-reward"]


class PlainEnv(BatchedEnv):
    def __init__(self, environment: Environment, count: int, rng: np.random.Generator, threads: int = 1) -> None:
        self.spaces, self.count = environment.spaces, count
        self._simulator = environment.simulator(draw_seeds(rng, count), threads)

    @property
    def observations(self) -> np.ndarray:
        return self._simulator.observations

    def step(self, actions: np.ndarray) -> Transition:
        expected = (self.count,) if self.spaces.discrete else (self.count, self.spaces.action_size)
        if np.shape(actions) != expected:
            raise JobError(f"step() takes actions of shape {expected}, and was given shape {np.shape(actions)}.")
        before, actions = self.observations, self.spaces.clip(actions)
        if np.isnan(actions.sum()):
            raise JobError("Training diverged: the policy's actions are NaN.")
        outcome = self._simulator.step(actions)
        self._record(before, actions, outcome)
        terminated = outcome.terminated if outcome.life_lost is None else outcome.terminated | outcome.life_lost
        return Transition(outcome.observations, outcome.reached, terminated, outcome.truncated)

    def _record(self, before: np.ndarray, actions: np.ndarray, outcome: Outcome) -> None:
        pass

    def close(self) -> None:
        self._simulator.close()


class ObjectiveEnv(PlainEnv, TrainingEnv):
    def __init__(
        self,
        environment: Environment,
        objective: Objective,
        count: int,
        rng: np.random.Generator,
        curve: Curve,
        threads: int = 1,
    ) -> None:
        super().__init__(environment, count, rng, threads)
        self._environment, self._objective, self._curve, self._threads = environment, objective, curve, threads
        self._pending: list[tuple[np.ndarray, np.ndarray, Outcome]] = []
        self._parts: dict[str, Any] = {"curve": curve}
        self._rng = rng
        if isinstance(objective, Learned):
            self._labeller, self._shaper = Labeller(objective.model, self.spaces, count), Shaper(objective.shaping)
            self._parts |= {"labeller": self._labeller, "shaper": self._shaper}

    def _record(self, before: np.ndarray, actions: np.ndarray, outcome: Outcome) -> None:
        self._pending.append((before, actions, outcome))

    def rewards(self) -> np.ndarray:
        pending, self._pending = self._pending, []
        if not pending:
            return np.empty((0, self.count), dtype=np.float32)
        before, taken, outcomes = (list(column) for column in zip(*pending, strict=True))
        true = np.array([outcome.rewards for outcome in outcomes])
        ended = np.array([outcome.terminated for outcome in outcomes]) | [outcome.truncated for outcome in outcomes]
        learned = np.full(true.shape, np.nan)
        if isinstance(self._objective, Learned):
            actions = np.array(taken)
            raw = self._labeller.label(before, actions, [outcome.reached for outcome in outcomes], ended)
            rewards, learned = self._shaper.shape(raw, actions), self._objective.shaping.fixed(raw, actions)
        elif self._objective == "constant-reward":
            rewards = np.ones(true.shape)
        elif np.isfinite(true).all():
            rewards = self._environment.training_rewards(true)
        else:
            raise JobError("This stage trains on the true reward, and the environment gives none.")
        self._curve.add(true, learned, ended)
        return rewards.astype(np.float32)

    def state_dict(self) -> dict[str, Any]:
        if self._pending:
            raise JobError("The backend called run.advance() with steps whose rewards() it had not asked for.")
        parts = {name: part.state_dict() for name, part in self._parts.items()}
        return parts | {"simulator": self._simulator.state_dict(), "rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        self._rng.bit_generator.state = state["rng"]
        if state["simulator"] is not None:
            self._simulator.load_state_dict(state["simulator"])
            return
        # This simulator's state cannot be saved, so its episodes begin anew, from seeds not yet used.
        self._simulator.close()
        self._simulator = self._environment.simulator(draw_seeds(self._rng, self.count), self._threads)
        self._curve.restart()
        if isinstance(self._objective, Learned):
            self._labeller.restart()


class LearnerEnv(RewardFreeEnv):
    def __init__(self, environment: Environment, rng: np.random.Generator, threads: int = 1) -> None:
        self.spaces, self.time_limit = environment.spaces, environment.time_limit
        self._environment, self._rng, self._threads = environment, rng, threads

    def rollouts(self, act: Callable[[np.ndarray], np.ndarray], noise_levels: np.ndarray) -> Episodes:
        levels = np.asarray(noise_levels, dtype=float)

        def masked(observations: np.ndarray) -> np.ndarray:
            return act(self.spaces.mask(observations))

        return play(
            self._environment, masked, len(levels), self._rng, noise_levels=levels, threads=self._threads
        ).episodes

    def batch(self, count: int) -> BatchedEnv:
        return _MaskedEnv(self._environment, count, self._rng, self._threads)


class _MaskedEnv(PlainEnv):
    """The score on the screen is the true reward, so a learner's frames come without it."""

    @property
    def observations(self) -> np.ndarray:
        return self.spaces.mask(super().observations)

    def step(self, actions: np.ndarray) -> Transition:
        step, mask = super().step(actions), self.spaces.mask
        return Transition(mask(step.observations), mask(step.reached), step.terminated, step.truncated)
