"""The summary that `learn` leaves: demonstrations, clone and policy side by side."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from drasrl_bench.reporting.grids import EMPTY, Entry, Grid, figure
from drasrl_bench.reporting.results import Played, Result
from drasrl_bench.reporting.statistics import deviation

FORMAT = 1


@dataclass(frozen=True)
class _Line:
    name: str
    episodes: int
    mean_return: float | None
    return_deviation: float | None
    mean_length: float
    success_rate: float | None


def _lines(results: Sequence[Result]) -> list[_Line]:
    first = results[0]
    played = {
        "Demonstrations": Played(
            returns=first.demo_returns, lengths=first.demo_lengths, success_rate=first.demo_success_rate
        )
    }
    for result in results:
        suffix = f", seed {result.seed}" if len(results) > 1 else ""
        if result.clone:
            played[f"Clone{suffix}"] = result.clone
        played[f"Policy{suffix}"] = Played(
            returns=result.returns, lengths=result.lengths or [], success_rate=result.success_rate
        )
    return [
        _Line(
            name,
            len(some.lengths),
            fmean(some.returns) if some.returns else None,
            deviation(some.returns or []),
            fmean(some.lengths),
            some.success_rate,
        )
        for name, some in played.items()
    ]


def _notes(results: Sequence[Result]) -> list[str]:
    first, notes = results[0], []
    if first.demo_returns is None:
        notes.append("The demonstrations come with no rewards, so their return is left out.")
    if first.returns is None:
        notes.append(
            "The environment gives no reward, so returns and the learned reward's correlation with them are left out."
        )
    if correlations := [r.quality.pearson for r in results if r.quality and r.quality.pearson is not None]:
        notes.append(
            f"Pearson's r of learned and true returns, over the clone's noisy episodes: {fmean(correlations):.3f}."
        )
    return notes + list(dict.fromkeys(f"Warning from {warning}" for result in results for warning in result.warnings))


def grid(results: Sequence[Result]) -> Grid:
    lines = _lines(results)
    columns = {
        "": [line.name for line in lines],
        "Episodes": [f"{line.episodes:,}" for line in lines],
        "True return": [
            EMPTY if line.mean_return is None else figure(line.mean_return, line.return_deviation) for line in lines
        ],
        "Length": [figure(line.mean_length) for line in lines],
        "Success rate": [EMPTY if line.success_rate is None else f"{line.success_rate:.0%}" for line in lines],
    }
    known = [[head, *cells] for head, cells in columns.items() if set(cells) != {EMPTY}]
    rows = [[Entry(text) for text in row] for row in zip(*known, strict=True)]
    return Grid(f"{results[0].env}: mean ± deviation over episodes", rows, _notes(results))


def as_json(results: Sequence[Result]) -> str:
    rows = [asdict(line) for line in _lines(results)]
    return (
        json.dumps({"format": FORMAT, "env": results[0].env, "rows": rows, "notes": _notes(results)}, indent=1) + "\n"
    )
