"""The draws of settings from which `standard`'s were chosen, in `benchmarks/results/tuning/standard-tuning`."""

from statistics import fmean

from committed import committed
from drasrl_bench.results.grids import Grid, figure
from drasrl_bench.results.groups import Group


def draws() -> dict[str, list[Group]]:
    """By method, each one's in the order in which they were drawn."""
    by_method: dict[str, list[Group]] = {}
    for found in committed("benchmarks/results/tuning/standard-tuning"):
        by_method.setdefault(found.method.partition(" ")[0], []).append(found)
    return {method: sorted(some, key=lambda found: found.method) for method, some in by_method.items()}


def draw_table() -> Grid:
    by_method = draws()
    rows = [["Standardised", "Actions", "Learning rate", *by_method]]
    for alike in zip(*by_method.values(), strict=True):
        drawn = alike[0].first.settings["reward"]
        options = ["yes" if drawn[key] else "no" for key in ("standardize", "actions")]
        rows.append(
            [*options, f"{drawn['learning_rate']:.2e}", *(figure(fmean(one.values("return"))) for one in alike)]
        )
    return Grid.of("", rows)
