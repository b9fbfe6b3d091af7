"""The range of the actions follows the demonstrations, and a setting that would do nothing is refused."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.base import InputError
from drasrl_bench.commands.trained_folder import TrainedFolder
from drasrl_bench.envs import open_environment, toy
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.bounds import bounds_for, with_bounds
from drasrl_bench.envs.spaces import Layout, Spaces
from drasrl_bench.models.weights import read_weights
from support import SMALL, cells, tiny_suite

PUSHES = []


class Loose(toy.Cart):
    def __init__(self):
        super().__init__()
        self.action_space, self.observation_space = gym.spaces.Box(-100, 100, (1,)), gym.spaces.Box(-100, 100, (2,))

    def step(self, action):
        PUSHES.append(float(action[0]))
        return super().step(action)


gym.register("Loose-v0", Loose, max_episode_steps=20)


def drive(observation):
    return np.random.default_rng(len(PUSHES)).choice([-0.25, 0.75], 1)


def box(low, high):
    return Spaces(layout=Layout(kind="box", shape=(1,)), action_low=low, action_high=high)


@pytest.mark.parametrize(
    ("low", "high", "largest", "bounds"),
    [
        ((-100, -100), (100, 100), [1, -0.25], ((-2, -0.5), (2, 0.5))),
        ((0, -1), (1000, 1), [3, 0.01], ((0, -1), (6, 1))),
        ((-100, -100), (100, 100), [0, 1], ((-2, -2), (2, 2))),
        ((-1,), (1,), [0.01], None),
        ((-100,), (100,), [30], None),
        ((0,), (512,), [500], None),
        ((-100,), (100,), [0], None),
    ],
)
def test_only_a_token_bound_is_brought_in(low, high, largest, bounds):
    assert bounds_for(box(low, high), np.array([largest, np.zeros(len(low))])) == bounds


def test_the_setting_narrows_any_box_and_is_refused_where_it_cannot():
    assert with_bounds(box((-100, 0), (100, 1)), (-2, 2)) == box((-2, 0), (2, 1))
    assert with_bounds(box((-np.inf, 10), (np.inf, 30)), (-2, 2)) == box((-2, 10), (2, 30))
    for name in ("Pendulum-v1", "Acrobot-v1"):
        with pytest.raises(InputError, match="action_bounds has no effect"):
            open_environment(EnvSpec(id=name, action_bounds=(-5, 5)))


@pytest.mark.parametrize(("given", "reach"), [([], 1.5), (["action_bounds=[-100,100]"], 100)])
def test_noise_and_exploration_keep_near_the_demonstrations_unless_the_bounds_are_given(given, reach):
    env, rows, actions = gym.make("Loose-v0"), [], []
    for seed in range(4):
        rows.append(env.reset(seed=seed)[0])
        for _ in range(20):
            actions.append(drive(rows[-1]))
            rows.append(env.step(actions[-1])[0])
    demos = {"observations": rows, "actions": actions, "episode_lengths": [20] * 4}
    PUSHES.clear()
    learned = drasrl_bench.learn(env="Loose-v0", demos=demos, out="o", set=[*SMALL, *given], debug=True)
    assert 0.9 * reach < np.abs(PUSHES).max() <= reach
    header = read_weights(learned.folder / "policy.safetensors")[0]
    assert header.spaces.action_high == (reach,)
    assert TrainedFolder(Path("o"), (), None).environment(header).spaces == header.spaces


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("reward.pairs=5", "not a setting of the learner 'drasrl'"),
        ("policy.buffer_size=1000", "not a setting of the backend 'cleanrl-ppo'"),
        ("demonstrator.envs=2", "no job uses the section 'demonstrator'"),
        ("unseen.steps=100", "no job uses the section 'unseen'"),
        ("feedback.answers=30", "no job uses the section 'feedback'"),
    ],
)
def test_learn_refuses_a_setting_that_would_have_no_effect(cli, assignment, cause):
    np.savez("d.npz", observations=np.zeros((3, 2)), actions=np.zeros((2, 1)))
    status, _, err = cli("learn", "--env", toy.ID, "--demos", "d.npz", "--out", "o", "--set", assignment)
    assert status == 2 and cause in err


def test_in_a_suite_one_job_that_takes_it_is_enough_and_so_is_turning_something_off():
    suite = tiny_suite("methods: {D-REX: {reward: {learner: drex}}}")
    assert len(cells(suite, "reward.pairs=5", "unseen=false", "caution.tether=0")) == 2
    assert len(cells(suite, "reward.pairs=5", methods=["DRASRL"])) == 1
    with pytest.raises(InputError, match=r"reward\.spectral_norm would have no effect"):
        cells(suite, "reward.spectral_norm=false")
