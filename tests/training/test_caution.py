import numpy as np
import pytest
import torch
from torch import nn

from drasrl_bench.api import Episodes, Policy, RewardModel
from drasrl_bench.training.caution import CautionSettings, CautiousObjective
from drasrl_bench.training.doubt import Doubt
from drasrl_bench.training.moving import Mover
from drasrl_bench.training.rollouts import Rollout
from drasrl_bench.training.shaping import Shaping
from support import environment, run_here, tiny_suite

SPACES = environment().spaces


def ranked_near_zero(rng):
    """The first value falls with the noise, and the second means nothing."""
    levels = np.repeat([0.0, 0.5, 1.0], 4)
    states = rng.normal(0, 0.3, (12, 41, 2)) - levels[:, None, None] * [1, 0]
    actions = rng.normal(0, 0.1, (480, 1)).astype(np.float32)
    return Episodes(states.reshape(-1, 2).astype(np.float32), actions, np.full(12, 40), np.ones(12, bool), 1, levels)


class Still(Policy):
    def forward(self, observations):
        return torch.zeros(len(observations), 1)


class FirstValue(RewardModel):
    def __init__(self):
        super().__init__()
        self.unused = nn.Parameter(torch.zeros(1))

    def encode(self, observations, actions):
        return observations[:, :1]


def test_doubt_is_nothing_on_the_ranked_steps_and_grows_far_from_them():
    torch.manual_seed(0)
    doubt, ranked = Doubt(SPACES), ranked_near_zero(rng := np.random.default_rng(0))
    doubt.fit(ranked, rng)
    states = ranked.states(np.arange(480))
    assert doubt.of(states, ranked.actions).mean() == pytest.approx(0, abs=1e-5)
    assert doubt.of(states + np.float32([0, 5]), ranked.actions).mean() > 0.5


def test_the_tether_charges_the_squared_distance_and_no_step_outweighs_a_success():
    ranked = ranked_near_zero(rng := np.random.default_rng(0))
    shaping = Shaping(normalize="running", mean=1, deviation=2)
    objective = CautiousObjective(FirstValue(), shaping, CautionSettings(tether=8), Still(SPACES), ranked, rng)
    states, actions = [np.float32([[5, 0], [5, 0]])], SPACES.from_unit(np.float32([[[0], [0.5]]]))
    rollout = Rollout(states, states, actions, *np.zeros((2, 1, 2), bool))
    assert objective.pay(rollout, np.zeros((1, 2)), Mover(torch.device("cpu")))[0].tolist() == [
        [3, 1]
    ]  # 2 each; penalties of 0 and 2
    objective.shaper.shaping = objective.shaper.shaping.model_copy(update={"offset": -2})
    assert objective.pay(rollout, np.zeros((1, 2)), Mover(torch.device("cpu")))[0].tolist() == [[-2, -2]]


def test_it_holds_only_where_nobody_corrects_the_reward():
    results = run_here(
        tiny_suite("""
        caution: {tether: 1000}
        methods:
          Judged: {feedback: {judge: simulated, answers: 4}, reward: {judged_updates: 1}}
          True-reward: {baseline: true-reward}
        """),
    )
    assert [name for name, result in results.items() if "caution" in result.settings] == ["DRASRL"]
