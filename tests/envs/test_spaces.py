"""MultiDiscrete, MultiBinary, Tuple and unbounded spaces, from the environment to a file and back."""

import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import drasrl_bench
from drasrl_bench.base import InputError
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.gym_spaces import layout_of, spaces_of
from drasrl_bench.episodes.reading import read_demos
from odd_spaces import KINDS, Echo, echo
from support import SMALL, environment

ECHO = "odd_spaces:Echo-v0"
NESTED = gym.spaces.Dict(a=gym.spaces.MultiDiscrete([[2, 3], [4, 2]]), b=KINDS["tuple"][0], c=KINDS["binary"][0])


@pytest.mark.parametrize("space", [NESTED, *(KINDS[kind][0] for kind in ("multi", "binary", "tuple", "dict"))])
def test_an_observation_is_flattened_as_gymnasium_does(space):
    space.seed(0)
    for observation in (space.sample() for _ in range(20)):
        np.testing.assert_array_equal(layout_of(space).convert(observation), gym.spaces.flatten(space, observation))


def test_each_combination_of_actions_has_one_index():
    spaces = spaces_of(Echo("multi"))
    actions = [spaces.native_action(index) for index in range(spaces.action_count)]
    assert [tuple(action) for action in actions] == list(itertools.product((1, 2, 3), (-1, 0)))
    assert spaces.taken(actions).tolist() == list(range(6))
    with pytest.raises(ValueError, match="not among"):
        spaces.taken([[1, 1]])


def test_too_many_combinations_are_refused():
    env = Echo()
    env.action_space = gym.spaces.MultiBinary(64)
    with pytest.raises(InputError, match="more than 4,096 combinations"):
        spaces_of(env)


def played(kind, episodes=30):
    """Steps as a user would log them: each choice as its number."""
    env, rows = gym.make("Echo-v0", kind=kind), []
    for episode in range(episodes):
        observation, over = env.reset(seed=episode)[0], False
        while not over:
            rows.append((episode, np.hstack(observation), np.atleast_1d(echo(observation)), observation))
            observation, _, _, over, _ = env.step(np.asarray(echo(observation), env.action_space.dtype)[()])
    return [np.array(column) for column in list(zip(*rows, strict=True))[:3]], [row[3] for row in rows]


@pytest.mark.parametrize("kind", ["multi", "binary", "tuple"])
def test_arrays_and_a_csv_read_alike_and_the_clone_learns_the_task(kind):
    (episode, observations, actions), own = played(kind)
    np.savez("demos.npz", episode=episode, observations=observations, actions=actions)
    parts = {"obs_": observations, "action_": actions}
    table = pd.concat([pd.DataFrame(array).add_prefix(name) for name, array in parts.items()], axis=1)
    table.assign(episode=episode).to_csv("demos.csv", index=False)
    env = environment(ECHO, kind=kind)
    arrays, text = (read_demos(Path(name), env).recording.episodes for name in ("demos.npz", "demos.csv"))
    assert arrays.sha256() == text.sha256()
    np.testing.assert_array_equal(arrays.storage, [gym.spaces.flatten(KINDS[kind][0], each) for each in own])

    settings = [*SMALL, "bc.updates=300", "bc.learning_rate=0.01"]
    learned = drasrl_bench.learn(
        env=ECHO, env_kwarg={"kind": kind}, demos="demos.csv", out="o", set=settings, debug=True
    )
    for observation in own[:20]:
        np.testing.assert_array_equal(learned.clone(observation), echo(observation))
    wrapped = drasrl_bench.LearnedReward(gym.make("Echo-v0", kind=kind), learned.reward)
    assert np.isfinite(wrapped.step(learned.policy(wrapped.reset(seed=0)[0]))[1])


def test_the_parts_of_a_tuple_may_be_arrays_of_their_own():
    (episode, observations, actions), _ = played("tuple", 3)
    np.savez("whole.npz", episode=episode, observations=observations, actions=actions)
    parts = {"observations/1": observations[:, 1:], "observations/0": observations[:, 0]}
    np.savez("parts.npz", episode=episode, actions=actions, **parts)
    env = environment(ECHO, kind="tuple")
    assert len({read_demos(Path(name), env).recording.episodes.sha256() for name in ("whole.npz", "parts.npz")}) == 1


def test_unbounded_actions_take_their_bounds_from_the_setting_that_the_refusal_names(cli):
    def opened(bounds):
        return open_environment(EnvSpec(id=ECHO, kwargs={"kind": "unbounded"}, action_bounds=bounds)).spaces

    assert (opened((-3, 4)).action_low, opened((-3, 4)).action_high) == ((-3, 0), (4, 1))
    for bounds, message in (
        (None, "action_bounds="),
        ((2, -2), "below its upper"),
        (((1, 2, 3), 4), "one number, or 2"),
    ):
        with pytest.raises(InputError, match=message):
            opened(bounds)
    flags = "--env", ECHO, "--env-kwarg", "kind=unbounded", "--set", "action_bounds=[-3,4]"
    assert cli("demos", "record", *flags, "--policy", "odd_spaces:echo", "--out", "d.npz")[0] == 0
    assert cli("demos", "check", "d.npz", *flags)[0] == 0
