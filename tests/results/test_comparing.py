import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

from drasrl_bench.results import statistics
from drasrl_bench.results.files import read_result
from hatch_build import slimmed
from support import ROOT, made_up_result, run_here, tiny_suite

LEVELS = [100, 900, 400, 1500]


def own_demonstrations(method, gains, first=0, **fields):
    for seed, (level, gain) in enumerate(zip(LEVELS, gains, strict=True), first):
        settings = {"demos": {"per_seed": True}, "policy": {"steps": 1}}
        made_up_result(
            method, seed, [level + gain], settings=settings, demo_returns=[level], demos_sha256=str(seed), **fields
        )


def rows_of(cli, *flags):
    status, out, err = cli("table", "results", "--format", "csv", *flags)
    assert status == 0, err
    return list(csv.DictReader(io.StringIO(out))), err


def test_each_seed_has_demonstrations_of_its_own_which_the_methods_share(cli):
    suite = tiny_suite("demos: {per_seed: true}\nmethods: {BC: {baseline: bc}}")
    first, second = (run_here(suite, seeds=[seed]) for seed in (0, 1))
    assert first["BC"].demos_sha256 == first["DRASRL"].demos_sha256 != second["BC"].demos_sha256
    assert first["DRASRL"].stages["unseen"].key == second["DRASRL"].stages["unseen"].key
    assert {row["n"] for row in rows_of(cli, "--metric", "return")[0]} == {"2"}
    assert "demos.seed=N" in cli("demos", "export", suite, "--out", "files")[2]
    assert "per_seed needs a demonstrator" in cli("run", "quick", "--set", "demos.per_seed=true", "--dry-run")[2]


def test_such_seeds_are_normalised_each_by_its_own_and_compared_in_pairs(cli):
    own_demonstrations("A", LEVELS)
    own_demonstrations("B", [level - lag for level, lag in zip(LEVELS, [9, 10, 11, 12], strict=True)])
    (row,) = rows_of(cli, "--metric", "normalized", "--method", "A")[0]
    assert (float(row["mean"]), float(row["std"])) == (2, 0)
    (row,) = rows_of(cli, "--against", "B")[0]
    expected = scipy.stats.ttest_1samp([9, 10, 11, 12], 0).confidence_interval()
    assert (float(row["low"]), float(row["high"]), row["verdict"]) == (*map(pytest.approx, expected), "better")
    assert "| 725 ± 613 | **1,450 ± 1,226** | 1,440 ± 1,225 |" in cli("table", "results", "--format", "markdown")[1]


def test_three_seeds_are_paired_with_the_same_three_of_four(cli):
    own_demonstrations("A", [9, 10, 11, 0])
    own_demonstrations("B", [0, 0, 0, 0])
    Path("results/s/Env-v0/A/seed-3.json").unlink()
    (row,) = rows_of(cli, "--against", "B")[0]
    assert (float(row["lead"]), row["n"], row["verdict"]) == (10, "3", "better")


def test_seeds_with_other_demonstrations_are_not_paired(cli):
    own_demonstrations("A", [9, 10, 11, 12])
    own_demonstrations("B", [0, 0, 0, 0], first=10)
    assert rows_of(cli, "--against", "B")[0][0]["verdict"] == "unclear"


def test_intervals_are_widened_for_the_number_of_comparisons(cli):
    returns = {"A": [5, 6, 8], "B": [1, 3, 4], "C": [2, 2, 9], "D": [0, 1, 1]}
    for method, values in returns.items():
        for seed, value in enumerate(values):
            made_up_result(method, seed, [value])
    rows, said = rows_of(cli, "--against", "B")
    expected = scipy.stats.ttest_ind(returns["A"], returns["B"], equal_var=False).confidence_interval(1 - 0.05 / 3)
    assert (float(rows[0]["low"]), float(rows[0]["high"])) == pytest.approx(tuple(expected))
    assert rows[0]["verdict"] == "unclear" and "all 3 hold together" in said and "A: a lead of this size" in said
    assert rows_of(cli, "--against", "B", "--method", "A", "--method", "B")[0][0]["verdict"] == "better"


@pytest.mark.parametrize(("lead", "seeds"), [(1, 17), (0.5, 64), (0.01, None)])
def test_the_seeds_needed_are_those_of_cohens_tables(lead, seeds):
    sample = np.array([-1.0, 0.0, 1.0])
    assert statistics.difference([sample + lead], [sample]).seeds_needed() == seeds


