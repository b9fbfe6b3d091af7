import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.errors import InputError
from support import environment, random_play


def test_dict_observations_are_flattened_and_any_finite_bounds_are_kept():
    recording = random_play(environment("odd_envs:Goal-v0"), 3)
    episodes = recording.episodes
    assert episodes.storage[0].tolist() == [0, 1, 0]
    assert 10 <= episodes.actions.min() < 12 and 28 < episodes.actions.max() <= 30
    assert recording.rewards is None and np.array_equal(recording.successes, episodes.terminated)


def test_discrete_observations_are_one_hot():
    assert environment("FrozenLake-v1").simulator([0]).observations.tolist() == [[1] + [0] * 15]


@pytest.mark.parametrize(
    ("name", "kwargs", "cause"),
    [
        ("odd_envs:Endless-v0", {}, "no time limit"),
        ("odd_envs:Counter-v0", {"actions": gym.spaces.Text(3)}, "must be"),
        ("odd_envs:Counter-v0", {"actions": gym.spaces.Box(-np.inf, 1, (1,))}, "finite bounds"),
        ("odd_envs:Counter-v0", {"observations": gym.spaces.Text(3)}, "must be Box, Discrete"),
        ("no_such_module:X-v0", {}, "cannot be imported"),
        ("Zebu-v7", {}, "MODULE:Zebu-v7"),
        ("odd_envs.py:Counter-v0", {}, "without .py: odd_envs:Counter-v0"),
        ("odd_envs:Counter", {}, "Did you mean 'odd_envs:Counter-v0'"),
        ("Hopper-v3", {}, "Use 'Hopper-v5'"),
        ("HOPPER-V5", {}, "Did you mean 'Hopper-v5'"),
        ("Hoper-v5", {}, "Did you mean 'Hopper-v5'"),
        ("ALE/Pongg-v5", {}, "Did you mean 'ALE/Pong-v5'"),
        ("Pendulum-v1", {"gravity": 1}, "cannot be made"),
    ],
)
def test_unsuitable_environments_are_refused_with_the_cause(name, kwargs, cause):
    with pytest.raises(InputError, match=cause):
        environment(name, **kwargs)


def test_a_time_limit_can_be_given():
    assert environment("odd_envs:Endless-v0", max_episode_steps=7).time_limit == 7
