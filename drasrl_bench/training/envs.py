"""The environments handed to plugins, over simulators whose true reward stays on this side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from drasrl_bench.api import Backend, BatchedEnv, CloningPenalty, Policy, Replay, TrainingEnv, Transition
from drasrl_bench.base import JobError
from drasrl_bench.base.seeds import draw_seeds, stream
from drasrl_bench.envs.base import Environment, Outcome
from drasrl_bench.envs.spaces import blank
from drasrl_bench.episodes.collect import add_noise
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.training.curve import ReturnCurve
from drasrl_bench.training.device_cache import DeviceCache
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.refresher import Refresher
from drasrl_bench.training.replay import StoredSteps
from drasrl_bench.training.reward import Rule, TrainingReward, true_reward
from drasrl_bench.training.rounds import Rounds
from drasrl_bench.training.stage_run import StageRun


@dataclass(frozen=True)
class Problem:
    """What a backend is set to solve."""

    environment: Environment
    reward: TrainingReward | Rule = true_reward
    rounds: Rounds | None = None
    cloning: CloningPenalty | None = None
    recordings: Mapping[str, Recording] = field(default_factory=dict)
    """The job's episodes that the backend `needs`."""
    masked: bool = False
    noise_levels: Sequence[float] = ()
    """The environments take these in turn: the chance that an action is replaced by a random one."""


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
            self._shown(outcome.observations), self._shown(outcome.next_observations), terminated, outcome.truncated
        )

    def _carry_out(self, actions: np.ndarray) -> Outcome:
        return self._simulator.step(actions)

    def close(self) -> None:
        self._simulator.close()


class RewardedEnv(PlainEnv):
    """The harness's side of a `TrainingEnv`."""

    def __init__(self, problem: Problem, backend: Backend, run: StageRun) -> None:
        count, self._rng = getattr(backend.config, "envs", 1), stream(int(run.rng.integers(2**32)), "simulators")
        super().__init__(problem.environment, count, self._rng, run.machine.simulator_threads, problem.masked)
        self.problem, self.curve, self._threads = problem, ReturnCurve(count, run.steps), run.machine.simulator_threads
        self._levels = np.resize(problem.noise_levels, count) if len(problem.noise_levels) else None
        self._pending: list[tuple[np.ndarray, np.ndarray, Outcome]] = []
        self._move, self.replays, self._uncollected = DeviceCache(run.device), backend.replay, False
        learned = problem.reward if isinstance(problem.reward, TrainingReward) else None
        self.stored, self._refresher = StoredSteps(self.spaces, learned), None
        if learned:
            self._labeller = Labeller(learned, count, self._move)
            self._refresher = Refresher(learned, self._labeller, self.stored, problem.rounds, backend.replay, run.steps)
        for name, recording in problem.recordings.items() if backend.replay == "stored" else ():
            if learned:
                self.stored.add_episodes(name, recording.episodes, np.full(recording.episodes.step_count, np.nan))
            elif recording.rewards is not None:
                self.stored.add_episodes(
                    name, recording.episodes, problem.reward(problem.environment, recording.rewards)
                )

    @property
    def observation_tensor(self) -> Tensor:
        moved = self._move(self._simulator.observations)
        return blank(moved.clone(), self.spaces.mask_rows) if self.problem.masked else moved

    @property
    def can_be_saved(self) -> bool:
        return self._simulator.state_dict() is not None

    def _carry_out(self, actions: np.ndarray) -> Outcome:
        if self._levels is not None:
            actions = add_noise(self.spaces, actions, self._levels, "uniform", self._rng)
        before, outcome = self._simulator.observations, self._simulator.step(actions)
        self._pending.append((before, actions.copy(), outcome))
        return outcome

    def rewards(self) -> np.ndarray:
        pending, self._pending, problem = self._pending, [], self.problem
        if not pending:
            return np.empty((0, self.count), dtype=np.float32)
        if self._uncollected:
            raise JobError("The reward has changed, and the backend went on without taking env.relabelled().")
        before, taken, outcomes = (list(column) for column in zip(*pending, strict=True))
        actions, reached = np.array(taken), [outcome.next_observations for outcome in outcomes]
        true = np.array([outcome.rewards for outcome in outcomes])
        terminated = np.array([outcome.terminated for outcome in outcomes])
        ended = terminated | [outcome.truncated for outcome in outcomes]
        if self._refresher:
            self._refresher.observe(labels := self._labeller.label(before, actions, reached, ended))
            rewards, learned = labels.rewards, self._refresher.ranked.of(labels.raw, actions)
        else:
            rewards, learned = problem.reward(problem.environment, true), np.full(true.shape, np.nan)
        if problem.rounds or self.replays in ("stored", "relabelled"):
            before, reached = ([*map(self._shown, states)] for states in (before, reached))
            self.stored.add(before, actions, reached, terminated, ended, rewards)
        self._move.keep_only(self._simulator.observations)
        self.curve.add(true, learned, ended)
        return rewards.astype(np.float32)

    def advance(self, policy: Policy, done: int) -> None:
        if self._pending:
            raise JobError("The backend called run.advance() with steps whose rewards() it had not asked for.")
        if self._refresher and self._refresher.advance(policy, done, self.count, self._levels) and len(self.stored):
            self.stored.forget_rewards()
            self._uncollected = self.replays == "relabelled"

    def take_change(self) -> bool:
        """Whether the reward has changed since a backend that relabels last asked."""
        changed, self._uncollected = self._uncollected, False
        return changed

    def state_dict(self) -> dict[str, Any]:
        return {
            "parts": [part and part.state_dict() for part in (self._refresher, self.curve)],
            "stored": [self.stored.state_dict(), self._uncollected],
            "simulator": self._simulator.state_dict(),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for part, own in zip((self._refresher, self.curve), state["parts"], strict=True):
            if part:
                part.load_state_dict(own)
        self.stored.load_state_dict(state["stored"][0])
        self._uncollected, self._rng.bit_generator.state = state["stored"][1], state["rng"]
        if state["simulator"] is not None:
            self._simulator.load_state_dict(state["simulator"])
            return
        # This simulator's state cannot be saved, so its episodes begin anew, from seeds not yet used.
        self._simulator.close()
        self._simulator = self.problem.environment.simulator(draw_seeds(self._rng, self.count), self._threads)
        self.curve.restart()
        self.stored.restart()
        if self._refresher:
            self._labeller.restart()


class BackendEnv(TrainingEnv):
    """All of a `RewardedEnv` that a backend may see."""

    def __init__(self, env: RewardedEnv) -> None:
        self.spaces, self.count, self._env, self.took_cloning = env.spaces, env.count, env, False
        self._stored = env.stored

    @property
    def observations(self) -> np.ndarray:
        return self._env.observations

    @property
    def observation_tensor(self) -> Tensor:
        return self._env.observation_tensor

    @property
    def episodes(self) -> dict[str, Episodes]:
        return {name: recording.episodes for name, recording in self._env.problem.recordings.items()}

    @property
    def replay(self) -> Replay:
        if self._env.replays != "stored":
            raise JobError('The backend reads env.replay without asking for it. Set its `replay` to "stored".')
        return self._stored

    @property
    def cloning(self) -> CloningPenalty | None:
        self.took_cloning = True
        return self._env.problem.cloning

    def step(self, actions: np.ndarray) -> Transition:
        return self._env.step(actions)

    def rewards(self) -> np.ndarray:
        return self._env.rewards()

    def relabelled(self) -> np.ndarray | None:
        if not self._env.take_change():
            return None
        return self._stored.rewards(np.arange(len(self._stored))).reshape(-1, self.count)