def test_bold_is_for_the_best_mean_and_a_dagger_for_those_not_told_from_it(cli):
    baselines = {"B": "bc", "D": "true-reward"}
    for method, mean in {"A": 99, "B": 100, "C": 50, "D": 200}.items():
        for seed in range(3):
            made_up_result(method, seed, [mean + 2 * seed - 2], baseline=baselines.get(method))
    assert "| 99.0 ± 2.0† | **100 ± 2** | 50.0 ± 2.0 | 200 ± 2 |" in cli("table", "results", "--format", "markdown")[1]
    assert "99.0 ± 2.0†  100 ± 2*  50.0 ± 2.0  200 ± 2" in cli("table", "results")[1]
    out = cli("table", "results", "--format", "latex")[1]
    assert out.count(r"\textbf") == out.count(r"\rlap{$^\dagger$}") == 1 and r"\textbf{100" in out
    assert r"\toprule" in out and r"\label{tab:s-return}" in out
    bare = cli("table", "results", "--format", "tabular")[1]
    assert bare.startswith(r"\begin{tabular}") and bare.endswith("\\end{tabular}\n")


@pytest.mark.parametrize("form", ["rich", "markdown", "latex", "tabular", "csv", "json"])
def test_each_seeds_row_in_every_format(cli, form):
    own_demonstrations("A", [11, 22, 33, 44])
    out = cli("table", "results", "--per-seed", "--format", form)[1]
    assert "111" in out and "922" in out and "433" in out and "900" in out


def test_the_first_correlation_does_not_depend_on_the_rewards_zero(cli):
    out = cli("table", ROOT / "results/reference/tasks/Acrobot-v1")[1]
    assert "r of shaped and true" in out and "r of learned and true return" not in out


def copy_as_mine(change=lambda result: None):
    for path in (ROOT / "results/reference/imitation/Hopper-v5/gail").glob("seed-*.json"):
        result = json.loads(path.read_bytes()) | {"suite": "mine", "method": "idea"}
        change(result)
        Path("results").mkdir(exist_ok=True)
        Path("results", path.name).write_text(json.dumps(result))


def test_reference_results_stand_beside_a_method_that_had_their_conditions(cli):
    copy_as_mine(lambda result: result["settings"]["reward"].update(learner="idea"))
    rows, said = rows_of(cli, "--reference", "--against", "gail")
    assert {row["method"] for row in rows} == {"idea", "airl", "BC"} and "reference suite imitation" in said
    assert (rows[0]["suite"], rows[0]["method"], float(rows[0]["lead"])) == ("mine", "idea", 0)


def test_reference_results_of_other_conditions_are_left_out_with_the_reason(cli):
    copy_as_mine(lambda result: result["settings"]["policy"].update(epochs=77))
    rows, said = rows_of(cli, "--reference", "--metric", "return")
    assert {row["method"] for row in rows} == {"Demonstrations", "idea", "BC"}
    assert "not compared with gail, airl of the reference suite imitation: policy.epochs is 77 here and 5" in said
    shutil.rmtree("results")
    made_up_result()
    assert "no reference results" in rows_of(cli, "--reference")[1]


def test_a_near_miss_is_told_of_the_suite_that_it_missed(cli):
    result = json.loads((ROOT / "results/reference/standard/Hopper-v5/GAIL/seed-0.json").read_bytes())
    result["settings"]["shaping"]["control_cost"] = 0.001
    Path("results").mkdir()
    Path("results/seed-0.json").write_text(json.dumps(result))
    assert (
        "suite standard: shaping.control_cost is 0.001 here and 0.0 there. Taken from it: BC"
        in rows_of(cli, "--reference")[1]
    )


def test_a_result_as_the_wheel_has_it_is_small_and_keeps_its_figures():
    path = ROOT / "results/reference/quick/HalfCheetah-v5/DRASRL/seed-0.json"
    Path("seed-0.json").write_text(json.dumps(slimmed(json.loads(path.read_bytes()))))
    whole, slim = read_result(path), read_result(Path("seed-0.json"))
    assert (slim.returns, slim.settings, slim.quality.pearson) == (whole.returns, whole.settings, whole.quality.pearson)
    assert Path("seed-0.json").stat().st_size < path.stat().st_size / 5


def test_version(cli):
    assert cli("--version")[:2] == (0, "drasrl-bench 0.1.0\n")


def test_the_seeds_median_stands_beside_their_mean(cli):
    for seed, value in enumerate([100, 200, 9000]):
        made_up_result(seed=seed, returns=[value])
    rows = [line.split()[2:] for line in cli("table", "results", "--per-seed")[1].splitlines()]
    assert rows[-2:] == [["mean", "3,100"], ["median", "200"]]
