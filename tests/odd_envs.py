"""Small environments with unusual spaces or known answers."""

import gymnasium as gym
import numpy as np

from drasrl_bench.envs.toy import Cart


class Counter(gym.Env):
    """Observes its step number and the last action. Copies take their lengths from `lengths` in turn."""

    made = 0

    def __init__(self, lengths=(3,), observations=None, actions=None):
        self.length, Counter.made = lengths[Counter.made % len(lengths)], Counter.made + 1
        self.observation_space = observations or gym.spaces.Box(-np.inf, np.inf, (2,))
        self.action_space = actions or gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.time += 1
        return np.float32([self.time, action[0]]), 1.0, self.time == self.length, False, {}


class Scaled(Cart):
    """The toy task with its reward times `factor`, or with none."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, None if self.factor is None else self.factor * reward, *rest


class Goal(gym.Env):
    """Dict observations, actions from 10 to 30, `is_success` and no reward."""

    observation_space = gym.spaces.Dict(
        {"place": gym.spaces.Box(-9, 9, (1, 1)), "side": gym.spaces.Discrete(2, start=5)}
    )
    action_space = gym.spaces.Box(10, 30, (1,))

    def observe(self):
        return {"place": np.float32([[self.place]]), "side": 5 + int(self.place > 0)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0.0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.place += (float(action[0]) - 20) / 50
        return self.observe(), None, self.place > 1, False, {"is_success": self.place > 1}


class Finish(Cart):
    """The toy task as a race: each step costs 1, until the cart has come far enough."""

    def reset(self, **options):
        self.place = 0.0
        return super().reset(**options)

    def step(self, action):
        observation, speed, *_ = super().step(action)
        self.place += speed
        return observation, -1.0, self.place > 6, False, {}


gym.register("Finish-v0", Finish, max_episode_steps=50)
gym.register("Counter-v0", Counter, max_episode_steps=200)
gym.register("Endless-v0", Counter)
gym.register("Scaled-v0", Scaled, max_episode_steps=50)
gym.register("Goal-v0", Goal, max_episode_steps=20)
