"""What RL is rewarded with."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from drasrl_backends import SB3PPO, SB3SAC, CleanPPO
from drasrl_bench import api
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.curve import ReturnCurve
from drasrl_bench.training.objective_env import ObjectiveEnv
from drasrl_bench.training.objectives import LearnedObjective
from drasrl_bench.training.shaping import Shaper, Shaping, ShapingSettings
from drasrl_bench.training.stage_run import StageRun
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
    return ObjectiveEnv(
        env,
        LearnedObjective(model, Shaping(**shaping), env.spaces),
        count,
        np.random.default_rng(0),
        ReturnCurve(count, 100),
    )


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
    curve = ReturnCurve(1, 50)
    for ended in ([False, True, False], [False, True, False]):
        curve.add(np.ones((3, 1)), np.full((3, 1), 10.0), np.array(ended)[:, None])
    assert curve.points().model_dump(exclude_defaults=True) == {
        "steps": [2, 5],
        "true_return": [2, 3],
        "learned_return": [20, 30],
    }


def test_a_reward_far_above_all_that_was_ranked_is_not_cut():
    normalizer, far = api.Normalizer(1), np.array([[20.0, 50.0]])
    normalizer.update(np.array([[-1.0], [1.0]]))
    assert normalizer(torch.tensor(far.T)).ravel().tolist() == pytest.approx([20, 50])
    for normalize in ("ranked", "running"):
        shaping = ShapingSettings(normalize=normalize).shaping(0, np.array([-1.0, 1.0]))
        assert shaping.fixed(far, None).tolist() == [[20, 50]]
    assert ShapingSettings(limit=10).shaping(0, np.array([-1.0, 1.0])).fixed(far, None).tolist() == [[10, 10]]


@pytest.mark.parametrize(
    ("offset", "sign", "added"), [("auto", 1, 2), ("auto", -1, -2), ("auto", 0, 0), (0.5, -1, 0.5)]
)
def test_the_offset_follows_what_an_ending_means_unless_it_is_given(offset, sign, added):
    shaping = ShapingSettings(offset=offset).shaping(sign, np.array([1.0, 5.0]))
    assert shaping.fixed(np.array([3.0, 7.0]), None).tolist() == [added, 2 + added]


@pytest.mark.parametrize("backend", [CleanPPO, SB3PPO, SB3SAC])
def test_every_backend_sees_the_reward_that_quality_sees(backend, monkeypatch):
    """Each backend's rollout is recorded, and labelled again as whole episodes, the way `quality` does."""
    env, steps, given = environment("Hopper-v5"), [], []
    model = DRASRL(DRASRL.Config(actions=True)).build(env.spaces)
    carry_out, rewards = ObjectiveEnv._carry_out, ObjectiveEnv.rewards

    def recorded(self, actions):
        outcome = carry_out(self, actions)
        steps.append(self._pending[-1])
        return outcome

    monkeypatch.setattr(ObjectiveEnv, "_carry_out", recorded)
    monkeypatch.setattr(ObjectiveEnv, "rewards", lambda self: (given.append(rewards(self)), given[-1])[1])
    plugin = backend(backend.Config(**(backend.check_settings | {"envs": 2})))
    train_agent(
        plugin,
        plugin.build(env.spaces),
        env,
        LearnedObjective(model, Shaping(), env.spaces),
        StageRun(np.random.default_rng(0), steps=256),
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
