import math

import numpy as np
import pytest
import torch

from drasrl_learners import DRASRL, DREX
from drasrl_learners.drasrl import Batch, distance_loss, policy_distance, rank_pairs
from drasrl_learners.ensemble import Ensemble
from drasrl_learners.transformer import attention
from support import environment, random_play


def test_eq_8():
    assert policy_distance(np.array([0.25]), np.array([0.25, 0.75]), 0).tolist() == [[0, 0.5]]
    assert policy_distance(np.array([0.25]), np.array([0.25, 0.75]), 4).tolist() == [[0, 0.375]]


def test_eq_7_on_paper():
    # Dot products 1 and 0 at ρ = 0.5 give the logits 2 and 0.
    expected = 1.0 * math.log(1 + math.exp(-2)) + 0.5 * math.log(1 + math.exp(2))
    assert distance_loss(torch.tensor([[1.0, 0]]), torch.eye(2), torch.tensor([[1, 0.5]]), 0.5).item() == pytest.approx(
        expected
    )


def test_the_pairs_of_eq_9():
    better, worse = rank_pairs(np.array([0.35]), np.array([0.05, 0.35, 0.5, 0.9]), 0.3)
    assert list(zip(better, worse, strict=True)) == [(1, 0), (0, 4)]


@pytest.mark.parametrize(
    ("settings", "distance"),
    [
        ({"contrastive": False}, 0),
        ({}, 2 / 3 * math.log(1 + 1 / math.e) + 1 / 3 * math.log(1 + math.e)),
        (
            {"normalize_labels": False, "unit_features": False},
            math.log(1 + math.exp(-6)) + 0.5 * math.log(1 + math.exp(6)),
        ),
    ],
)
def test_eq_10_on_paper(settings, distance):
    # A new window at ε = 0 with return 3, and queued ones at ε = 0 and 0.5; only the last, with return 1, is worse.
    batch = Batch(torch.tensor([[3.0, 0], [2, 0], [0, 5]]), torch.tensor([3.0, 9, 1]), np.array([0, 0, 0.5]), 1, 0)
    assert DRASRL(DRASRL.Config(**settings)).loss(batch).item() == pytest.approx(
        distance + 0.1 * math.log(1 + math.exp(-2))
    )


@pytest.mark.parametrize("count", [1, 4])
def test_eq_2_is_torchs_attention(count):
    queries, keys, values = torch.randn(3, count, 8), torch.randn(3, 4, 8), torch.randn(3, 4, 8)
    expected = torch.nn.functional.scaled_dot_product_attention(queries, keys, values)
    assert torch.allclose(attention(queries, keys, values), expected, atol=1e-6)


@pytest.mark.parametrize("actions", [False, True])
@pytest.mark.parametrize("context", [1, 5])
def test_a_steps_reward_is_the_last_of_those_that_training_sums(actions, context):
    env = environment()
    model, episodes = (
        DRASRL(DRASRL.Config(context=context, actions=actions)).build(env.spaces),
        random_play(env).episodes,
    )
    windows = model.encode_steps(episodes, episodes.windows(np.arange(100), context))
    assert model.features(windows).shape == (100, context * (1 + actions) * 64)
    assert np.allclose(model.omega(model.step_features(windows))[:, -1, 0].detach(), model.label(episodes), atol=1e-6)


def test_drex_snippets_on_frames_are_ranked_equally_long_and_the_better_starts_no_earlier():
    env = environment("Hopper-v5")
    ranked = random_play(env, 12, noise_levels=np.linspace(0, 1, 12)).episodes
    config = DREX.Config(pairs=300, shortest_snippet=5, longest_snippet=15, stride=4, better_starts_later=True)
    snippets = DREX(config).snippet_pairs(ranked, np.random.default_rng(0))
    episode = ranked.episode_of[snippets.steps]
    assert (episode == episode[:, :1]).all() and np.array_equal(snippets.mask[:300], snippets.mask[300:])
    assert (np.diff(snippets.steps)[snippets.mask[:, 1:]] == 4).all()
    levels, offsets = ranked.noise_levels[episode[:, 0]], snippets.steps[:, 0] - ranked.starts[episode[:, 0]]
    assert (levels[300:] - levels[:300] >= 0.3).all() and (offsets[:300] >= offsets[300:]).all()


def test_the_ensemble_is_the_mean_of_all_its_members():
    env = environment()
    model, episodes = Ensemble(env.spaces, 3, [8], False), random_play(env).episodes
    assert np.allclose(
        model.label(episodes), np.mean([member.label(episodes) for member in model.members], axis=0), atol=1e-6
    )
