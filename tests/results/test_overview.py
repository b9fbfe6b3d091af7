import csv
import io

from drasrl_bench.results import latex
from drasrl_bench.results.groups import group
from drasrl_bench.results.paper_tables import paper_tables
from support import ROOT, made_up_result


def test_the_committed_results_open_with_the_papers_tables_and_fit_ninety_lines(cli):
    out = cli("table", ROOT / "results")[1]
    assert len(out.splitlines()) <= 90 and max(map(len, out.splitlines())) <= 120
    assert out.startswith("Table 1. True return on MuJoCo after 10M steps") and "4,956 ± 700" in out
    assert "missing for" not in out and out.count("A cell that lacks seeds") <= 1
    assert out.index("Table 5.") < out.index("in the suite standard") < out.index("\ntasks ")
    assert out.count("in the suite standard") == 1
    assert cli("table", ROOT / "results/reference/standard")[1].count("in the suite standard") == 2


def test_a_suite_is_a_headline_by_its_own_word_and_not_by_its_name(cli):
    made_up_result(suite="paper", returns=[111], description="Not for the front.")
    assert "111" in cli("table", "results")[1]
    made_up_result("DRASRL", suite="z", env="Hopper-v5", returns=[222], headline="published")
    made_up_result(suite="y", returns=[333], headline=True)
    out = cli("table", "results")[1]
    assert "111" not in out and out.index("222") < out.index("333") < out.index("Not for the front.")
    named = cli("table", "results", "--suite", "paper")[1]
    assert "111" in named and "222" not in named and "Did you mean" in cli("table", "results", "--suite", "papr")[2]
    rows = csv.DictReader(io.StringIO(cli("table", "results", "--format", "csv")[1]))
    assert {row["suite"] for row in rows} == {"paper", "y", "z"}


def test_the_papers_tables_hold_the_users_methods_and_nothing_that_is_only_quoted():
    (table,) = paper_tables(group(made_up_result(method, env="Hopper-v5") for method in ("mine", "D-REX")))
    assert [[entry.text.strip() for entry in row] for row in table.rows] == [
        ["Environment", "Demonstrations", "D-REX", "mine"],
        ["Hopper", "10.0 ± 1.4", "1.00", "1.00"],
        ["published", "1,305 ± 14", "1,316 ± 82", "–"],
    ]
    assert not paper_tables(group([made_up_result()])) and "Table 1" not in latex.latex(table)


def test_each_budget_stands_in_the_caption_or_else_beside_its_row():
    def table(*places):
        made = [made_up_result("DRASRL-w/o-CL", env=env, steps=steps, family=family) for env, steps, family in places]
        return paper_tables(group(made))[0]

    hopper, pong = ("Hopper-v5", 10**7, "MuJoCo"), ("ALE/Pong-v5", 2 * 10**6, "Atari")
    assert "after 2M steps on Atari and 10M steps on MuJoCo," in table(hopper, pong).caption
    assert table(hopper, ("HalfCheetah-v5", 500, "MuJoCo")).rows[1][0].text == "HalfCheetah (500)"


def test_metrics_may_be_repeated_and_may_be_what_a_plugin_logged(cli):
    logged = {
        stage: {"loss": {"calls": [1, 2], "values": [9, last]}} for stage, last in (("bc", 0.5), ("reward", 0.25))
    }
    made_up_result(returns=[7], logged=logged)
    flags = [word for name in ("return", "loss", "bc:loss") for word in ("--metric", name)]
    rows = list(csv.DictReader(io.StringIO(cli("table", "results", *flags, "--format", "csv")[1])))[1:]
    assert [(row["metric"], row["mean"]) for row in rows] == [
        ("return", "7.0"),
        ("reward:loss", "0.25"),
        ("bc:loss", "0.5"),
    ]
    assert cli("table", "results", *flags)[1].count("in the suite s") == 3
