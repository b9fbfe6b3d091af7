import copy

import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.envs.gym_simulator import GymSimulator
from drasrl_bench.envs.locomotion import TASKS
from drasrl_bench.envs.mujoco import BATCHED
from support import environment, random_play


@pytest.mark.parametrize("name", TASKS)
def test_fast_path_equals_gymnasium_step_for_step_across_resets(name):
    env, seeds, rng = environment(name, max_episode_steps=60), [3, 4], np.random.default_rng(0)
    ours, theirs = env.simulator(seeds), [env.make() for _ in seeds]
    assert np.array_equal(
        ours.observations, np.float32([one.reset(seed=seed)[0] for one, seed in zip(theirs, seeds, strict=True)])
    )
    endings = 0
    for _ in range(150):
        actions = env.spaces.random_actions(2, rng)
        outcome = ours.step(actions)
        for slot, one in enumerate(theirs):
            observation, reward, terminated, truncated, _ = one.step(actions[slot])
            assert np.array_equal(outcome.next_observations[slot], np.float32(observation))
            assert outcome.rewards[slot] == reward
            assert (outcome.terminated[slot], outcome.truncated[slot]) == (terminated, truncated and not terminated)
            if terminated or truncated:
                observation, endings = one.reset()[0], endings + 1
            assert np.array_equal(outcome.observations[slot], np.float32(observation))
    assert endings >= 4


def test_hopper_with_zero_actions_falls_after_141_steps():
    simulator, rewards = environment("Hopper-v5").simulator([0]), []
    while not rewards or not outcome.terminated[0]:  # noqa: F821
        outcome = simulator.step(np.zeros((1, 3), dtype=np.float32))
        rewards.append(outcome.rewards[0])
    assert len(rewards) == 141 and sum(rewards) == pytest.approx(131.17, abs=0.005 if BATCHED else 0.1)


@pytest.mark.parametrize("name", ["Hopper-v5", "Ant-v5"])
@pytest.mark.skipif(not BATCHED, reason="Gymnasium's copies do not give their state")
def test_a_restored_simulator_goes_on_exactly_with_any_number_of_threads(name):
    env, rng = environment(name, max_episode_steps=20), np.random.default_rng(0)
    first, second = env.simulator([1, 2, 3]), env.simulator([7, 8, 9], threads=2)
    for _ in range(15):
        first.step(env.spaces.random_actions(3, rng))
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    for _ in range(30):
        actions = env.spaces.random_actions(3, rng)
        one, other = first.step(actions), second.step(actions)
        assert np.array_equal(one.observations, other.observations) and np.array_equal(one.rewards, other.rewards)


def test_keyword_arguments_that_change_the_rules_are_obeyed():
    ours = environment("Hopper-v5", healthy_reward=5.0).simulator([0])
    theirs = gym.make("Hopper-v5", healthy_reward=5.0)
    theirs.reset(seed=0)
    action = np.zeros((1, 3), dtype=np.float32)
    assert ours.step(action).rewards[0] == theirs.step(action[0])[1] > 4


def test_mujocos_deprecation_warning_stays_off_the_screen_and_the_disk(capfd, tmp_path):
    environment("HalfCheetah-v5").simulator([0])
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_without_batched_physics_gymnasium_plays_the_same_episodes(monkeypatch):
    env = environment("Hopper-v5")
    usual = random_play(env, 4)
    monkeypatch.setattr("drasrl_bench.envs.mujoco.BATCHED", False)
    slower = random_play(env, 4)
    assert isinstance(env.simulator([0]), GymSimulator)
    assert slower.episodes.sha256() == usual.episodes.sha256() and np.array_equal(slower.rewards, usual.rewards)
