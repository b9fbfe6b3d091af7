import numpy as np
import pytest
import torch
from torch import nn

from drasrl_bench.api import Episodes, Policy, RewardModel
from drasrl_bench.training.caution import CautionSettings, cautious
from drasrl_bench.training.doubt import Doubt
from drasrl_bench.training.moving import Mover
from drasrl_bench.training.rollouts import Rollout
from drasrl_bench.training.shaping import Shaping
from support import environment, run_here, tiny_suite

SPACES = environment().spaces


def ranked_near_zero(rng, fall=1.0):
    """The first value falls with the noise, and the second means nothing."""
    levels = np.repeat([0.0, 0.5, 1.0], 4)
    states = rng.normal(0, 0.3, (12, 41, 2)) - levels[:, None, None] * [fall, 0]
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


def steady(value, action):
    """One episode in which the first value and the action, on the scale of ±1, stay as they are."""
    states, actions = np.tile(np.float32([value, 0]), (6, 1)), SPACES.from_unit(np.full((5, 1), action, np.float32))
    return Episodes(states, actions, np.array([5]), np.array([False]), 1)


def objective(tether, offset=0.0, idle=-1.0, fall=1.0):
    torch.manual_seed(0)
    rng, shaping = np.random.default_rng(0), Shaping(normalize="running", mean=1, deviation=2, offset=offset)
    seen = {"ranked": ranked_near_zero(rng, fall), "idle": steady(idle, 0.5), "demos": steady(1, 0)}
    return cautious(FirstValue(), shaping, CautionSettings(tether=tether), Still(SPACES), rng, **seen)


def paid(objective, values, actions):
    states = [np.float32([[value, 0] for value in values])]
    rollout = Rollout(states, states, SPACES.from_unit(np.float32(actions)[None, :, None]), *np.zeros((2, 1, 2), bool))
    return objective.pay(rollout, np.zeros((1, 2)), Mover(torch.device("cpu")))[0][0]


def test_doubt_grows_far_from_the_ranked_states():
    torch.manual_seed(0)
    doubt, ranked = Doubt(2), ranked_near_zero(rng := np.random.default_rng(0))
    doubt.fit(ranked, rng)
    states = ranked.states(np.arange(480))
    assert doubt.of(states + np.float32([0, 5])).mean() > doubt.of(states).mean() + 0.5


def test_the_tether_charges_the_squared_distance_beyond_the_usual():
    tethered = objective(tether=8)
    half = tethered.tether * 0.5**2 / 2
    assert paid(tethered, [5, 5], [0, 0.5]) == pytest.approx([2 + half, 2 - half])


def test_the_tether_is_tighter_where_noise_leaves_no_mark_on_the_states():
    assert objective(tether=1, fall=0).tether > 2 * objective(tether=1, fall=1).tether


def test_no_step_outweighs_a_success():
    assert paid(objective(tether=8, offset=-2), [5, -1], [0, 0.5]).tolist() == [-2, -3]


def test_doing_nothing_ends_as_far_below_the_demonstrations_as_the_reward_put_it_above():
    idle, demonstrated = paid(objective(tether=0.01, idle=7), [7, 1], [0.5, 0])
    assert idle - demonstrated == pytest.approx(-3)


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
