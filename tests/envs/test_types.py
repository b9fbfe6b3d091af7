"""The environment and the judge get values in the space's own type, and models get float32."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.types import Recording
from support import SMALL, environment, random_play

NORTHING, PUSH = 5_400_000.13, 0.03
JUDGED = []


class Surveyor(gym.Env):
    """Neither its place nor its bounds are numbers that float32 has."""

    def __init__(self, dtype="float64"):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = gym.spaces.Box(-0.1, 0.1, (1,), np.dtype(dtype).type)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.array([NORTHING, self.np_random.uniform(-1, 1)])
        return self.place, {}

    def step(self, action):
        assert action.dtype == self.action_space.dtype and self.action_space.contains(action)
        self.place = self.place + action
        return self.place, float(action[0]), False, False, {}


def steady(observation):
    return [PUSH]


def judge(observations, actions):
    JUDGED.append((observations, actions))
    return observations[-1, 0] - NORTHING


gym.register("Surveyor-v0", Surveyor, max_episode_steps=10)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_an_action_at_a_bound_is_one_of_the_space(dtype):
    env = environment("Surveyor-v0", dtype=dtype)
    beyond, bound = env.spaces.clip(np.array([[5.0], [-5.0]])), float(np.dtype(dtype).type(0.1))
    assert env.simulator([0, 1]).step(beyond).rewards.tolist() == [bound, -bound]
    assert env.spaces.native_action(beyond[0]).dtype == dtype


@pytest.mark.parametrize("name", ["Surveyor-v0", "Hopper-v5"])
def test_exact_episodes_outlast_selecting_joining_and_saving_and_models_see_no_difference(name):
    usual, exact = (random_play(environment(name), 3, exact=exact) for exact in (False, True))
    assert usual.episodes.sha256() == exact.episodes.sha256() and exact.episodes.storage.dtype == np.float32
    first = np.array([True, False, False])
    npz.save(Path("e.npz"), Recording.join([exact.select(first), exact.select(~first)]))
    episodes = npz.load(Path("e.npz")).episodes.first(2)
    assert episodes.exact.storage[0].tolist() == gym.make(name).reset(seed=exact.seed)[0].tolist()


def test_the_judge_is_given_every_digit_of_recorded_and_of_new_episodes(cli, monkeypatch):
    Path("surveying.py").write_text("from surveyor import judge, steady")
    monkeypatch.setitem(sys.modules, "surveyor", sys.modules[__name__])
    recording = "--env", "Surveyor-v0", "--policy", "surveying:steady", "--episodes", 3, "--out", "d.npz"
    assert cli("demos", "record", *recording)[0] == 0
    drasrl_bench.learn(
        env="Surveyor-v0", demos="d.npz", out="o", judge="surveying:judge", answers=12, set=SMALL, debug=True
    )
    assert 0 < sum(actions.tolist() == [[PUSH]] * 10 for _, actions in JUDGED) < len(JUDGED)
    for observations, actions in JUDGED:
        assert observations[0, 0] == NORTHING
        assert np.array_equal(observations[1:], observations[:-1] + actions)
