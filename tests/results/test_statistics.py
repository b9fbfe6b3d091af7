import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from drasrl_bench.results import aggregates, metrics, statistics
from drasrl_bench.results.files import Played
from drasrl_bench.results.groups import group
from drasrl_bench.results.metrics import REWARD_METRICS, Labelled
from drasrl_bench.results.verdict import verdict_on
from support import made_up_result

SAMPLES = st.lists(st.integers(-5, 5), min_size=3, max_size=12).filter(lambda values: len(set(values)) > 1)


def test_values_worked_out_on_paper():
    assert statistics.interquartile_mean([0, 1, 2, 3, 4, 5, 6, 100]) == 3.5
    assert statistics.deviation([5.0]) is None and statistics.deviation([1.0, 3.0, 5.0]) == 2
    results = [made_up_result(returns=[one], random_return=-100, demo_returns=[100]) for one in (-100, 100, 500)]
    assert list(map(metrics.normalized, results)) == [0, 1, 3]
    assert statistics.pearson([1, 2, 3], [4, 4, 4]) is None
    # In the first environment 3 wins and a tie of 4 pairs; in the second, none.
    ours, theirs = [np.array([2, 3]), np.array([0])], [np.array([1, 2]), np.array([1])]
    assert statistics.probability_of_improvement(ours, theirs) == (3.5 / 4 + 0) / 2


def test_neighbours_tell_ordered_values_from_scattered_ones():
    # Each point's one neighbour is its partner: 1 and 2 swap, as do 3 and 4.
    assert statistics.neighbour_correlation([[0], [1], [10], [11]], [1, 2, 3, 4], 1) == pytest.approx(0.6)
    levels, rng = np.arange(20).repeat(100), np.random.default_rng(0)
    assert statistics.neighbour_correlation(rng.random((2000, 2)) + 5 * levels[:, None], levels) == pytest.approx(1)
    # On so coarse a grid many points coincide. Neither a point itself nor its place in the list may count.
    assert abs(statistics.neighbour_correlation(rng.integers(4, size=(2000, 2)), levels)) < 0.1


@given(SAMPLES, SAMPLES)
def test_against_scipy(x, y):
    assert statistics.interquartile_mean(x) == pytest.approx(scipy.stats.trim_mean(x, 0.25))
    chance = statistics.probability_of_improvement([np.array(x)], [np.array(y)])
    assert chance == pytest.approx(scipy.stats.mannwhitneyu(x, y).statistic / (len(x) * len(y)))
    y = np.resize(y[: len(x)], len(x)) + np.arange(len(x)) // 2 * 20
    assert statistics.pearson(x, y) == pytest.approx(scipy.stats.pearsonr(x, y).statistic, abs=1e-9)
    assert statistics.spearman(x, y) == pytest.approx(scipy.stats.spearmanr(x, y).statistic, abs=1e-9)


def test_the_stratified_bootstrap_matches_scipys():
    rng = np.random.default_rng(0)
    by_env = [rng.normal(0, 1, 10), rng.normal(5, 1, 10)]
    ours = statistics.interval(statistics.interquartile_mean(np.concatenate(statistics.resample(by_env, rng), axis=1)))
    theirs = scipy.stats.bootstrap(
        by_env,
        lambda *parts, axis: scipy.stats.trim_mean(np.concatenate(parts, axis), 0.25, axis),
        method="percentile",
        rng=rng,
    )
    assert ours == pytest.approx(tuple(theirs.confidence_interval), abs=0.05)


def texts(grid):
    return [[entry.text for entry in row] for row in grid.rows[1:]]


def test_aggregates_say_where_seeds_are_too_few():
    results = [made_up_result("A", seed, [20 + 10 * seed], env) for env in ("X", "Y") for seed in range(3)]
    results += [made_up_result("B", seed, [5], env) for env in ("X", "Y") for seed in range(3)]
    results += [made_up_result("C", 0, [10], env) for env in ("X", "Y")] + [made_up_result("D", 0, [10], "X")]
    (means, chances), _ = aggregates.grids("s", group(results))
    assert [row[:3] for row in texts(means)] == [["A", "6", "3.00"], ["B", "6", "0.50"], ["C", "2", "1.00"]]
    assert texts(means)[2][3] == "too few seeds to tell" and any("every environment: D" in note for note in means.notes)
    assert [row[4] for row in texts(chances)] == ["A is better", "too few seeds to tell", "too few seeds to tell"]


