"""Redraws the docs' chart from the committed results.

python benchmarks/doc_charts.py
"""

from io import StringIO

import matplotlib

from committed import ROOT, committed
from drasrl_bench.results.groups import group
from drasrl_bench.results.report import figures
from drasrl_bench.results.report.style import FIXED, STYLE

CHART = ROOT / "docs/quick-scatter.svg"


def drawing() -> str:
    quick = next(found for found in committed("results/reference/quick") if found.method == "DRASRL")
    with matplotlib.rc_context(STYLE | {"svg.fonttype": "none"}):
        chart = figures.scatter(group([quick.first])[0], FIXED["DRASRL"])
        chart.savefig(text := StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


if __name__ == "__main__":
    CHART.write_text(drawing(), encoding="utf-8")
