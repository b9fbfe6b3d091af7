"""The environments handed to plugins, over simulators whose true reward stays on this side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from drasrl_bench.api.stepping import BatchedEnv, TrainingEnv, Transition
from drasrl_bench.envs.base import Environment, Outcome
from drasrl_bench.episodes.collect import add_noise
from drasrl_bench.errors import JobError
from drasrl_bench.seeding import draw_seeds
from drasrl_bench.spaces import blank
from drasrl_bench.training.curve import ReturnCurve
from drasrl_bench.training.moving import Mover
from drasrl_bench.training.objectives import Objective
from drasrl_bench.training.rollouts import Rollout


class PlainEnv(BatchedEnv):
    """With `masked`, frames come without the score, which is the true reward."""

    def __init__(
        self, environment: Environment, count: int, rng: np.random.Generator, threads: int = 1, masked: bool = False
    ) -> None:
        self.spaces, self.count = environment.spaces, count
        self._simulator = environment.simulator(draw_seeds(rng, count), threads)
        self._shown = environment.spaces.mask if masked else np.asarray

    @property
    def observations(self) -> np.ndarray:
        return self._shown(self._simulator.observations)

    def step(self, actions: np.ndarray) -> Transition:
        expected = (self.count,) if self.spaces.discrete else (self.count, self.spaces.action_size)
        if np.shape(actions) != expected:
            raise JobError(f"step() takes actions of shape {expected}, and was given shape {np.shape(actions)}.")
        actions = self.spaces.clip(actions)
        if np.isnan(actions.sum()):
            raise JobError("Training diverged: the policy's actions are NaN.")
        outcome = self._carry_out(actions)
        terminated = outcome.terminated if outcome.life_lost is None else outcome.terminated | outcome.life_lost
        return Transition(
            self._shown(outcome.observations), self._shown(outcome.reached), terminated, outcome.truncated
        )

    def _carry_out(self, actions: np.ndarray) -> Outcome:
        return self._simulator.step(actions)

    def close(self) -> None:
        self._simulator.close()


class ObjectiveEnv(PlainEnv):
    """The harness's side of a `TrainingEnv`."""

    def __init__(
        self,
        environment: Environment,
        objective: Objective,
        count: int,
        rng: np.random.Generator,
        curve: ReturnCurve,
        threads: int = 1,
        masked: bool = False,
        noise_levels: Sequence[float] = (),
        device: str = "cpu",
    ) -> None:
        super().__init__(environment, count, rng, threads, masked)
        self.objective, self.noise_levels = objective, np.resize(noise_levels, count) if len(noise_levels) else None
        self._environment, self._curve, self._threads, self._rng = environment, curve, threads, rng
        self._pending: list[tuple[np.ndarray, np.ndarray, Outcome]] = []
        self._move, self._masked = Mover(torch.device(device)), masked

    @property
    def observation_tensor(self) -> Tensor:
        moved = self._move(self._simulator.observations)
        return blank(moved.clone(), self.spaces.mask_rows) if self._masked else moved

    @property
    def can_be_saved(self) -> bool:
        return self._simulator.state_dict() is not None

    def _carry_out(self, actions: np.ndarray) -> Outcome:
        if self.noise_levels is not None:
            actions = add_noise(self.spaces, actions, self.noise_levels, "uniform", self._rng)
        before, outcome = self._simulator.observations, self._simulator.step(actions)
        self._pending.append((before, actions.copy(), outcome))
        return outcome

    def rewards(self) -> np.ndarray:
        pending, self._pending = self._pending, []
        if not pending:
            return np.empty((0, self.count), dtype=np.float32)
        before, actions, outcomes = (list(column) for column in zip(*pending, strict=True))
        true = np.array([outcome.rewards for outcome in outcomes])
        terminated = np.array([outcome.terminated for outcome in outcomes])
        ended = terminated | [outcome.truncated for outcome in outcomes]
        rollout = Rollout(before, [outcome.reached for outcome in outcomes], np.array(actions), terminated, ended)
        rewards, learned = self.objective.pay(rollout, true, self._move)
        self._move.keep_only(self._simulator.observations)
        self._curve.add(true, learned, ended)
        return rewards.astype(np.float32)

    def require_paid(self) -> None:
        if self._pending:
            raise JobError("The backend called run.advance() with steps whose rewards() it had not asked for.")

    def state_dict(self) -> dict[str, Any]:
        self.require_paid()
        return {
            "objective": self.objective.state_dict(),
            "curve": self._curve.state_dict(),
            "simulator": self._simulator.state_dict(),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.objective.load_state_dict(state["objective"])
        self._curve.load_state_dict(state["curve"])
        self._rng.bit_generator.state = state["rng"]
        if state["simulator"] is not None:
            self._simulator.load_state_dict(state["simulator"])
            return
        # This simulator's state cannot be saved, so its episodes begin anew, from seeds not yet used.
        self._simulator.close()
        self._simulator = self._environment.simulator(draw_seeds(self._rng, self.count), self._threads)
        self._curve.restart()
        self.objective.restart()


class BackendEnv(TrainingEnv):
    """All of an `ObjectiveEnv` that a backend may see."""

    def __init__(self, env: ObjectiveEnv) -> None:
        self.spaces, self.count, self._env = env.spaces, env.count, env

    @property
    def observations(self) -> np.ndarray:
        return self._env.observations

    @property
    def observation_tensor(self) -> Tensor:
        return self._env.observation_tensor

    def step(self, actions: np.ndarray) -> Transition:
        return self._env.step(actions)

    def rewards(self) -> np.ndarray:
        return self._env.rewards()

    def relabelled(self) -> np.ndarray | None:
        return self._env.objective.relabelled()
