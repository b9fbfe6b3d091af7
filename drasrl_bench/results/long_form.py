"""Tables for programs and spreadsheets: one figure a row."""

import csv
import io
import json
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from drasrl_bench.base import printable
from drasrl_bench.results import published
from drasrl_bench.results.grids import DEMONSTRATIONS
from drasrl_bench.results.groups import Group
from drasrl_bench.results.metrics import METRICS, measure_names
from drasrl_bench.results.statistics import deviation

QUOTED_SUITE = "published (quoted)"


class Row(NamedTuple):
    suite: str
    env: str
    method: str
    metric: str
    mean: float
    std: float | None
    n: int | None


def rows(groups: Sequence[Group], metrics: Sequence[str], quote: bool) -> list[Row]:
    """The row of the demonstrations is over their episodes, unless each seed has its own; every other is over seeds."""
    ours, theirs = [], []
    for group in groups:
        names = metrics or [*METRICS, *measure_names(group.results)]
        series = [(DEMONSTRATIONS, "return", group.demo_returns)] if "return" in names and group.rewarded else []
        series += [(group.method, name, group.values(name)) for name in names]
        for method, name, values in series:
            if values:
                ours.append(Row(group.suite, group.env, method, name, fmean(values), deviation(values), len(values)))
                if quote and (found := published.quote(group.env_id, method, name)):
                    theirs.append(Row(QUOTED_SUITE, group.env, method, name, found.mean, found.spread, None))
    return list(dict.fromkeys(ours + theirs))


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe stands before it."""
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(text)


def as_csv(head: Sequence[str], table: Sequence[tuple]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows([head, *([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in table)])
    return buffer.getvalue()


def as_json(head: Sequence[str], table: Sequence[tuple]) -> str:
    return json.dumps([dict(zip(head, row, strict=True)) for row in table], indent=1) + "\n"