def test_aggregates_leave_out_what_cannot_be_compared():
    made, notes = aggregates.grids("s", group([made_up_result("A"), made_up_result("B", steps=5)]))
    assert not made and "different RL budgets" in notes[0]


@pytest.mark.parametrize(
    ("worse", "middle", "margin"),
    [
        (4.0, 6, 4.303 / 3**0.5),  # Student's t at 97.5% is 4.303 with two degrees of freedom, and 2.776 with four
        ([1.0, 2.0, 3.0], 8, 2.776 * (2 / 3) ** 0.5),
    ],
)
def test_the_interval_of_a_lead_on_paper(worse, middle, margin):
    assert statistics.lead([[9.0, 10.0, 11.0]], [worse]) == pytest.approx(
        (middle, middle - margin, middle + margin), abs=1e-3
    )


@pytest.mark.parametrize(
    ("seeds", "lead", "least", "most"), [(3, 0, 0, 0.05), (5, 0, 0, 0.05), (10, 0, 0, 0.053), (10, 2, 0.9, 1)]
)
def test_how_often_the_test_finds_a_difference(seeds, lead, least, most):
    samples = np.random.default_rng(0).normal(size=(3000, 2, seeds))
    verdicts = np.array([statistics.lead([ours + lead], [theirs]).verdict for ours, theirs in samples])
    assert least < (verdicts == "better" if lead else verdicts != "unclear").mean() <= most


def test_each_variant_of_pearson_on_paper():
    """Two ranked episodes and four unseen ones. Each step's learned reward is the true one, plus 5."""
    lengths, rng = np.array([40, 80, 120, 80, 160, 200]), np.random.default_rng(0)
    true, unseen = rng.normal(size=lengths.sum()) - 1, np.arange(6) >= 2
    totals = np.add.reduceat(true, lengths.cumsum() - lengths)

    def metrics(learned, shaped):
        labelled = Labelled(learned, shaped, true, true, lengths, unseen)
        return {name: measure(labelled) for name, measure in REWARD_METRICS.items()}

    shifted = metrics(true + 5, true)
    assert (
        shifted["pearson"] == pytest.approx(np.corrcoef(totals, totals + 5 * lengths)[0, 1]) and shifted["pearson"] < 0
    )
    assert shifted["pearson_unseen"] == pytest.approx(np.corrcoef(totals[2:], (totals + 5 * lengths)[2:])[0, 1])
    blind_to_the_zero = ["pearson_shaped", "pearson_step", "pearson_partial", "pearson_local"]
    assert [shifted[name] for name in blind_to_the_zero] == pytest.approx([1] * 4)
    assert [metrics(-true, -true)[name] for name in blind_to_the_zero] == pytest.approx([-1] * 4)
    constant = metrics(-np.ones(len(true)), true)
    assert constant["pearson"] > 0.9 and constant["pearson_partial"] is constant["pearson_local"] is None


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (0.9, ("better", "success rate", False)),
        (0.0, ("worse", "success rate", True)),
        (0.35, ("worse", "true return", True)),
        (0.44, ("unclear", "success rate", False)),
    ],
)
def test_a_decisive_or_contrary_lead_in_success_outweighs_the_return(rate, expected):
    policy = Played(returns=[1, 2] * 25, lengths=[9] * 50, success_rate=rate)
    clone = Played(returns=[8, 9] * 25, lengths=[9] * 50, success_rate=0.3)
    assert (*(found := verdict_on(policy, clone, {}))[:2], found.behind) == expected


def test_a_policy_that_earns_more_by_failing_more_is_behind():
    policy = Played(returns=[8, 9] * 25, lengths=[9] * 50, success_rate=0.36)
    found = verdict_on(policy, Played(returns=[1, 2] * 25, lengths=[9] * 50, success_rate=0.5), {})
    assert found.verdict == "unclear" and found.behind
