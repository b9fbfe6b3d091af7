"""What RL is rewarded with."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from drasrl_backends import SB3PPO, SB3SAC, CleanPPO
from drasrl_bench import api
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.curve import Curve
from drasrl_bench.training.envs import Learned, ObjectiveEnv
from drasrl_bench.training.run import StageRun
from drasrl_bench.training.shaping import Shaper, Shaping
from drasrl_learners import DRASRL
from support import environment


class Digits(api.RewardModel):
    """Spells out its window: the step numbers 1, 1, 2 give 112."""

    context = 3

    def encode(self, observations, actions):
        self.encoded = getattr(self, "encoded", 0) + len(observations)
        return observations[:, 0]

    def score(self, windows):
        return windows @ torch.tensor([100.0, 10.0, 1.0])


class ActionItself(api.RewardModel):
    uses_actions = True

    def encode(self, observations, actions):
        return actions


def training_env(env, model, count=1, **shaping):
    return ObjectiveEnv(env, Learned(model, Shaping(**shaping)), count, np.random.default_rng(0), Curve(count, 100))


@given(st.lists(st.booleans(), min_size=9, max_size=9))
def test_windows_end_on_the_state_reached_and_stay_in_their_episode_however_labelling_is_batched(asks):
    model = Digits()
    env, rewards = training_env(environment("odd_envs:Counter-v0", lengths=(4,)), model), []
    for ask in [*asks, True]:
        env.step(np.zeros((1, 1)))
        rewards += env.rewards()[:, 0].tolist() if ask else []
    assert rewards == [111, 112, 123, 234] * 2 + [111, 112]
    assert model.encoded == 10


def test_simulator_reward_model_and_control_cost_see_clipped_actions():
    env = training_env(environment("odd_envs:Counter-v0"), ActionItself(), control_cost=0.25)
    assert env.step(np.array([[3.0]])).reached[0, 1] == 1.0
    assert env.rewards().item() == 1.0 - 0.25


def test_shaping_on_paper():
    rewards, actions = np.array([[3.0, 7.0]]), np.array([[[1.0, 2.0], [0.0, 0.0]]])
    ranked = Shaping(normalize="ranked", mean=3, deviation=2, offset=2, control_cost=0.1)
    assert Shaper(ranked).shape(rewards, actions).tolist() == [[0 + 2 - 0.5, 2 + 2]]
    assert Shaper(Shaping(sigmoid=True)).shape(np.array([[0, np.log(3)]]), actions)[0] == pytest.approx([0.5, 0.75])


def test_running_statistics_follow_the_reward_and_do_not_depend_on_batching():
    rewards, shaping = np.random.default_rng(0).normal(3, 2, (4000, 8)), Shaping(normalize="running")
    whole, stepwise = Shaper(shaping).shape(rewards, None), Shaper(shaping)
    assert np.array_equal(whole, np.concatenate([stepwise.shape(row[None], None) for row in rewards]))
    assert whole[-500:] == pytest.approx((rewards[-500:] - 3) / 2, abs=0.03)


def test_the_curve_keeps_true_and_learned_returns_apart():
    curve = Curve(1, 50)
    for ended in ([False, True, False], [False, True, False]):
        curve.add(np.ones((3, 1)), np.full((3, 1), 10.0), np.array(ended)[:, None])
    assert curve.points() == {"steps": [2, 5], "true_return": [2, 3], "learned_return": [20, 30]}


def test_what_plugins_are_handed_has_no_field_for_a_reward():
    for kind in (api.Episodes, api.Transition, api.LearnerData):
        assert not [
            field.name for field in dataclasses.fields(kind) if "reward" in field.name or "return" in field.name
        ]


@pytest.mark.parametrize("backend", [CleanPPO, SB3PPO, SB3SAC])
def test_every_backend_sees_the_reward_that_quality_sees(backend, monkeypatch):
    """Each backend's rollout is recorded, and labelled again as whole episodes, the way `quality` does."""
    env, steps, given = environment("Hopper-v5"), [], []
    model = DRASRL(DRASRL.Config(actions=True)).build(env.spaces)
    record, rewards = ObjectiveEnv._record, ObjectiveEnv.rewards
    monkeypatch.setattr(ObjectiveEnv, "_record", lambda self, *step: (steps.append(step), record(self, *step)))
    monkeypatch.setattr(ObjectiveEnv, "rewards", lambda self: (given.append(rewards(self)), given[-1])[1])
    plugin = backend(backend.Config(**(backend.check_settings | {"envs": 2})))
    train_agent(
        plugin, plugin.build(env.spaces), env, Learned(model, Shaping()), StageRun(np.random.default_rng(0), steps=256)
    )

    rows, lengths, length = [], [], 0
    for before, _, outcome in steps:
        rows, length = [*rows, before[1]], length + 1
        if outcome.terminated[1] or outcome is steps[-1][2]:
            rows, lengths, length = [*rows, outcome.reached[1]], [*lengths, length], 0
    episodes = api.Episodes(
        np.array(rows), np.array([step[1][1] for step in steps]), np.array(lengths), np.zeros(len(lengths))
    )
    assert len(lengths) > 2 and model.label(episodes).std() > 1e-3
    assert np.abs(np.concatenate(given)[:, 1] - model.label(episodes)).max() < 1e-5
