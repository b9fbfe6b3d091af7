import numpy as np
import pytest
import torch

from drasrl_backends import SAC, SB3PPO, SB3SAC, CleanPPO
from drasrl_bench.api import CloningPenalty, Episodes, Policy, RewardModel, linearity
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.caution import CautionSettings, add_caution
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.shaping import Shaping, ShapingSettings
from drasrl_bench.training.stage_run import StageRun
from support import environment, run_here, tiny_suite

SPACES = environment().spaces


def ranked_near_zero(rng, fall=1.0):
    """The first value falls with the noise, and the second means nothing."""
    levels = np.repeat([0.0, 0.5, 1.0], 4)
    states = rng.normal(0, 0.3, (12, 41, 2)) - levels[:, None, None] * [fall, 0]
    actions = rng.normal(0, 0.1, (480, 1)).astype(np.float32)
    return Episodes(states.reshape(-1, 2).astype(np.float32), actions, np.full(12, 40), np.ones(12, bool), 1, levels)


class Backwards(Policy):
    def forward(self, observations):
        return torch.full((len(observations), 1), -0.5)


class FirstValue(RewardModel):
    def encode(self, observations, actions):
        return observations[:, :1]


def cautious(doubt=1, fall=1.0, **shaping):
    torch.manual_seed(0)
    ranked, reward = (
        ranked_near_zero(rng := np.random.default_rng(0), fall),
        TrainingReward(FirstValue(), SPACES, Shaping(**shaping)),
    )
    return reward, ranked, add_caution(reward, (doubt, 1), Backwards(SPACES), ranked, rng)


def test_states_far_from_the_ranked_ones_earn_less_and_the_ranked_ones_lose_nothing_on_average():
    reward, ranked, _ = cautious()
    far = Episodes(ranked.storage + np.float32([0, 5]), ranked.actions, ranked.lengths, ranked.terminated)
    near, far = reward.label(ranked), reward.label(far)
    assert np.array_equal(near.raw, far.raw) and far.rewards.mean() < near.rewards.mean() - 0.5
    assert near.rewards.mean() == pytest.approx(near.raw.mean(), abs=1e-4)


def test_the_penalties_weigh_more_where_noise_leaves_no_mark_on_the_states():
    assert cautious(fall=0)[2].weight > 2 * cautious(fall=1)[2].weight


def test_a_ranking_is_linear_where_noise_moves_the_states_and_not_where_episodes_could_be_memorised():
    rng, levels = np.random.default_rng(0), np.repeat(np.linspace(0, 1, 10), 4)
    goals = rng.normal(size=(40, 1, 60)).repeat(11, axis=1)  # more values than episodes, and each keeps its own

    def of(states):
        storage, actions = np.concatenate(states, dtype=np.float32), np.zeros((400, 1), np.float32)
        return linearity(Episodes(storage, actions, np.full(40, 10), np.ones(40, bool), 1, levels))

    assert [of(goals), of(0 * goals), of(goals[..., :2] + levels[:, None, None] * [0, 30])] == [0, 0, 1]
    assert of(levels[:, None, None] * np.ones((11, 600))) == of(levels[:, None, None, None] * np.ones((11, 8, 8))) == 0


def test_a_linear_ranking_leaves_a_fifth_of_the_automatic_tether_and_all_of_a_number():
    auto, given = CautionSettings(tether="auto"), CautionSettings(tether=6)
    assert [auto.weights(False, linear)[1] for linear in (0, 0.5, 1)] == pytest.approx([6, 3.6, 1.2])
    assert given.weights(False, 1) == (0, 6)


def test_a_sigmoid_and_a_negative_offset_leave_the_reward_below_the_mean_its_order():
    shaping = ShapingSettings(sigmoid=True, offset=-2).shaping(-1, np.array([-1.0, 1.0]))
    reward, ranked, _ = cautious(doubt=0, **shaping.model_dump())
    labels = reward.label(ranked)
    assert labels.rewards == pytest.approx(1 / (1 + np.exp(-labels.raw.clip(max=0))) - 2, abs=1e-5)


@pytest.mark.parametrize(("backend", "steps"), [(CleanPPO, 8000), (SB3PPO, 4000), (SB3SAC, 300), (SAC, 2000)])
def test_the_cloning_penalty_holds_a_policy_against_its_reward(backend, steps):
    """The reward is for pushing forward, and the clone pushes backward."""
    env, plugin = environment(), backend(backend.Config(**backend.check_settings))
    policy, problem = plugin.build(SPACES), Problem(env, cloning=CloningPenalty(Backwards(SPACES), 300))
    train_agent(plugin, policy, problem, run := StageRun(np.random.default_rng(0), steps=steps))
    assert policy(torch.tensor([[-0.3, 0.0]])).item() == pytest.approx(-0.5, abs=0.15) and not run.logbook.warnings


def test_auto_holds_only_where_nobody_corrects_the_reward_and_a_number_holds_anywhere():
    judged = "feedback: {judge: simulated, answers: 4}, reward: {judged_updates: 1}"
    results = run_here(
        tiny_suite(f"""
        unseen: false
        caution: {{tether: auto}}
        methods:
          Judged: {{{judged}}}
          Both: {{{judged}, caution: {{tether: 1000}}}}
          True-reward: {{baseline: true-reward}}
        """),
    )
    assert [name for name, result in results.items() if result.had_caution] == ["DRASRL", "Both"]
    assert results["Both"].files["policy.safetensors"] != results["Judged"].files["policy.safetensors"]
