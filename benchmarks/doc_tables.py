"""Rewrites the table under each `<!-- table: NAME -->` of the docs, from the code and the committed results.

python benchmarks/doc_tables.py
"""

import re
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from atari_trials import trial_table
from benchmark_tables import benchmark_tables
from claims import claim_tables
from committed import ROOT, committed
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.results import rendering
from drasrl_bench.results.departures import shown
from drasrl_bench.results.grids import Grid, figure, grid
from drasrl_bench.results.groups import Group, group
from drasrl_bench.results.report.tables import correlations
from draws import draw_table
from gains import gain_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ROWS = r"(?:\|.*\|\n)+"
MARKED = f"(?P<mark><!-- table: (?P<name>.+) -->\n)(?:{ROWS})?"


def settings() -> str:
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for section, model in SECTIONS.items():
        for key, field in model.model_fields.items():
            usual = field.default
            text = f"`{usual}`" if isinstance(usual, str) else shown(usual or None if usual == {} else usual)
            meaning = " ".join((field.description or "").split()).removesuffix(".")
            rows.append(f"| `{section}.{key}` | {text} | {meaning} |")
    return "\n".join(rows) + "\n"


def by_seed(groups: Sequence[Group]) -> Grid:
    rows = [["Method", "Mean", "As a share of the demonstrations", "Each seed"]]
    for found in groups:
        if values := found.values("return"):
            share = f"{fmean(values) / found.demo_return:.0%}" if found.demo_return else "–"
            rows.append([f"{found.env}, {found.method}", figure(fmean(values)), share, "; ".join(map(figure, values))])
    return Grid.of("", rows)


@cache
def tables() -> dict[str, str]:
    groups = committed()
    made: dict[str, Grid | None] = {**claim_tables(groups), **benchmark_tables(), "gains": gain_table(groups)}
    for suite in {found.suite for found in groups}:
        own = [found for found in groups if found.suite == suite]
        made |= {f"{suite} correlations": correlations(suite, own), suite: grid(suite, own, "return")}
        planned = group(one for found in own for one in found.results if one.seed in one.planned_seeds)
        made[f"{suite} as planned"] = grid(suite, planned, "return")
        made[f"{suite} shares"] = shares = by_seed(own)
        made[f"{suite} seeds"] = Grid("", [[*row[:2], row[3]] for row in shares.rows])
        for metric in ("return", "feature_order"):
            table = grid(suite, own, metric, quote=suite in ("paper", "context"))
            made[f"{suite} {metric}"] = table and table.turned()
    made |= {"draws": draw_table(), "atari trials": trial_table()}
    made["quick DRASRL"] = by_seed([found for found in groups if (found.suite, found.method) == ("quick", "DRASRL")])
    texts = {name: "".join(re.findall(ROWS, rendering.markdown(table))) for name, table in made.items() if table}
    return texts | {"settings": settings()}


def refilled(page: str) -> str:
    return re.sub(MARKED, lambda place: place["mark"] + tables()[place["name"]], page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refilled(path.read_text(encoding="utf-8")), encoding="utf-8")
