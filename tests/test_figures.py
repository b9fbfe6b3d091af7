"""The figures in the README's and the docs' tables are those of the committed results and benchmarks."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import claims
from doc_charts import CHART, drawing
from doc_tables import MARKED, PAGES, ROWS, refilled
from drasrl_bench.results.files import read_results
from drasrl_bench.results.groups import group
from draws import draws
from support import ROOT, cells, made_up_result, plan_of

REFERENCE = ROOT / "results/reference"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_marked_tables_are_those_that_the_files_give(path):
    page = path.read_text(encoding="utf-8")
    assert refilled(re.sub(MARKED, r"\g<mark>", page)) == page


@pytest.mark.parametrize("name", ["../README", "results", "settings"])
def test_every_table_of_figures_is_marked(name):
    unmarked = re.sub(MARKED, "", (ROOT / f"docs/{name}.md").read_text(encoding="utf-8"))
    assert not [table for table in re.findall(ROWS, unmarked) if re.search(r"\| \**-?\d", table)]


@pytest.mark.parametrize(
    ("low", "high", "claimed", "verdict"),
    [
        (1, 9, 5, "holds"),
        (1, 9, None, "holds"),
        (1, 4, 5, "holds, by less"),
        (-1, 4, 5, "does not hold"),
        (-4, -1, None, "does not hold"),
        (-1, 9, 5, "too few seeds to tell"),
        (-1, 4, None, "too few seeds to tell"),
    ],
)
def test_verdicts(low, high, claimed, verdict):
    assert claims.verdict(low, high, claimed) == verdict


def test_each_learner_of_standard_has_the_best_of_as_many_draws():
    drawn = draws()
    assert {len(some) for some in drawn.values()} == {4}
    best = {method: max(some, key=lambda one: one.values("return")).first for method, some in drawn.items()}
    learners = [cell for cell in cells("standard", seeds=[0]) if cell.method not in ("BC", "true-reward")]
    assert len(learners) == 2 * len(best)
    for cell in learners:
        assert json.loads(json.dumps(cell.setup.settings["reward"])) == best[cell.method].settings["reward"]


def test_standards_results_are_those_of_todays_settings_and_code():
    """Otherwise `table --reference` would leave them out."""
    jobs = {(job.env, job.method): job.provenance for job in plan_of("standard", seeds=[0]).jobs}
    results = read_results([REFERENCE / "standard"])[0].values()
    assert {result.method for result in results} == {method for _, method in jobs}
    for result in results:
        provenance = jobs[result.env, result.method]
        assert result.code == provenance.code
        assert result.settings | {"compute": None} == json.loads(json.dumps(provenance.settings)) | {"compute": None}


def test_across_games_each_game_is_a_sample_on_its_own_scale():
    """Leads of 0.9, 1 and 1.1 have a margin of 0.25. The paper's are 194/68, 445/550 and 1162.5/478.5."""
    for game, unit, lead in [("Breakout", 10, 0.9), ("Seaquest", 500, 1.0), ("SpaceInvaders", 80, 1.1)]:
        made_up_result("DRASRL", returns=[unit * (1 + lead)], env=f"ALE/{game}-v5", demo_returns=[unit])
    groups = group(read_results([Path("results")])[0].values())
    row = claims.judged_across_games(claims.Claim("", "DRASRL", "Demonstrations", suite="s"), groups)
    assert row[1:] == ["3 of 3", "2.43", "1.00", "0.75 to 1.25", "holds, by less"]


def test_claims_on_seeds_with_their_own_demonstrations_are_paired():
    """Leads of 9, 10 and 11 have a standard error of 1/√3, and t is 4.303 at two degrees of freedom."""
    for seed, (level, lead) in enumerate([(100, 9), (900, 10), (400, 11)]):
        own = {"settings": {"demos": {"per_seed": True}}, "demo_returns": [level], "demos_sha256": str(seed)}
        for method, value in (("A", level + lead), ("B", level)):
            made_up_result(method, seed, [value], env="Env-v5", **own)
    groups = group(read_results([Path("results")])[0].values())
    for worse in ("B", "Demonstrations"):
        row = claims.judged(claims.Claim("", "A", worse, suite="s"), "Env", groups)
        assert (*map(float, row[3].split(" to ")), row[4]) == (
            pytest.approx(7.52, abs=0.03),
            pytest.approx(12.48, abs=0.03),
            "holds",
        )


def test_the_charts_marks_lie_where_the_results_put_them():
    def marks(chart):
        return np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"', chart), dtype=float)

    committed = marks(CHART.read_text(encoding="utf-8"))
    assert len(committed) > 10 and committed == pytest.approx(marks(drawing()), abs=3)  # fonts move the axes


def test_the_scatter_is_that_of_the_committed_result():
    result = json.loads((REFERENCE / "quick/HalfCheetah-v5/DRASRL/seed-0.json").read_text(encoding="utf-8"))
    chart = CHART.read_text(encoding="utf-8")
    assert f"HalfCheetah: DRASRL, r = {result['quality']['pearson']:.3f}" in chart
    drawn = np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"[^>]*fill-opacity', chart), dtype=float)
    points = result["quality"]["points"]
    for axis, (name, sign) in enumerate([("true", 1), ("learned", -1)]):
        values = points["ranked"][name] + points["unseen"][name]
        assert np.corrcoef(drawn[: len(values), axis], values)[0, 1] == pytest.approx(sign, abs=1e-6)
