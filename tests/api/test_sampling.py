import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from drasrl_bench.api import (
    Episodes,
    JobError,
    Normalizer,
    bradley_terry,
    ranked_pairs,
    sample_snippets,
    sample_windows,
)

LENGTHS = st.lists(st.integers(1, 12), min_size=1, max_size=6)


def episodes_of(lengths, levels=None):
    steps, count = sum(lengths), len(lengths)
    return Episodes(np.zeros((steps + count, 1)), np.zeros(steps), np.array(lengths), np.zeros(count, bool), 1, levels)


def test_bradley_terry_on_paper():
    # −log(e² / (e² + e¹)) and −log(1 / 2)
    expected = (math.log(1 + 1 / math.e) + math.log(2)) / 2
    assert bradley_terry(torch.tensor([2.0, 5.0]), torch.tensor([1.0, 5.0])).item() == pytest.approx(expected)


def test_pairs_keep_the_gap_and_reach_it_despite_rounding():
    levels = np.array([0.35, 0.05, 0.2, 0.5])
    better, worse = ranked_pairs(episodes_of([1] * 4, levels), 500, np.random.default_rng(0), min_gap=0.3)
    assert set(zip(levels[better], levels[worse], strict=True)) == {(0.05, 0.35), (0.05, 0.5), (0.2, 0.5)}
    with pytest.raises(JobError, match=r"differ by 0\.5"):
        ranked_pairs(episodes_of([1] * 4, levels), 1, np.random.default_rng(0), min_gap=0.5)


@given(LENGTHS, st.integers(1, 8), st.integers(0, 99))
def test_windows_and_snippets_are_consecutive_steps_of_their_own_episode(lengths, size, seed):
    episodes, chosen, rng = episodes_of(lengths), np.arange(len(lengths)), np.random.default_rng(seed)
    snippets = sample_snippets(episodes, chosen, size, rng)
    for steps in (sample_windows(episodes, chosen, size, rng), snippets.steps):
        assert (episodes.episode_of[steps] == chosen[:, None]).all()
        assert (steps[:, -1] - steps[:, 0] + 1 == np.minimum(size, lengths)).all()
    assert (snippets.mask.sum(axis=1) == np.minimum(size, lengths)).all()


@given(LENGTHS)
def test_the_normaliser_has_the_statistics_of_all_it_saw(sizes):
    batches, normalizer = [np.random.default_rng(size).normal(size, 2, (size, 3)) for size in sizes], Normalizer(3)
    for batch in batches:
        normalizer.update(batch)
    assert np.allclose(normalizer.mean, np.concatenate(batches).mean(axis=0), atol=1e-5)
    assert np.allclose(normalizer.variance, np.concatenate(batches).var(axis=0), atol=1e-4)
