"""The figures in the README's and the docs' tables are those of the committed results and benchmarks."""

import json
import re

import numpy as np
import pytest

import claims
from drasrl_bench.reporting import grids, rendering
from drasrl_bench.reporting.groups import group
from drasrl_bench.reporting.report import tables
from drasrl_bench.reporting.results import read_results
from support import ROOT

REFERENCE = ROOT / "results/reference"


def tables_in(text):
    return re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE)


def values_in(figures):
    if isinstance(figures, dict | list):
        return [
            value for item in (figures.values() if isinstance(figures, dict) else figures) for value in values_in(item)
        ]
    return [figures] if isinstance(figures, int | float) else []


@pytest.mark.parametrize("name", ["README.md", "docs/measured.md"])
def test_tables_of_results_are_those_that_the_files_give(name):
    made = []
    for folder in REFERENCE.glob("[!.]*"):
        results, problems = read_results([folder])
        assert not problems
        groups = group(results.values())
        made += [*grids.grids(groups, None, quote=False), tables.correlations(folder.name, groups)]
    true = [table for grid in made for table in tables_in(rendering.markdown(grid))]
    shown = [table for table in tables_in((ROOT / name).read_text(encoding="utf-8")) if re.search(r"\| -?\d", table)]
    assert shown and not [table for table in shown if table not in true]


def test_reproductions_tables_are_those_that_the_files_give():
    page = claims.PAGE.read_text(encoding="utf-8")
    without_figures = re.sub(claims.ROWS, lambda table: "" if re.search(r"\| -?\d", table[0]) else table[0], page)
    assert without_figures != page == claims.refilled(without_figures)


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


def test_each_figure_of_performance_is_in_the_benchmark_that_its_section_links():
    checked = 0
    for section in (ROOT / "docs/performance.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        files = re.findall(r"\(\.\./(benchmarks/results/.*?)\)", section)
        values = values_in([json.loads((ROOT / file).read_text()) for file in files])
        cells = [cell for table in tables_in(section) for row in table.splitlines()[2:] for cell in row.split("|")[2:]]
        for whole, decimals, percent in re.findall(r"(-?\d[\d,]*)\.?(\d*)(%?)", " ".join(cells)):
            figure = float(f"{whole.replace(',', '')}.{decimals}")
            assert figure in [round(value * (100 if percent else 1), len(decimals)) for value in values], (
                files,
                figure,
            )
            checked += 1
    assert checked > 30


def test_the_readmes_scatter_is_that_of_the_committed_result():
    result = json.loads((REFERENCE / "quick/HalfCheetah-v5/DRASRL/seed-0.json").read_text(encoding="utf-8"))
    drawing = (ROOT / "docs/quick-scatter.svg").read_text(encoding="utf-8")
    assert f"HalfCheetah: DRASRL, r = {result['quality']['pearson']:.3f}" in drawing
    drawn = np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"[^>]*fill-opacity', drawing), dtype=float)
    points = result["quality"]["points"]
    for axis, (name, sign) in enumerate([("true", 1), ("learned", -1)]):
        values = points["ranked"][name] + points["unseen"][name]
        assert np.corrcoef(drawn[: len(values), axis], values)[0, 1] == pytest.approx(sign, abs=1e-6)
