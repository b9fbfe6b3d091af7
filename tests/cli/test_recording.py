"""`demos record`"""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.policies import ActorCriticPolicy

from drasrl_bench.episodes.reading import read_demos
from support import environment, write

RECORD = "demos", "record", "--env", "CartPole-v1", "--out", "demos.npz"


def read(env="CartPole-v1"):
    return read_demos(Path("demos.npz"), environment(env)).recording


def test_the_file_holds_what_gymnasium_plays_with_that_function(cli):
    write("leaning.py", "def act(observation): return int(observation[2] > 0)")
    assert cli(*RECORD, "--policy", "leaning:act", "--episodes", 3, "--seed", 5)[0] == 0
    env, rows = gym.make("CartPole-v1"), []
    for seed in (5, None, None):
        rows.append(env.reset(seed=seed)[0])
        ended = False
        while not ended:
            observation, _, ended, _, _ = env.step(int(rows[-1][2] > 0))
            rows.append(observation)
    np.testing.assert_array_equal(read().episodes.storage, rows)
    assert read().returns.sum() == len(rows) - 3
    before = Path("demos.npz").read_bytes()
    status, _, err = cli(*RECORD, "--policy", "leaning:act")
    assert status == 2 and "--force" in err and Path("demos.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "fault", "status", "message"),
    [
        ("stopped", "raise KeyboardInterrupt", 130, "holds 2 episodes"),
        ("raising", "return 1 / 0", 1, "raising.py:6"),
        ("silent", "return None", 1, "gave None"),
        ("wide", "return [1.0, 2.0]", 1, "has 1 value, not 2"),
    ],
)
def test_an_interrupt_or_a_fault_keeps_the_finished_episodes(cli, name, fault, status, message):
    write(
        f"{name}.py",
        f"calls = []\ndef act(_):\n    calls.append(0)\n    if len(calls) < 450:\n        return 0.5\n    {fault}",
    )
    found, _, err = cli(*RECORD, "--env", "Pendulum-v1", "--policy", f"{name}:act")
    assert found == status and message in err
    assert read("Pendulum-v1").episodes.lengths.tolist() == [200, 200]


@pytest.mark.parametrize(("algorithm", "env"), [("PPO", "CartPole-v1"), ("DQN", "CartPole-v1"), ("SAC", "Pendulum-v1")])
def test_a_stable_baselines3_model_acts_as_its_predict_does(cli, algorithm, env):
    model = getattr(sb3, algorithm)("MlpPolicy", env, seed=0, device="cpu")
    model.save("model.zip")
    assert cli(*RECORD, "--env", env, "--trusted-sb3", "model.zip", "--episodes", 1)[0] == 0
    episodes = read(env).episodes
    np.testing.assert_allclose(episodes.actions, model.predict(episodes.storage[:-1], deterministic=True)[0], atol=1e-5)
    status, _, err = cli(*RECORD, "--env", "Acrobot-v1", "--trusted-sb3", "model.zip", "--force")
    assert status == 2 and "not the spaces of Acrobot-v1" in err


def test_a_model_with_other_bounds_is_refused_with_both_spaces(cli):
    rescaled = gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), np.float32(-1), np.float32(1))
    sb3.PPO("MlpPolicy", rescaled, device="cpu").save("model.zip")
    status, _, err = cli(*RECORD, "--env", "Pendulum-v1", "--trusted-sb3", "model.zip")
    assert status == 2 and "Box(-1.0, 1.0, (1,)" in err and "Box(-2.0, 2.0, (1,)" in err


class Counting(ActorCriticPolicy):
    """Has a memory, as the policies of RecurrentPPO do: 0 in an episode's first step, and then 1."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        count = 0 if state is None or episode_start[0] else state[0] + 1
        return np.array(min(count, 1)), (count,)


class Obeying(ActorCriticPolicy):
    """Takes masks, as the policies of MaskablePPO do: the first action that is allowed."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
        return np.array(0 if action_masks is None else action_masks.argmax()), state


class Turns(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.turn = 0
        return 0, {}

    def step(self, action):
        self.turn += 1
        return self.turn, 0.0, False, False, {}

    def action_masks(self):
        return [action == 2 - self.turn for action in range(3)]


gym.register("Turns-v0", Turns, max_episode_steps=3)


@pytest.mark.parametrize(("policy", "actions"), [(Counting, [0, 1, 1]), (Obeying, [2, 1, 0])])
def test_a_model_keeps_its_memory_for_an_episode_and_gets_its_masks(cli, policy, actions):
    sb3.PPO(policy, "Turns-v0", device="cpu").save("model.zip")
    assert cli(*RECORD, "--env", "Turns-v0", "--trusted-sb3", "model.zip", "--episodes", 2)[0] == 0
    assert read("Turns-v0").episodes.actions.tolist() == 2 * actions


def test_a_model_that_takes_masks_is_refused_where_there_are_none(cli):
    sb3.PPO(Obeying, "CartPole-v1", device="cpu").save("model.zip")
    status, _, err = cli(*RECORD, "--trusted-sb3", "model.zip")
    assert status == 2 and "has no action_masks()" in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "Give one of"),
        (("--policy", "act"), "MODULE:FUNCTION"),
        (("--policy", "odd_spaces:ech"), "Did you mean '"),
        (("--trusted-sb3", "none.zip"), "no such file"),
    ],
)
def test_bad_input_is_refused_before_any_episode(cli, flags, message):
    status, _, err = cli(*RECORD, *flags)
    assert status == 2 and message in err and not Path("demos.npz").exists()
