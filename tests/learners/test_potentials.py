from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from drasrl_bench.api import Episodes, LearnerData, RewardModel
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.shaping import ShapingSettings
from drasrl_bench.training.stage_run import PluginRun, StageRun
from drasrl_learners import DRASRL, DREX, Progress
from drasrl_learners.potentials import OrderSettings, Rises, order_loss
from support import environment

SPACES = environment(discrete=True).spaces


class FirstValue(RewardModel):
    def __init__(self, context):
        super().__init__()
        self.context, self.unused = context, nn.Parameter(torch.zeros(1))

    def encode(self, observations, actions):
        return observations[:, :1]


def episodes_of(rows, levels=None):
    """Of equally long (episodes, states, 2) rows."""
    count, length = len(rows), len(rows[0]) - 1
    storage, lengths = np.concatenate(rows).astype(np.float32), np.full(count, length)
    return Episodes(storage, np.zeros(count * length, int), lengths, np.ones(count, bool), noise_levels=levels)


@pytest.mark.parametrize(
    ("context", "window", "paid"),
    [(1, 9, [0, 1, 0, 0, 0, 0.5, 2]), (1, 1, [0, 1, 0, 1, 0, 1.5, 2]), (2, 4, [0, 1, 0, 1, 0, 1.5, 2])],
)
def test_only_a_new_high_is_paid(context, window, paid):
    states = np.array([[0, 1, 2, 1, 2, 1, 2.5, 9], [0] * 8], np.float32).T
    model = Rises(lambda spaces: FirstValue(context), SPACES, window)
    assert model.label(episodes_of([states])).tolist() == paid
    rows = list(states[:, None])
    streamed = Labeller(TrainingReward(model, SPACES), 1).label(
        rows[:-1], np.zeros((7, 1), int), rows[1:], np.zeros((7, 1), bool)
    )
    assert streamed.raw[:, 0].tolist() == paid


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        (Progress, {"updates": 150}),
        (DRASRL, {"order_weight": 10, "context": 2, "iterations": 50, "batch_size": 8, "weight_decay": 0}),
        (
            DREX,
            {"order_weight": 10, "updates": 150, "members": 1, "hidden": [32], "batch_size": 4, "weight_penalty": 0},
        ),
    ],
)
def test_a_potential_pays_at_the_moments_that_score(learner, settings):
    """The first value counts the points so far, and the second is noise."""
    rng, levels = np.random.default_rng(0), np.repeat([0.0, 0.5, 1.0], 6)
    points = rng.random((len(levels), 80)) < 0.2 - 0.15 * levels[:, None]
    counted = np.pad(points.cumsum(axis=1), ((0, 0), (1, 0))) / 10
    played = episodes_of(np.stack([counted, rng.normal(0, 0.1, counted.shape)], axis=2), levels)
    gaps = {"least_gap": 5, "most_gap": 30, "rise_window": 20, "learning_rate": 3e-3}
    run, learner = PluginRun(StageRun(rng)), learner(learner.Config(**settings | gaps))
    model = learner.build(SPACES)
    sources = {"demos": lambda: played.first(6), "ranked": lambda: played, "judged": lambda: None}
    learner.fit(model, LearnerData(learner.needs, **sources), run)
    rewards = model.eval().label(played)
    assert np.corrcoef(rewards, points.ravel())[0, 1] > 0.5 and rewards.mean() == pytest.approx(0.03, rel=0.05)


def test_order_alone_pays_for_waiting_and_with_the_still_term_it_does_not():
    """The first value counts the points so far, and the second is a clock. The last episodes do nothing."""
    rng, levels = np.random.default_rng(0), np.repeat([0.0, 0.5, 1.0], 6)
    counted = np.pad((rng.random((18, 80)) < 0.1 - 0.1 * levels[:, None]).cumsum(axis=1), ((0, 0), (1, 0)))
    states = np.stack([counted, np.broadcast_to(np.arange(81), counted.shape)], axis=2)
    played = replace(episodes_of(states, levels), still=levels == 1)

    def pay_for_waiting(**settings):
        torch.manual_seed(0)
        learner = Progress(Progress.Config(updates=200, least_gap=5, most_gap=30, learning_rate=3e-3, **settings))
        data = LearnerData(learner.needs, demos=lambda: played.first(6), ranked=lambda: played)
        learner.fit(model := learner.build(SPACES), data, PluginRun(StageRun(rng)))
        best, _, waiting = model.eval().label(played).reshape(3, -1).mean(axis=1)
        return waiting / best

    assert pay_for_waiting(still_weight=10) < 0.1 and pay_for_waiting() > 0.5


def test_the_level_term_compares_two_episodes_at_one_time():
    """The potential is the time, and 2 more where there is no noise. So every such pair differs by 2."""
    clock = np.arange(21.0)[:, None] * [1, 0]
    played = episodes_of([clock + 2, clock], np.array([0.0, 1.0]))
    losses = [
        order_loss(FirstValue(1), played, played, OrderSettings(level_weight=weight), np.random.default_rng(0)).item()
        for weight in (0, 3)
    ]
    assert losses[1] - losses[0] == pytest.approx(3 * np.log(1 + np.exp(-2)))


@pytest.mark.parametrize(("rewards", "squashed"), [([0, 0, 1.5], False), ([-1, 0, 1], True), ([0.2, 0.3], True)])
def test_a_reward_that_is_like_a_games_score_is_not_squashed(rewards, squashed):
    assert ShapingSettings(sigmoid="auto").shaping(0, np.array(rewards, float)).sigmoid is squashed
