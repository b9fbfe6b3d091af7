"""`progress` as it is on Atari, on made-up games whose scoring moments are known."""

import numpy as np
import pytest
import torch

from drasrl_bench.api import Episodes, LearnerData, Spaces
from drasrl_bench.envs.spaces import Layout
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.stage_run import PluginRun, StageRun
from drasrl_learners import Progress
from drasrl_learners.progress import PooledPotential

SIDE, STACK, LENGTH = 24, 4, 120
SPACES = Spaces(
    layout=Layout(kind="frames", shape=(STACK, SIDE, SIDE)), family="Atari", frame_stack=STACK, action_count=2
)
LEVELS = np.repeat([0.0, 0.5, 1.0, 1.25], [8, 8, 8, 2])


def games(rng, trace):
    """A dot crosses the top whatever the player does. A point leaves a mark for good, or flashes for one frame."""
    points = rng.random((len(LEVELS), LENGTH)) < np.maximum(0.06 - 0.055 * LEVELS[:, None], 0)
    frames = np.zeros((len(LEVELS), LENGTH + STACK, SIDE, SIDE), np.uint8)
    time = np.arange(LENGTH + STACK)
    frames[:, time, 5, 5 + time // 10] = 90
    for game, scored in zip(frames, points, strict=True):
        for place, step in zip(rng.permutation(25), np.flatnonzero(scored) + STACK, strict=False):
            row, column = 9 + 2 * (place // 5), 7 + 2 * (place % 5)
            game[step : None if trace else step + 1, row : row + 2, column : column + 2] = 200
    lengths, actions = np.full(len(LEVELS), LENGTH), np.zeros(points.size, int)
    return Episodes(np.concatenate(frames), actions, lengths, lengths > 0, STACK, LEVELS, LEVELS > 1), points


def trained(trace):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    played = games(rng, trace)[0]
    settings = {"updates": 150, "least_gap": 20, "most_gap": 60, "rise_window": 20, "order_pairs": 32}
    learner = Progress(Progress.Config(**Progress.defaults(SPACES) | settings))
    data = LearnerData(learner.needs, demos=lambda: played.first(8), ranked=lambda: played)
    learner.fit(model := learner.build(SPACES), data, PluginRun(StageRun(rng)))
    return model.eval()


@pytest.mark.parametrize("trace", [True, False])
def test_points_are_paid_with_a_trace_or_without_and_waiting_is_not(trace):
    model, (unseen, points) = trained(trace), games(np.random.default_rng(1), trace)
    rewards = model.label(unseen).reshape(points.shape)
    learned, true = (steps.reshape(-1, 20).sum(axis=1) for steps in (rewards, points))
    assert np.corrcoef(learned, true)[0, 1] > 0.8
    assert rewards[LEVELS > 1].mean() < 0.2 * rewards[LEVELS == 0].mean()
    assert rewards.min() == 0, "otherwise the shaping would bury it under a sigmoid"
    assert model.weights[0] > 0.7 if trace else model.weights[0] < 0.3

    states = list(unseen.states(np.arange(LENGTH), reached=True)[:, None])
    nothing = np.zeros((LENGTH, 1), int)
    streamed = Labeller(TrainingReward(model, SPACES), 1).label(states, nothing, states, nothing > 0)
    assert streamed.raw[:, 0] == pytest.approx(rewards[0], abs=1e-3)


def test_a_pooled_potential_counts_things_wherever_they_are():
    frames = torch.zeros((4, 1, 48, 48), dtype=torch.uint8)
    frames[[1, 3], 0, 12, 12] = frames[[2, 3], 0, 32, 28] = 255
    none, here, there, both = PooledPotential(SPACES.newest_frame).encode(frames, None).flatten().tolist()
    assert abs(here - none) > 1e-4
    assert there == pytest.approx(here, abs=1e-5) and both - none == pytest.approx(2 * (here - none), abs=1e-5)
