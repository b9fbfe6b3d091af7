"""The figures of the DRASRL paper's Tables 1 to 5, as quoted in `published.csv`."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from drasrl_bench.base import short_name

LABEL = "  published"
NOTE = (
    "Published figures are quoted from the DRASRL paper: 10M steps on MuJoCo's -v3 tasks, 50M on Atari, ± not defined."
)


@dataclass(frozen=True)
class Quote:
    table: int
    env: str
    method: str
    metric: str
    mean: float
    spread: float | None


@cache
def quotes() -> list[Quote]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return [
            Quote(
                int(row["table"]),
                row["env"],
                row["method"],
                row["metric"].replace("correlation", "pearson"),
                float(row["mean"]),
                float(row["spread"]) if row["spread"] else None,
            )
            for row in csv.DictReader(file)
        ]


def quote(env_id: str, method: str, metric: str) -> Quote | None:
    """Where the paper gives a figure twice, the earlier table's."""
    wanted = (short_name(env_id), method, metric)
    return next((quote for quote in quotes() if (quote.env, quote.method, quote.metric) == wanted), None)
