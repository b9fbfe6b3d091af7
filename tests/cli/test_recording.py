"""`demos record`"""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3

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
