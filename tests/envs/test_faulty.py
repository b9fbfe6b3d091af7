"""A user's environment that misbehaves is named, with the step and the cause."""

import math
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.base import JobError
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.toy import Cart
from drasrl_bench.runner.store import Store
from support import environment, random_play, tiny_suite

FAULTS = {
    "NaN": (lambda observation, reward: (observation * math.nan, reward), "observation holds NaN"),
    "shape": (lambda observation, reward: (observation[:1], reward), r"shape \(1,\), and its space \(2,\)"),
    "array": (lambda observation, reward: (observation, observation), r"reward has the shape \(2,\)"),
    "NaN reward": (lambda observation, reward: (observation, math.nan), "or NaN at some steps"),
    "no reward": (lambda observation, reward: (observation, None), "is None or NaN at some steps"),
    "infinite": (lambda observation, reward: (observation, -math.inf), "reward is -inf"),
    "raises": (lambda observation, reward: {}["slip"], r"KeyError: 'slip' \(at .*test_faulty.py:\d+\)"),
    "hangs": (lambda observation, reward: time.sleep(600), "has not answered for 1 s"),
}


class Faulty(Cart):
    def __init__(self, fault, at):
        super().__init__()
        self.fault, self.at = FAULTS[fault][0], at

    def reset(self, **options):
        self.time = 0
        return super().reset(**options)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.time += 1
        return *(self.fault(observation, reward) if self.time == self.at else (observation, reward)), *rest


class Scribbler(Cart):
    def step(self, action):
        outcome = super().step(action)
        action *= 0
        return outcome


gym.register("Faulty-v0", Faulty, max_episode_steps=50)
gym.register("Scribbler-v0", Scribbler, max_episode_steps=50)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_environment_the_step_and_the_cause_are_named(fault):
    env = open_environment(EnvSpec(id="Faulty-v0", kwargs={"fault": fault, "at": 7}, step_seconds=1))
    with pytest.raises(
        JobError, match=f"The environment Faulty-v0 failed at step 7 of an episode: .*{FAULTS[fault][1]}"
    ):
        random_play(env)


@pytest.mark.parametrize(("at", "status"), [(3, 2), (45, 1)], ids=["before any work", "in a job"])
def test_a_command_blames_the_environment(cli, at, status):
    answer = cli("run", tiny_suite(f"envs: {{Cart: {{id: Faulty-v0, kwargs: {{fault: infinite, at: {at}}}}}}}"))
    assert answer[0] == status and f"Faulty-v0 failed at step {at} of an episode: its reward is -inf" in answer[2]


def test_an_environment_that_changes_its_action_in_place_leaves_the_record_true():
    changed, usual = (random_play(env).episodes for env in (environment("Scribbler-v0"), environment()))
    assert changed.actions.all() and np.array_equal(changed.actions, usual.actions)


@pytest.mark.parametrize(("fault", "kept"), [("hangs", True), ("raises", True), ("NaN", False)])
def test_the_checkpoint_outlives_a_stall_but_not_what_the_policy_may_have_caused(fault, kept):
    env, store = (
        open_environment(EnvSpec(id="Faulty-v0", kwargs={"fault": fault, "at": 7}, step_seconds=0.3)),
        Store(Path()),
    )

    def make(folder, scratch):
        (scratch / "checkpoint").touch()
        random_play(env)

    with pytest.raises(JobError, match="failed at step 7"):
        store.get("policy", "key", make)
    assert (store.scratch("policy", "key") / "checkpoint").exists() == kept
