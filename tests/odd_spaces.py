"""Environments with unusual spaces and speeds. Each pays for action values that equal what it shows."""

import copy
import os
import random
import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces

KINDS = {
    "multi": (spaces.MultiDiscrete([3, 2], start=[1, -1]), spaces.MultiDiscrete([3, 2], start=[1, -1], dtype=np.int32)),
    "binary": (spaces.MultiBinary(3), spaces.MultiBinary(3)),
    "tuple": (spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(-1, 1, (2,))]), spaces.Discrete(3, start=1)),
    "dict": (spaces.Dict(goal=spaces.Box(-1, 1, (2,)), mode=spaces.Discrete(2)), spaces.Box(-2, 3, (2,))),
    "image": (spaces.Box(0, 255, (64, 72, 3), np.uint8), spaces.Discrete(2)),
    "stack": (spaces.Box(0, 255, (2, 8, 10, 3), np.uint8), spaces.Box(-1, 1, (2,))),
    "camera": (
        spaces.Dict(camera=spaces.Box(0, 255, (2, 8, 10, 3), np.uint8), goal=spaces.Box(-1, 1, (2,))),
        spaces.Box(-1, 1, (2,)),
    ),
    "unbounded": (spaces.Box(-1, 1, (2,)), spaces.Box(np.float32([-np.inf, 0]), np.float32([np.inf, 1]))),
}


def echo(observation):
    """The best policy, of all but `image`."""
    if isinstance(observation, dict | tuple):
        return observation["goal"] if isinstance(observation, dict) else observation[0]
    return observation[0, 0, 0, :2] / 255 if np.ndim(observation) == 4 else observation


class Echo(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, kind="multi", render_mode=None):
        self.observation_space, self.action_space = copy.deepcopy(KINDS[kind])
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        wanted = echo(self.shown)
        miss = np.abs(np.subtract(action, wanted if np.ndim(wanted) < 3 else wanted[0, 0, 0] > 127, dtype=float)).sum()
        self.shown = self.observation_space.sample()
        return self.shown, -float(miss), False, False, {}

    def render(self):
        return np.full((31, 45, 3), (200, 30, 30), np.uint8)


class Slow(gym.Env):
    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,)), spaces.Box(-1, 1, (1,))

    def __init__(self, draws_globally=False, dies_elsewhere=None):
        self._globally, self._home = draws_globally, dies_elsewhere

    def _observe(self):
        noise = np.random.normal() + random.random() if self._globally else self.np_random.normal()  # noqa: NPY002
        return np.float32([self.place, noise])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0.0
        return self._observe(), {}

    def step(self, action):
        time.sleep(0.0005)
        if self._home and os.getpid() != self._home:
            os._exit(7)
        self.place += float(action[0])
        return self._observe(), self.place, abs(self.place) > 1.5, False, {"process": os.getpid()}


gym.register("Echo-v0", entry_point=Echo, max_episode_steps=10)
gym.register("Slow-v0", entry_point=Slow, max_episode_steps=8)
