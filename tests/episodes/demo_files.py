"""Episodes played by Gymnasium itself, and environments with given spaces, for the tests of reading."""

import functools
import warnings
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from minari.data_collector import EpisodeBuffer

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import read_demos


class Noise(gym.Env):
    """Observes random points of its space."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


PLANE, PUSH = Box(-9, 9, (2,)), Box(-1, 1, (1,))
SPACES = {
    "Plane": (PLANE, PUSH),
    "Far": (Box(0, 1e7, (2,), np.float64), PUSH),
    "Signed": (PLANE, Discrete(3, start=-1)),
    "Cells": (Discrete(40_000), Discrete(2)),
    "Keyed": (Dict(goal=Box(-9, 9, (1,)), place=Box(-9, 9, (1,)), side=Discrete(2, start=5)), PUSH),
}
for name, (seen, taken) in SPACES.items():
    gym.register(f"Noise{name}-v0", Noise, max_episode_steps=200, kwargs={"observations": seen, "actions": taken})


@functools.cache
def environment(name="NoisePlane-v0", **kwargs):
    return open_environment(EnvSpec(id=name, kwargs=kwargs))


def read(path, env="NoisePlane-v0", **options):
    return read_demos(Path(path), environment(env), ReadOptions(**options))


@dataclass(frozen=True)
class Played:
    states: np.ndarray
    """One more than the actions."""
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool


@functools.cache
def played(name, lengths=(60, 45, 30), seed=0):
    """Random play, for `lengths` steps or until the task ends."""
    env, episodes = gym.make(name), []
    env.action_space.seed(seed)
    for number, length in enumerate(lengths):
        states, actions, rewards, terminated = [env.reset(seed=100 * seed + number)[0]], [], [], False
        while len(actions) < length and not terminated:
            actions.append(env.action_space.sample())
            state, reward, terminated, _, _ = env.step(actions[-1])
            states.append(state)
            rewards.append(reward)
        episodes.append(Played(np.float32(states), np.array(actions), np.float64(rewards), bool(terminated)))
    return episodes


def flat(episodes, rows=slice(-1)):
    """Episodes end to end, with these `rows` of each one's states."""
    return {
        "observations": np.concatenate([episode.states[rows] for episode in episodes]),
        "actions": np.concatenate([episode.actions for episode in episodes]),
        "rewards": np.concatenate([episode.rewards for episode in episodes]),
    }


def lengths_of(episodes):
    return np.array([len(episode.actions) for episode in episodes])


def last_steps(episodes):
    return np.concatenate([np.arange(length) == length - 1 for length in lengths_of(episodes)])


def assert_holds(demos, episodes, last_states=True, flags=True):
    """Without `last_states`, each episode's last action leads nowhere, and is left out."""
    found, end = demos.recording.episodes, None if last_states else -1
    assert demos.lengths.tolist() == lengths_of(episodes).tolist()
    assert np.array_equal(found.storage, np.concatenate([episode.states[:end] for episode in episodes]))
    assert np.array_equal(found.actions, np.concatenate([episode.actions[:end] for episode in episodes]))
    assert found.terminated.tolist() == [episode.terminated and flags for episode in episodes]
    assert np.array_equal(demos.recording.rewards, np.concatenate([episode.rewards[:end] for episode in episodes]))
    assert demos.returns == pytest.approx([episode.rewards.sum() for episode in episodes])


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def write_minari(dataset_id, episodes, name, infos=None, **keywords):
    """By Minari's own writer, under the current folder."""
    buffers = [
        EpisodeBuffer(
            observations=episode.states,
            actions=episode.actions,
            rewards=episode.rewards,
            terminations=last_steps([episode]) & episode.terminated,
            truncations=last_steps([episode]) & (not episode.terminated),
            infos=infos[number] if infos else {},
        )
        for number, episode in enumerate(episodes)
    ]
    # It warns that there is no author and no description.
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
        minari.create_dataset_from_buffers(dataset_id, buffers, env=gym.make(name), **keywords)
    return dataset_id
