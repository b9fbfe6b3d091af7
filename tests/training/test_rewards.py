"""What RL is rewarded with."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from drasrl_backends import SB3PPO, SB3SAC, CleanPPO
from drasrl_bench import api
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.curve import ReturnCurve
from drasrl_bench.training.envs import BackendEnv, Problem, RewardedEnv
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.shaping import Shaping, ShapingSettings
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


def training_env(env, model, count=1, replay="none", **shaping):
    backend = SimpleNamespace(config=SimpleNamespace(envs=count), replay=replay)
    problem = Problem(env, TrainingReward(model, env.spaces, Shaping(**shaping)))
    return RewardedEnv(problem, backend, StageRun(np.random.default_rng(0), steps=10**6))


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
    assert ranked.of(rewards, actions).tolist() == [[0 + 2 - 0.5, 2 + 2]]
    assert Shaping(sigmoid=True).of(np.array([[0, np.log(3)]]), actions)[0] == pytest.approx([0.5, 0.75])


def test_running_statistics_change_only_when_the_backend_advances():
    """100 ranked steps at mean 0 and variance 1, and then 100 steps at 0.5, have mean 0.25, variance 9/16."""
    env = training_env(environment("odd_envs:Counter-v0"), ActionItself(), count=50, normalize="running")
    for expected in (0.5, (0.5 - 0.25) / 0.75):
        for _ in range(2):
            env.step(np.full((50, 1), 0.5))
            assert env.rewards() == pytest.approx(expected)
        env.advance(None, 100)


@pytest.mark.parametrize("replay", ["stored", "relabelled"])
def test_replayed_rewards_are_on_the_scale_of_the_new_ones(replay):
    env = training_env(environment("odd_envs:Counter-v0"), ActionItself(), 50, replay, normalize="running")
    for _ in range(40):
        env.step(np.full((50, 1), 0.5))
        first = env.rewards()
    env.advance(None, 2000)
    old = BackendEnv(env).relabelled() if replay == "relabelled" else env.stored.rewards(np.arange(2000))
    env.step(np.full((50, 1), 0.5))
    assert old.size == 2000 and old == pytest.approx(env.rewards()[0, 0]) and old.max() < first.min() / 2


@given(st.lists(st.booleans(), min_size=9, max_size=9))
def test_a_stored_step_keeps_its_window_and_its_successor_however_steps_are_batched(asks):
    env = training_env(environment("odd_envs:Counter-v0", lengths=(4,)), Digits(), count=2, replay="stored")
    for ask in [*asks, True]:
        env.step(np.zeros((2, 1)))
        env.rewards() if ask else None
    env.stored.forget_rewards()
    second = np.arange(1, 20, 2)
    assert env.stored.rewards(second).tolist() == [111, 112, 123, 234] * 2 + [111, 112]
    assert env.stored.following[second].tolist() == [3, 5, 7, -1, 11, 13, 15, -1, 19, -1]
    assert env.stored.states(second)[:, 0].tolist() == [0, 1, 2, 3] * 2 + [0, 1]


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
        assert shaping.of(far, np.empty(0)).tolist() == [[20, 50]]
    assert ShapingSettings(limit=10).shaping(0, np.array([-1.0, 1.0])).of(far, np.empty(0)).tolist() == [[10, 10]]


@pytest.mark.parametrize(
    ("offset", "sign", "added"), [("auto", 1, 2), ("auto", -1, -2), ("auto", 0, 0), (0.5, -1, 0.5)]
)
def test_the_offset_follows_what_an_ending_means_unless_it_is_given(offset, sign, added):
    """Where an ending is a success, no step may make it worth going on."""
    shaping = ShapingSettings(offset=offset).shaping(sign, np.array([1.0, 5.0]))
    assert shaping.of(np.array([3.0, 7.0]), np.empty(0)).tolist() == [added, added + 2 * (added != -2)]


@pytest.mark.parametrize("backend", [CleanPPO, SB3PPO, SB3SAC])
def test_every_backend_sees_the_reward_that_quality_sees(backend, monkeypatch):
    """Each backend's rollout is recorded, and labelled again as whole episodes, the way `quality` does."""
    env, steps, given = environment("Hopper-v5"), [], []
    model = DRASRL(DRASRL.Config(actions=True)).build(env.spaces)
    carry_out, rewards = RewardedEnv._carry_out, RewardedEnv.rewards

    def recorded(self, actions):
        outcome = carry_out(self, actions)
        steps.append(self._pending[-1])
        return outcome

    monkeypatch.setattr(RewardedEnv, "_carry_out", recorded)
    monkeypatch.setattr(RewardedEnv, "rewards", lambda self: (given.append(rewards(self)), given[-1])[1])
    plugin = backend(backend.Config(**(backend.check_settings | {"envs": 2})))
    train_agent(
        plugin,
        plugin.build(env.spaces),
        Problem(env, TrainingReward(model, env.spaces)),
        StageRun(np.random.default_rng(0), steps=256),
    )

    rows, lengths, length = [], [], 0
    for before, _, outcome in steps:
        rows, length = [*rows, before[1]], length + 1
        if outcome.terminated[1] or outcome is steps[-1][2]:
            rows, lengths, length = [*rows, outcome.next_observations[1]], [*lengths, length], 0
    episodes = api.Episodes(
        np.array(rows), np.array([step[1][1] for step in steps]), np.array(lengths), np.zeros(len(lengths))
    )
    assert len(lengths) > 2 and model.label(episodes).std() > 1e-3
    assert np.abs(np.concatenate(given)[:, 1] - model.label(episodes)).max() < 1e-5
