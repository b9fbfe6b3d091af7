"""Rewrites the table under each `<!-- table: NAME -->` of the docs, from the code and the committed results.

python benchmarks/doc_tables.py
"""

import re
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from benchmark_tables import benchmark_tables
from claims import claim_tables
from committed import ROOT, committed
from drasrl_bench.base import short_name
from drasrl_bench.results import rendering
from drasrl_bench.results.grids import Grid, figure, grid, measured
from drasrl_bench.results.groups import Group, group
from drasrl_bench.results.metrics import METRICS
from gains import gain_table
from setting_tables import setting_tables

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ROWS = r"(?:\|.*\|\n)+"
MARKED = f"(?P<mark><!-- table: (?P<name>.+) -->\n)(?:{ROWS})?"


def by_seed(groups: Sequence[Group]) -> Grid:
    rows = [["Method", "Mean", "Each seed"]]
    for found in groups:
        values = found.values("return")
        rows.append([f"{short_name(found.env)}, {found.method}", figure(fmean(values)), "; ".join(map(figure, values))])
    return Grid.of("", rows)


def correlations(groups: Sequence[Group], metrics: Sequence[str]) -> Grid:
    rows = [
        [f"{short_name(found.env)}, {found.method}", *(measured(found, name) for name in metrics)]
        for found in groups
        if found.values("pearson")
    ]
    return Grid.of("", [["Reward", *(METRICS[name].column for name in metrics)], *rows])


def minutes(groups: Sequence[Group]) -> Grid:
    rows = [["Job", "Minutes of each seed"]]
    for found in groups:
        totals = (sum(stage.seconds for stage in result.stages.values()) / 60 for result in found.results)
        rows.append([f"{found.env}, {found.method}", "; ".join(f"{total:.0f}" for total in totals)])
    return Grid.of("", rows)


@cache
def tables() -> dict[str, str]:
    groups = committed()
    made: dict[str, Grid | None] = {**claim_tables(groups), **benchmark_tables(), "gains": gain_table(groups)}
    suites = {suite: [found for found in groups if found.suite == suite] for suite in {one.suite for one in groups}}
    for suite, own in suites.items():
        planned = group(one for found in own for one in found.results if one.seed in one.planned_seeds)
        made |= {suite: grid(suite, own, "return"), f"{suite} as planned": grid(suite, planned, "return")}
        for metric in ("return", "feature_order"):
            table = grid(suite, own, metric, quote=suite in ("paper", "context"))
            made[f"{suite} {metric}"] = table and table.turned()
        made[f"{suite} success_rate"] = grid(suite, own, "success_rate")
    for metric in ("pearson_local", "idle_pay"):
        made[f"atari-small {metric}"] = grid("atari-small", suites["atari-small"], metric).turned()
    made["pusht minutes"] = minutes(suites["pusht"])
    made["paper correlations"] = correlations(suites["paper"], ("pearson", "pearson_step", "pearson_length"))
    made["quick DRASRL"] = by_seed([found for found in suites["quick"] if found.method == "DRASRL"])
    made["ppo seeds"] = by_seed([*suites["ppo"], *suites["ppo-plain"]])
    texts = {name: "".join(re.findall(ROWS, rendering.markdown(table))) for name, table in made.items() if table}
    return texts | setting_tables()


def refilled(page: str) -> str:
    return re.sub(MARKED, lambda place: place["mark"] + tables()[place["name"]], page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refilled(path.read_text(encoding="utf-8")), encoding="utf-8")
