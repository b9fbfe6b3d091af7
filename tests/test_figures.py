"""The figures in the README's and the docs' tables are those of the committed results and benchmarks."""

import json
import re

import numpy as np
import pytest

import claims
from doc_tables import MARKED, PAGES, ROWS, refilled
from support import ROOT

REFERENCE = ROOT / "results/reference"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_marked_tables_are_those_that_the_files_give(path):
    page = path.read_text(encoding="utf-8")
    assert refilled(re.sub(MARKED, r"\g<mark>", page)) == page


@pytest.mark.parametrize("name", ["../README", "measured", "performance", "reproduction"])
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


def test_the_readmes_scatter_is_that_of_the_committed_result():
    result = json.loads((REFERENCE / "quick/HalfCheetah-v5/DRASRL/seed-0.json").read_text(encoding="utf-8"))
    drawing = (ROOT / "docs/quick-scatter.svg").read_text(encoding="utf-8")
    assert f"HalfCheetah: DRASRL, r = {result['quality']['pearson']:.3f}" in drawing
    drawn = np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"[^>]*fill-opacity', drawing), dtype=float)
    points = result["quality"]["points"]
    for axis, (name, sign) in enumerate([("true", 1), ("learned", -1)]):
        values = points["ranked"][name] + points["unseen"][name]
        assert np.corrcoef(drawn[: len(values), axis], values)[0, 1] == pytest.approx(sign, abs=1e-6)
