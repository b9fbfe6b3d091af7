import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.base import InputError
from drasrl_bench.envs.toy import Cart
from drasrl_bench.episodes.collect import play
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
        ("odd_envs:Endless-v0", {"lengths": [10**6]}, "no time limit"),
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


class Timed(Cart):
    """It has a clock of its own, which pushing forward winds back. `flag` is what it reports as `success`."""

    def __init__(self, flag=None):
        super().__init__()
        self.flag = flag

    def reset(self, **options):
        self.left = 25
        return super().reset(**options)

    def step(self, action):
        self.left -= 0.5 if action[0] == 1 else 1
        return *super().step(action)[:3], self.left <= 0, {"success": self.flag}


gym.register("Timed-v0", Timed)


def test_an_environment_that_truncates_its_own_episodes_needs_no_time_limit_and_is_not_cut_short():
    env = environment("Timed-v0")
    episodes = play(env, lambda observations: np.ones((2, 1)), 2, np.random.default_rng(0)).episodes
    assert env.time_limit == 25 and episodes.lengths.tolist() == [50, 50] and not episodes.terminated.any()


def test_nor_does_one_whose_task_ends_them():
    assert random_play(environment("odd_envs:Endless-v0")).episodes.lengths.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("flag", "success", "numbers"),
    [
        (True, [True], None),
        (0.0, [False], None),
        (np.array([True]), [True], None),
        (0.5, None, [{"success": (0.5, 0.5)}]),
        ({"grasp": True}, None, None),
        ([[1], [0, 1]], None, None),
    ],
)
def test_success_counts_as_is_success_does_if_it_is_a_flag(flag, success, numbers):
    recording = random_play(environment("Timed-v0", flag=flag), 1, keep_info="numbers")
    assert (None if recording.successes is None else recording.successes.tolist(), recording.info) == (success, numbers)
