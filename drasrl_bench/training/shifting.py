"""RL with action chunks: the clone is frozen, and a backend learns to add one shift to each of its chunks.

To the backend that is a task like any other, whose step is a chunk and whose action is the shift.
"""

from typing import Any

import numpy as np
from torch import Tensor

from drasrl_bench.api import Policy, Transition
from drasrl_bench.base import JobError
from drasrl_bench.envs.spaces import Spaces, blank
from drasrl_bench.episodes.chunks import Unrolled
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.clones import ChunkClone
from drasrl_bench.training.envs import BackendEnv, RewardedEnv
from drasrl_bench.training.replay import StoredSteps
from drasrl_bench.training.stage_run import PluginRun, StageRun


def shift_spaces(spaces: Spaces) -> Spaces:
    ones = (1.0,) * spaces.action_size
    return Spaces(**dict(spaces) | {"action_low": tuple(-one for one in ones), "action_high": ones})


class Shifted(Policy):
    """`shift` is a backend's policy on `shift_spaces`. Its ±1 is the clone's `stride`."""

    def __init__(self, clone: ChunkClone, shift: Policy) -> None:
        super().__init__(clone.spaces)
        self.clone, self.shift, self.chunk, self.normalizer = clone.requires_grad_(False), shift, clone.chunk, None

    def forward(self, observations: Tensor) -> Tensor:
        rows = self.spaces.mask_rows
        chunks = self.clone(blank(observations.clone(), rows) if rows else observations).clamp(-1, 1)
        return chunks + self.clone.stride * self.shift(observations).clamp(-1, 1)[:, None]

    def shifted(self, observations: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        spaces, moves = self.spaces, self.clone.stride.cpu().numpy() * shifts[:, None]
        return spaces.clip(spaces.from_unit(spaces.to_unit(self.clone.act(observations)) + moves))

    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        return self.shifted(observations, self.shift.act(observations, rng))

    def log_probability(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        raise JobError("This learner needs the probability of single actions. Set action_chunk to 1.")


class StoredChunks(StoredSteps):
    """Their rewards are those of the stored `steps`, which each of `count` environments took `chunk` at a time."""

    def __init__(self, spaces: Spaces, steps: StoredSteps, count: int, chunk: int) -> None:
        super().__init__(spaces, None)
        self._steps, self._count, self._chunk = steps, count, chunk

    def rewards(self, steps: np.ndarray) -> np.ndarray:
        time, slot = np.divmod(steps[..., None], self._count)
        parts = (time * self._chunk + np.arange(self._chunk)) * self._count + slot
        goes_on = self._steps.following[parts[..., :-1]] >= 0
        counted = np.insert(goes_on, 0, True, axis=-1).cumprod(axis=-1, dtype=np.float32)
        return (self._steps.rewards(parts) * counted).mean(axis=-1)


class ShiftEnv(BackendEnv):
    """A step's reward is the mean over its chunk, with 0 after an episode's end.

    Where an episode ends within a chunk, the clone alone begins the next until the other environments are done.
    """

    def __init__(self, env: RewardedEnv, policy: Shifted) -> None:
        super().__init__(env)
        self.spaces, self._policy = policy.shift.spaces, policy
        self._stored = StoredChunks(self.spaces, env.stored, env.count, policy.chunk)
        self._pending: list[tuple[np.ndarray, ...]] = []

    @property
    def episodes(self) -> dict[str, Episodes]:
        """None, since no recorded episode was played by shifts."""
        return {}

    def step(self, actions: np.ndarray) -> Transition:
        before, shifts, ended = self.observations, self.spaces.clip(actions), np.zeros(self.count, dtype=bool)
        reached, terminated, counted = before.copy(), ended.copy(), []
        act = Unrolled(lambda states: self._policy.shifted(states, shifts * ~ended[:, None]))
        for _ in range(self._policy.chunk):
            step, going = self._env.step(act(self.observations)), ~ended
            reached[going], terminated[going] = step.reached[going], step.terminated[going]
            counted.append(going)
            for slot in np.flatnonzero(step.terminated | step.truncated).tolist():
                ended[slot] = True
                act.reset(slot)
        self._pending.append((before, shifts, reached, terminated, ended, np.array(counted)))
        return Transition(self.observations, reached, terminated, ended & ~terminated)

    def rewards(self) -> np.ndarray:
        pending, self._pending, rewards = self._pending, [], self._env.rewards()
        if not pending:
            return rewards
        before, shifts, reached, terminated, ended, counted = map(np.array, zip(*pending, strict=True))
        rewards = (rewards.reshape(counted.shape) * counted).mean(axis=1)
        if self._env.replays in ("stored", "relabelled"):
            self._stored.add(before, shifts, reached, terminated, ended, rewards)
        return rewards

    def state_dict(self) -> dict[str, Any]:
        return self._stored.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._stored.load_state_dict(state)
        if not self._env.can_be_saved:
            self._stored.restart()


class ChunkRun(PluginRun):
    """It counts in chunks."""

    def __init__(self, run: StageRun, chunk: int) -> None:
        super().__init__(run, "backend")
        self._chunk, self.steps = chunk, -(-run.steps // chunk)

    def resume(self, **parts: Any) -> int:
        return super().resume(**parts) // self._chunk

    def advance(self, done: int) -> None:
        super().advance(done * self._chunk)
