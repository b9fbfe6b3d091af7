"""MuJoCo locomotion: the physics of all simulators in one call, and their rules in numpy.

That call came with MuJoCo 4.2. With an older release, Gymnasium steps the copies one by one.
"""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from drasrl_bench.envs.base import CLIP_SECONDS, Clip, EnvSpec, Outcome, Simulator
from drasrl_bench.envs.gym import GymEnvironment
from drasrl_bench.envs.locomotion import TASKS, Rules

_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_TORSO = 1
BATCHED = find_spec("mujoco.batch") is not None


class MujocoEnvironment(GymEnvironment):
    family = "MuJoCo"
    parallel_episodes = 50

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        self._task = TASKS[spec.id]
        # Any other keyword argument changes the rules, which then stay Gymnasium's to apply.
        self._standard = set(spec.kwargs) <= {"max_episode_steps"}
        self._stride = max(1, round(self.frames_per_second / 20)) if self._standard else 1
        self.frames_per_second /= self._stride

    def defaults(self) -> dict[str, dict[str, Any]]:
        return {"shaping": {"control_cost": self.spec.kwargs.get("ctrl_cost_weight", self._task.control_cost)}}

    def _simulator(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator:
        if not (self._standard and BATCHED):
            return super()._simulator(seeds, threads, time_limit)
        kind = ContactSimulator if self._task.contact_cost else MujocoSimulator
        return kind(self.make().unwrapped, self._task, seeds, threads, time_limit)

    def make(self, **extra: Any) -> gym.Env:
        # Gymnasium's default camera stands still, and a runner soon leaves its view.
        following = "render_mode" in extra and not self.spec.kwargs.keys() & {"camera_name", "camera_id"}
        return super().make(**extra, **({"camera_name": "track"} if following else {}))

    def _split(self, observations: np.ndarray, model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
        """Positions, with the hidden ones at zero, and velocities."""
        hidden = self._task.hidden_positions
        state = np.pad(observations.astype(np.float64), ((0, 0), (hidden, 0)))
        return state[:, : model.nq], state[:, model.nq : model.nq + model.nv]

    def replay(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray | None:
        if not self._standard:
            return None
        env: Any = self.make().unwrapped
        next_states = []
        for positions, velocities, action in zip(*self._split(observations, env.model), actions, strict=True):
            env.set_state(positions, velocities)
            next_states.append(env.step(action)[0])
        return np.array(next_states)

    def clip(self, seed: int | None, observations: np.ndarray, actions: np.ndarray) -> Clip | None:
        if not self._standard:
            return super().clip(seed, observations, actions)
        env: Any = self.make().unwrapped
        steps = int(CLIP_SECONDS * self.frames_per_second) * self._stride
        positions, velocities = self._split(observations[:steps], env.model)
        hidden = self._task.hidden_positions
        positions[:, :hidden] = np.cumsum(velocities[:, :hidden], axis=0) * env.dt
        return Clip(poses=positions[:: self._stride].round(2).tolist())

    def _viewer(self) -> gym.Env:
        env: Any = self.make(render_mode="rgb_array", width=240, height=240)
        env.unwrapped.model.vis.quality.shadowsize = 0  # shadows take most of a software renderer's time
        env.unwrapped.model.mat_reflectance[:] = 0
        return env

    def render(self, clip: Clip) -> Iterator[np.ndarray]:
        if clip.poses is None:
            yield from super().render(clip)
            return
        with self._viewer() as wrapped:
            env: Any = wrapped.unwrapped
            for pose in clip.poses:
                env.set_state(np.array(pose), np.zeros(env.model.nv))
                yield env.render()


class MujocoSimulator(Simulator):
    """Equal to the Gymnasium task `env` step for step. That task itself draws each episode's first state."""

    def __init__(self, env: Any, task: Rules, seeds: Sequence[int], threads: int, time_limit: int) -> None:
        from mujoco.batch import Batch

        self._env, self._task, self._time_limit = env, task, time_limit
        self._batch = Batch(env.model, len(seeds), threads)
        self._positions, self._velocities, self._controls = self._batch.qpos, self._batch.qvel, self._batch.ctrl
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._episode_steps = np.zeros(len(seeds), dtype=np.int64)
        self._x = np.zeros(len(seeds))
        self.observations = np.array([self._reset(slot) for slot in range(len(seeds))])

    def _reset(self, slot: int) -> np.ndarray:
        self._env.np_random = self._rngs[slot]
        observation, _ = self._env.reset()
        mujoco.mj_getState(self._env.model, self._env.data, self._batch.state[slot], _STATE)
        self._episode_steps[slot], self._x[slot] = 0, self._positions[slot, 0]
        return observation

    def _simulate(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Advance the physics. Returns how far along each robot is, and its contact forces if the task has them."""
        self._batch.step(nstep=self._env.frame_skip)
        return self._positions[:, 0].copy(), None

    def _step(self, actions: np.ndarray) -> Outcome:
        task = self._task
        self._controls[:] = actions
        x, forces = self._simulate()
        rewards = (x - self._x) / self._env.dt
        self._x = x
        terminated = np.zeros(len(x), dtype=bool)
        if task.healthy:
            healthy = task.healthy(self._positions, self._velocities)
            rewards += healthy
            terminated = ~healthy
        costs = task.control_cost * np.square(actions).sum(axis=1)
        limit = task.speed_limit
        parts = [
            self._positions[:, task.hidden_positions :],
            self._velocities if limit is None else self._velocities.clip(-limit, limit),
        ]
        if forces is not None:
            costs = costs + task.contact_cost * np.square(forces).sum(axis=1)
            parts.append(forces[:, 6:])
        self.observations = next_states = np.concatenate(parts, axis=1, dtype=self.observations.dtype)
        self._episode_steps += 1
        truncated = (self._episode_steps >= self._time_limit) & ~terminated
        (ended,) = (terminated | truncated).nonzero()
        if len(ended):
            self.observations = next_states.copy()
            self.observations[ended] = [self._reset(slot) for slot in ended.tolist()]
        return Outcome(self.observations, next_states, rewards - costs, terminated, truncated)

    def state_dict(self) -> dict[str, Any]:
        return {
            "physics": self._batch.state,
            "rngs": [rng.bit_generator.state for rng in self._rngs],
            "ages": self._episode_steps,
            "x": self._x,
            "observations": self.observations,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._batch.state[:] = state["physics"]
        for rng, saved in zip(self._rngs, state["rngs"], strict=True):
            rng.bit_generator.state = saved
        self._episode_steps, self._x, self.observations = state["ages"], state["x"], state["observations"]


class ContactSimulator(MujocoSimulator):
    """Contact forces need `mj_rnePostConstraint` after the step, which a batch cannot call: step one by one."""

    def _simulate(self) -> tuple[np.ndarray, np.ndarray | None]:
        model, data = self._env.model, self._env.data
        x, forces = np.empty(len(self._x)), np.empty((len(self._x), *data.cfrc_ext.shape))
        for slot, state in enumerate(self._batch.state):
            mujoco.mj_setState(model, data, state, _STATE)
            mujoco.mj_step(model, data, self._env.frame_skip)
            mujoco.mj_rnePostConstraint(model, data)
            mujoco.mj_getState(model, data, state, _STATE)
            x[slot], forces[slot] = data.xpos[_TORSO, 0], data.cfrc_ext
        return x, forces.clip(-1, 1).reshape(len(x), -1)
