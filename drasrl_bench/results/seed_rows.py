"""The rows behind a table: each seed's own figures."""

from collections.abc import Sequence
from statistics import mean, median
from typing import NamedTuple

from drasrl_bench.results.grids import DEMONSTRATIONS, EMPTY, Grid, by_family, figure, outcomes
from drasrl_bench.results.groups import Group
from drasrl_bench.results.metrics import METRICS, main_correlation, measure_names, metric_named
from drasrl_bench.results.statistics import FEWEST_SEEDS


class SeedRow(NamedTuple):
    suite: str
    env: str
    method: str
    seed: int
    metric: str
    value: float
    demo_return: float | None


def rows(groups: Sequence[Group], metrics: Sequence[str]) -> list[SeedRow]:
    return [
        SeedRow(group.suite, group.env, group.method, result.seed, name, values[result.seed], result.demo_return)
        for group in groups
        for name in metrics or [*METRICS, *measure_names(group.results)]
        if (values := group.by_seed(name))
        for result in group.results
        if result.seed in values
    ]


def _grid(title: str, groups: Sequence[Group], metrics: Sequence[str]) -> Grid:
    texts = [["Method", "Seed", DEMONSTRATIONS, *(metric_named(name).column for name in metrics)]]
    for group in groups:
        columns = {name: group.by_seed(name) for name in metrics}
        for result in group.results:
            demos = EMPTY if result.demo_return is None or not group.rewarded else figure(result.demo_return)
            cells = [
                figure(some[result.seed], None, name) if result.seed in some else EMPTY
                for name, some in columns.items()
            ]
            texts.append([f"{group.env}, {group.method}", str(result.seed), demos, *cells])
        for summary in (mean, median) if len(group.results) >= FEWEST_SEEDS else ():
            cells = [figure(summary(some.values()), None, name) if some else EMPTY for name, some in columns.items()]
            texts.append([f"{group.env}, {group.method}", summary.__name__, "", *cells])
    notes = list(dict.fromkeys(group.note for group in groups if group.note))
    return Grid.of(f"Each seed's results in the suite {title}.", texts, notes, f"{title} seeds")


def grids(groups: Sequence[Group], metrics: Sequence[str]) -> list[Grid]:
    made = []
    for title, members in by_family(groups).items():
        names = metrics or [*outcomes(members), main_correlation(group.first for group in members)]
        if present := [name for name in names if any(group.values(name) for group in members)]:
            made.append(_grid(title, members, present))
    return made
