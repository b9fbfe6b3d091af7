import csv
import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from drasrl_bench.cli import app
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results import aggregates
from drasrl_bench.results.files import read_results
from drasrl_bench.results.groups import group
from support import ROOT, made_up_result

HOSTILE = "A_b & 50% <x> =1+1"


def test_mean_deviation_and_missing_seeds(cli):
    for seed, returns in enumerate([[100, 300], [400], [600]]):
        made_up_result("A", seed, returns, planned_seeds=[0, 1, 2])
    made_up_result("B", 0, [300], planned_seeds=[0, 1, 2], position=(0, 1))
    made_up_result("ceiling", 0, [900], baseline="true-reward", position=(0, 2))
    out = cli("table", "results", "--format", "markdown")[1]
    assert "| Env-v0 | 10.0 ± 1.4 | 400 ± 200 | 300 (1/3) | 900 |" in out and "seeds 1, 2 missing for B" in out
    rows = json.loads(
        cli("table", "results", "--format", "json", "--metric", "return", "--method", "A", "--method", "B")[1]
    )
    assert [list(row.values())[2:] for row in rows[1:]] == [["A", "return", 400, 200, 3], ["B", "return", 300, None, 1]]
    assert cli("table", "results", "--format", "csv")[1].startswith("suite,env,method,metric,mean,std,n\n")
    assert r"& 400 $\pm$ 200 " in cli("table", "results", "--format", "latex")[1]
    assert "400 ± 200" in cli("table", "results")[1]


def test_published_figures_are_marked_as_quoted(cli):
    made_up_result("DRASRL", env="HalfCheetah-v5")
    assert (
        "| *published* | *1,129 ± 0* | *4,956 ± 700* |"
        in cli("table", "results", "--format", "markdown", "--published")[1]
    )
    assert (
        "published (quoted),HalfCheetah-v5,DRASRL,return,4956.0,700.0,"
        in cli("table", "results", "--format", "csv", "--published")[1]
    )


def test_unlike_results_are_never_pooled_or_ranked_in_silence(cli):
    made_up_result("A", 0, [1])
    made_up_result("A", 1, [3], steps=2000)
    out = cli("table", "results", "--format", "markdown")[1]
    assert "| 1.00 | 3.00 |" in out and "not pooled" in out and "A (policy.steps=2000)" in out and "**" not in out
    made_up_result("A", 1, [3])
    made_up_result("B", 0, [5], demos_sha256="e" * 64)
    _, out, err = cli("table", "results", "--format", "csv")
    assert "s,Env-v0,A,return,2.0," in out and "not ranked, because these methods had different demonstrations" in err


def test_seeds_made_by_other_code_are_not_pooled(cli):
    made_up_result("A", 0, [1], recipe="before an edit")
    made_up_result("A", 1, [3], recipe="after it")
    out = cli("table", "results", "--format", "markdown")[1]
    assert "1.00" in out and "3.00" in out and out.count("A (code ") == 2


def test_seeds_whose_judge_read_another_file_are_not_pooled(cli):
    for seed, sha in enumerate(["aaaa", "bbbb", "aaaa"]):
        made_up_result("A", seed, [seed], outputs={"consulted": {"files": {"target.txt": sha}}})
    out = cli("table", "results", "--format", "markdown")[1]
    assert "| A (target.txt aaaa) | A (target.txt bbbb) |" in out and "| 1.00 ± 1.41 | 1.00 |" in out


def test_a_result_that_is_found_twice_counts_once(cli):
    made_up_result()
    made_up_result(out="copy")
    assert "A,return,1.0,,1" in cli("table", "results", "copy", "results/s", "--format", "csv")[1]


def test_a_damaged_result_is_named_and_the_rest_is_shown(cli):
    for method in "ABCD":
        made_up_result(method)
    Path("results/s/Env-v0/B/seed-0.json").write_text('{"format": 1, "suite')
    Path("results/s/Env-v0/C/seed-0.json").write_text("[]")
    Path("results/s/Env-v0/D/seed-0.json").write_text('{"format": 99}')
    status, out, err = cli("table", "results", "--format", "markdown")
    assert (
        status == 1
        and "| Demonstrations | A |" in out
        and err.count("seed-0.json") == 3
        and "newer drasrl-bench" in err
    )


