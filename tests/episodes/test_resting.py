"""Doing nothing holds the agent where it is, whatever an action means."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.episodes import npz
from drasrl_bench.episodes.resting import find_rest
from support import environment, random_play, run_here, tiny_suite


class Pointer(gym.Env):
    """An action is where to go, in hundredths from the corner (-3, -3). It sees a goal, and then its own y and x."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (4,)), gym.spaces.Box(0, 600, (2,))

    def __init__(self, inertia=0.0, top_speed=9.0):
        self.inertia, self.top_speed = inertia, top_speed

    def observe(self):
        return np.float32([*self.goal, *self.place[::-1]])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.goal, self.place), self.speed = self.np_random.uniform(-2, 2, (2, 2)), np.zeros(2)
        return self.observe(), {}

    def step(self, action):
        pull = 0.3 * (action / 100 - 3 - self.place)
        self.speed = (self.inertia * self.speed + pull).clip(-self.top_speed, self.top_speed)
        self.place = self.place + self.speed
        return self.observe(), -float(np.hypot(*(self.place - self.goal))), False, False, {}


gym.register("Pointer-v0", Pointer, max_episode_steps=40)


def rest_in(env, count=20):
    return find_rest(env, random_play(env, count, time_limit=60).episodes, seed=0)


@pytest.mark.parametrize("kwargs", [{}, {"inertia": 0.5}, {"top_speed": 0.3}], ids=str)
def test_under_position_control_it_is_the_position(kwargs):
    rest = rest_in(environment("Pointer-v0", **kwargs))
    np.testing.assert_allclose(rest(np.array([[0, 0, 1.0, -2.0]])), [[100, 400]], atol=0.1)


def test_where_the_middle_of_the_range_is_no_speed_it_is_that():
    assert rest_in(environment("odd_envs:Goal-v0"))(np.array([[0.5, 0, 1]]))[0, 0] == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize(
    "name",
    ["drasrl_bench.envs.toy:Cart-v0", "drasrl_bench.envs.goal:Puck-v0", "Pendulum-v1", "HalfCheetah-v5", "Hopper-v5"],
)
def test_under_force_control_it_stays_zero(name):
    assert rest_in(environment(name)) is None


def test_the_lowest_rank_and_the_probe_keep_still_in_every_episode():
    suite = tiny_suite("envs: {Cart: {id: Pointer-v0}}")
    run_here(suite, "ranked.idle_episodes=20", "ranked.episodes=4", until="ranked")
    (folder,) = Path("results/.cache/artifacts").glob("ranked-*")
    ranked, probe = (npz.load(folder / name).episodes for name in ("episodes.npz", "idle.npz"))
    assert ranked.still.sum() == 20
    for episodes in (ranked.select(ranked.still), probe):
        assert np.ptp(episodes.storage.reshape(len(episodes), -1, 4), axis=1).max() < 0.01
