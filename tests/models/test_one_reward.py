"""Training, the wrappers and ONNX give one and the same reward."""

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
from gymnasium.vector import AutoresetMode

import drasrl_bench
from drasrl_bench.envs import toy
from drasrl_bench.training.envs import RewardedEnv
from support import ROOT, run_here, tiny_suite

JOB = "results/tiny/Cart/DRASRL/seed-0"
STORED = ROOT / "tests/stored/format-2/results/continuous"


class Replayed(gym.Env):
    """Gives these observations, whatever is done."""

    def __init__(self, observations):
        self._observations, real = observations, gym.make(toy.ID)
        self.observation_space, self.action_space = real.observation_space, real.action_space

    def reset(self, *, seed=None, options=None):
        self._left = iter(self._observations)
        return next(self._left), {}

    def step(self, action):
        return next(self._left), 0.0, False, False, {}


@pytest.mark.parametrize(
    "settings",
    [["shaping.control_cost=0.1"], ["caution.doubt=2", "reward.actions=true"], ["reward.learner=gail"]],
    ids=["running statistics", "a penalty", "rounds"],
)
def test_the_last_rewards_of_training_are_those_of_the_wrapper_and_of_onnx(cli, monkeypatch, settings):
    last, rewards = {}, RewardedEnv.rewards

    def watched(env):
        last["steps"] = list(env._pending)
        last["rewards"] = rewards(env)
        return last["rewards"]

    monkeypatch.setattr(RewardedEnv, "rewards", watched)
    run_here(tiny_suite("unseen: false"), "policy.horizon=100", "policy.steps=1200", *settings)
    start = next(time for time, step in enumerate(last["steps"]) if step[2].truncated[0]) + 1
    episode, trained_on = last["steps"][start : start + toy.STEPS], last["rewards"][start : start + toy.STEPS, 0]
    observations = np.array([episode[0][0][0], *(step[2].next_observations[0] for step in episode)])
    actions, reward = np.array([step[1][0] for step in episode]), drasrl_bench.load_reward(JOB)

    env = drasrl_bench.LearnedReward(Replayed(observations), reward)
    env.reset()
    assert cli("export", JOB, "--out", "ship")[0] == 0
    onnx = onnxruntime.InferenceSession("ship/reward.onnx").run(
        None, {"observations": observations, "actions": actions}
    )
    assert trained_on.std() > 0.01
    for found in ([env.step(action)[1] for action in actions], reward(observations, actions), onnx[0]):
        assert found == pytest.approx(trained_on, abs=1e-3)


def episodes_alone(reward, seed, count):
    """The rewards of so many short episodes in a row of one wrapped environment, pushed ever harder."""
    env, rewards = drasrl_bench.LearnedReward(gym.make(toy.ID, max_episode_steps=4), reward), []
    for number in range(count):
        env.reset(seed=None if number else seed)
        rewards += [env.step(np.float32([time / 4]))[1] for time in range(4)]
    return rewards


@pytest.mark.parametrize("mode", [*AutoresetMode, "Stable-Baselines3"])
def test_a_vector_environment_gets_the_rewards_of_its_parts(mode):
    reward, parts, found = (
        drasrl_bench.load_reward(STORED / "drasrl/seed-0"),
        [lambda: gym.make(toy.ID, max_episode_steps=4)] * 2,
        [],
    )
    if isinstance(mode, AutoresetMode):
        env = drasrl_bench.LearnedReward(gym.vector.SyncVectorEnv(parts, autoreset_mode=mode), reward)
        env.reset(seed=7)
    else:
        from stable_baselines3.common.vec_env import DummyVecEnv

        env = drasrl_bench.LearnedReward(DummyVecEnv(parts), reward)
        env.seed(7)
        env.reset()
    for _ in range(2):
        found += [env.step(np.full((2, 1), time / 4, np.float32))[1] for time in range(4)]
        if mode is AutoresetMode.NEXT_STEP:
            assert env.step(np.zeros((2, 1), np.float32))[1].tolist() == [0, 0]
        elif mode is AutoresetMode.DISABLED:
            env.reset(options={"reset_mask": np.ones(2, dtype=bool)})
    assert np.transpose(found) == pytest.approx(
        np.array([episodes_alone(reward, seed, 2) for seed in (7, 8)]), abs=1e-3
    )


def test_a_replay_sample_gets_the_rewards_of_its_steps_or_a_refusal():
    rng = np.random.default_rng(0)
    observations, actions, order = rng.normal(size=(9, 2)), rng.uniform(-1, 1, (8, 1)), rng.permutation(8)
    sample = observations[order], actions[order], observations[order + 1]
    reward = drasrl_bench.load_reward(STORED / "drex/seed-0")
    assert reward.steps(*sample) == pytest.approx(reward(observations, actions)[order], abs=1e-5)
    with pytest.raises(ValueError, match="windows of 5 steps"):
        drasrl_bench.load_reward(STORED / "drasrl/seed-0").steps(*sample)