def test_fifty_variants_are_rows_and_filters_pick_a_sweep(cli):
    for index in range(50):
        made_up_result(f"A context={index}", quality={"pearson": index / 50}, position=(0, index))
    made_up_result("Another", quality={"pearson": 1})
    lines = cli("table", "results", "--metric", "pearson", "--method", "A", "--env", "Env")[1].splitlines()
    assert (
        sum("context=" in line for line in lines) == 50 and max(map(len, lines)) <= 80 and "Another" not in str(lines)
    )
    assert "Did you mean 'pearson'" in cli("table", "results", "--metric", "person")[2]


def test_names_stay_text(cli):
    for position, name in enumerate([HOSTILE, "=cmd()", "[bold]x|y\x1b[2J", "../../up"]):
        made_up_result(name, position=(0, position), baseline="bc")
    assert len(list(Path("results/s/Env-v0").glob("*/seed-0.json"))) == 4
    assert (
        r"A\_b &amp; 50% &lt;x&gt; =1+1 | =cmd() | \[bold\]x\|y" in cli("table", "results", "--format", "markdown")[1]
    )
    assert r"A\_b \& 50\% \textless{}x\textgreater{} =1+1" in cli("table", "results", "--format", "latex")[1]
    assert {HOSTILE, "'=cmd()"} < {
        row["method"] for row in csv.DictReader(io.StringIO(cli("table", "results", "--format", "csv")[1]))
    }
    assert r"[bold]x|y\x1b[2J" in cli("table", "results")[1]


def test_help_imports_nothing_heavy_and_table_no_torch():
    made_up_result()
    script = (
        "import atexit, sys; from drasrl_bench.cli import main; atexit.register(lambda: print(*sys.modules)); main()"
    )
    for arguments, unwanted in ((["--help"], {"torch", "numpy", "pydantic"}), (["table", "results"], {"torch"})):
        loaded = subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
        ).stdout.split()
        assert "typer" in loaded and not unwanted & set(loaded)


@pytest.mark.parametrize(
    ("section", "key", "values"), [("policy", "init", ["bc", "random"]), ("evaluation", "deterministic", [True, False])]
)
def test_methods_that_start_or_are_scored_differently_are_not_ranked(cli, section, key, values):
    for (method, value), seed in itertools.product(zip("AB", values, strict=True), range(3)):
        made_up_result(method, seed, [seed + 100 * (method == "A")], settings={"policy": {}} | {section: {key: value}})
    out = cli("table", "results", "--format", "markdown")[1]
    assert "**" not in out and f"{section}.{key}" in out
    assert "A is not compared with B" in cli("table", "results", "--against", "B")[2]


def test_a_results_warnings_are_shown(cli):
    made_up_result(warnings=["policy: it was resumed at 5 steps, and not exactly"])
    for form in ("rich", "markdown", "csv"):
        assert "not exactly" in " ".join("".join(cli("table", "results", "--format", form)[1:]).split())


def test_a_return_that_is_not_finite_and_a_folder_that_cannot_be_read_are_named(cli, monkeypatch):
    for method in "ABC":
        made_up_result(method, returns=[7.0])
    file, scandir = Path("results/s/Env-v0/B/seed-0.json"), os.scandir
    file.write_text(file.read_text().replace("[7.0]", "[-Infinity]"))

    def denied(folder):  # root may read any folder
        if str(folder).endswith("C"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", denied)
    status, _, err = cli("table", "results")
    assert (
        status == 1 and "returns.0: Input should be a finite number" in err and "C: this folder cannot be read" in err
    )


def test_table_and_the_report_give_one_verdict(cli):
    """On these files a bootstrap over three seeds would call DRASRL better."""
    folder = ROOT / "results/reference/paper/HalfCheetah-v5"
    rows = csv.DictReader(io.StringIO(cli("table", folder, "--against", "D-REX", "--format", "csv")[1]))
    assert {row["method"]: row["verdict"] for row in rows}["DRASRL"] == "unclear"
    chances = aggregates.grids("paper", group(read_results([folder])[0].values()))[0][1]
    assert {row[0].text: row[-1].text for row in chances.rows}["DRASRL over D-REX"] == "too few seeds to tell"


def test_every_help_page_fits_a_windows_console():
    def pages(command):
        yield command.get_help(typer.Context(command))
        for part in getattr(command, "commands", {}).values():
            yield from pages(part)

    texts = list(pages(typer.main.get_command(app)))
    texts += [
        field.description or "" for entry in Registry().entries for field in entry.cls.Config.model_fields.values()
    ]
    assert len(texts) > 50 and "".join(texts).encode("cp1252")
