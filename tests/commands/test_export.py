"""`export`: what onnxruntime computes is what `load_policy` and `load_reward` do."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest

import drasrl_bench
from drasrl_bench.envs import toy
from support import ROOT, run_here, tiny_suite, write

ECHO = "odd_spaces:Echo-v0"
JOB = "results/tiny/Cart/DRASRL/seed-0"


def trained(name, kwargs, *settings, more=""):
    env = json.dumps({"id": name, "kwargs": kwargs})
    run_here(
        tiny_suite(f"unseen: false\nenvs: {{Cart: {env}}}\n{more}"), "policy.steps=128", "demos.steps=128", *settings
    )
    return gym.make(name, **kwargs)


def episode(env, steps=9):
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]
    observations = [env.reset(seed=1)[0], *(env.step(action)[0] for action in actions)]
    return observations, actions, np.float32([gym.spaces.flatten(env.observation_space, each) for each in observations])


@pytest.mark.parametrize(
    ("name", "kwargs", "settings"),
    [
        (ECHO, {"kind": "dict"}, ["reward.actions=true", "shaping.control_cost=0.1", "shaping.limit=0.5"]),
        (ECHO, {"kind": "multi"}, ["policy.backend=sb3-ppo", "reward.learner=gail", "shaping.offset=2"]),
        (ECHO, {"kind": "image"}, ["mask_rows=[[0,9]]", "reward.context=2", "shaping.sigmoid=true"]),
    ],
)
def test_onnxruntime_gives_the_same_actions_and_rewards(cli, name, kwargs, settings):
    observations, actions, flat = episode(trained(name, kwargs, *settings))
    assert cli("export", JOB, "--out", "ship")[0] == 0
    policy, reward = (onnxruntime.InferenceSession(f"ship/{name}.onnx") for name in ("policy", "reward"))
    expected = list(map(drasrl_bench.load_policy(JOB), observations))
    taken = np.array(actions, dtype=np.float32 if kwargs["kind"] == "dict" else np.int64)
    for steps in (1, 9):
        found = policy.run(None, {"observations": flat[:steps]})[0]
        np.testing.assert_allclose(found, expected[:steps], atol=1e-5, rtol=0)
        rewards = reward.run(None, {"observations": flat[: steps + 1], "actions": taken[:steps]})
        for found, shaped in zip(rewards, (True, False), strict=True):
            ours = drasrl_bench.load_reward(JOB)(observations[: steps + 1], actions[:steps], shaped)
            np.testing.assert_allclose(found, ours, atol=1e-4 if shaped else 1e-5, rtol=0)
    described = json.loads(Path("ship/model.json").read_bytes())["models"]
    for file, session in (("policy.onnx", policy), ("reward.onnx", reward)):
        listed = [(each["name"], each["shape"][1:]) for side in ("inputs", "outputs") for each in described[file][side]]
        assert listed == [(each.name, each.shape[1:]) for each in session.get_inputs() + session.get_outputs()]
        assert str(ROOT).encode() not in Path("ship", file).read_bytes()


def test_the_manuals_script_plays_a_policy_of_the_first_release_without_this_package(cli):
    job = shutil.copytree(ROOT / "tests/stored/format-1/results/continuous/bc/seed-0", "job")
    write("ship/policy.onnx", "mine")
    assert cli("export", job, "--out", "ship")[0] == 2 and Path("ship/policy.onnx").read_text() == "mine"
    assert cli("export", job, "--out", "ship", "--force")[0] == 0 and not Path("ship/reward.onnx").exists()
    assert cli("export", job, "--out", "ship")[0] == 2
    script = (ROOT / "docs/shipping.md").read_text(encoding="utf-8").split("```python")[1].partition("```")[0]
    shutil.copy(toy.__file__, "toy.py")
    barred = "import sys; sys.modules.update(torch=None, drasrl_bench=None); ENV_ID = 'toy:Cart-v0'"
    done = subprocess.run([sys.executable, "-c", barred + script], capture_output=True, text=True, check=True)
    env, policy = gym.make(toy.ID), drasrl_bench.load_policy(job)
    observation, total = env.reset(seed=0)[0], 0
    for _ in range(toy.STEPS):
        observation, reward, *_ = env.step(policy(observation))
        total += reward
    assert float(done.stdout) == pytest.approx(total, abs=1e-4)
