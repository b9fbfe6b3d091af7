import numpy as np
import pytest
import torch

from drasrl_bench.api import Episodes
from drasrl_bench.checking.bench import ShortRun
from drasrl_learners import SSRR
from drasrl_learners.airl import importance_weight
from drasrl_learners.ssrr import NOISE_LEVELS, fit_sigmoid, sigmoid
from support import environment

LENGTH = 1000
CURVE = np.array([1.0, -5.0, 0.5, 0.0])


def test_it_recovers_a_known_sigmoid():
    returns = 1000 / (1 + np.exp(9 * (NOISE_LEVELS - 0.3))) - 200
    fitted = fit_sigmoid(NOISE_LEVELS, returns)
    assert fitted[1:3] == pytest.approx([-9, 0.3], abs=1e-3)
    assert sigmoid(NOISE_LEVELS[[0, -1]], *fitted) == pytest.approx([1, 0], abs=1e-4)


def test_noisy_airls_weight_on_paper():
    weights = importance_weight(torch.tensor([2.0, 2.0]).log(), torch.tensor([0.0, 0.2]), 2)
    assert weights.tolist() == pytest.approx([1, 2 / (0.2 * 0.25 + 0.8 * 2)])


def running(speeds, levels):
    """A cheetah's states, of which the first alone says anything. The rest swing as its joints' velocities do."""
    states = 8 * np.random.default_rng(0).standard_normal((len(speeds) * (LENGTH + 1), 17))
    states[:, 0] = np.repeat(speeds, LENGTH + 1)
    count, actions = len(speeds), np.zeros((len(speeds) * LENGTH, 6), np.float32)
    return Episodes(
        states.astype(np.float32), actions, np.full(count, LENGTH), np.zeros(count, bool), 1, np.array(levels, float)
    )


def regressed(played, ranked):
    learner = SSRR(SSRR.Config(members=1, hidden=(64, 64), updates=400, batch_size=16, learning_rate=3e-4))
    run = ShortRun()
    model = learner.build(environment("HalfCheetah-v5").spaces)
    learner.regress(model, played, ranked, CURVE, LENGTH, run)
    return model.eval()


def test_each_step_is_worth_its_share_of_the_curve_among_large_values_that_mean_nothing():
    played = running(10 * sigmoid(NOISE_LEVELS, *CURVE), NOISE_LEVELS)
    rewards = regressed(played, running([0.0], [0.0])).label(played)
    assert np.abs(rewards - np.repeat(sigmoid(NOISE_LEVELS, *CURVE) / 100, LENGTH)).mean() < 0.0002


@pytest.mark.parametrize(("level", "worth"), [(1.0, 0.00076), (0.9, 0.005)])
def test_it_learns_from_the_idle_episodes_and_from_no_other_ranked_ones(level, worth):
    """A new posture at half speed. As the lowest rank it is worth σ(1), and unseen it is worth what its speed is."""
    played, ranked = running(10 * sigmoid(NOISE_LEVELS, *CURVE), NOISE_LEVELS), running([5.0] * 5, [level] * 5)
    played.storage[:, 1], ranked.storage[:, 1] = 0, 10
    assert regressed(played, ranked).label(ranked).mean() == pytest.approx(worth, abs=0.001)
