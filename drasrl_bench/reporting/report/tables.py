"""The report's own tables."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from drasrl_bench.names import counted, short_name
from drasrl_bench.reporting import departures, published
from drasrl_bench.reporting.grids import DEMONSTRATIONS, EMPTY, Entry, Grid, figure, measured, reference
from drasrl_bench.reporting.groups import Group, unlike

_PAPER = {
    1: "Table 1: return on MuJoCo",
    2: "Table 2: return on Atari",
    3: "Table 3: correlation of learned and true returns",
    4: "Table 4: return by context length",
    5: "Table 5: return with and without the distance loss",
}


_ABLATIONS = (4, 5)
"""These tables are about the paper's own methods alone."""


def _source(suite: str, row: Sequence[Group], metric: str) -> str:
    budgets = sorted({group.first.setting("policy.steps") for group in row} - {None}) if metric == "return" else []
    seeds = counted(max(len(group.values(metric)) for group in row), "seed")
    return ", ".join([f"suite {suite}", *(f"{steps / 1e6:g}M steps" for steps in budgets), seeds])


def paper_table(number: int, groups: Sequence[Group]) -> Grid | None:
    """The quoted row and then one for each suite, in the environments that have results. None if there are none."""
    metric = "pearson" if number == 3 else "return"
    quotes = {(one.env, one.method): one for one in published.quotes() if (one.table, one.metric) == (number, metric)}
    envs, named = (list(dict.fromkeys(names)) for names in zip(*quotes, strict=True))
    ours: dict[str, dict[tuple[str, str], dict[str, Group]]] = defaultdict(lambda: defaultdict(dict))
    for group in groups:
        wanted = group.method in named or number not in _ABLATIONS
        if wanted and short_name(group.env_id) in envs and group.values(metric):
            ours[short_name(group.env_id)][group.suite, group.env][group.method] = group
    present = dict.fromkeys(method for suites in ours.values() for cells in suites.values() for method in cells)
    if len(present) < 1 + (number in _ABLATIONS):
        return None
    quoted = [name for name in named if any((env, name) in quotes for env in ours)]
    columns = [name for name in quoted if name in present or name == DEMONSTRATIONS]
    columns += [name for name in present if name not in columns]
    rows, notes = [[Entry(text) for text in ("Environment", "Source", *columns)]], []
    for env in filter(ours.__contains__, envs):
        found = [quotes.get((env, name)) for name in columns]
        texts = [figure(quote.mean, quote.spread, metric) if quote else EMPTY for quote in found]
        rows.append([Entry(text, quoted=True) for text in (env, "paper (quoted)", *texts)])
        for (suite, label), cells in ours[env].items():
            row = list(cells.values())
            figures = {name: measured(group, metric) for name, group in cells.items()}
            figures[DEMONSTRATIONS] = reference(row, metric)
            texts = [short_name(label), _source(suite, row, metric), *(figures.get(name, EMPTY) for name in columns)]
            rows.append([Entry(text) for text in texts])
            if reason := unlike(row):
                notes.append(f"{label} in {suite}: these methods had {reason}.")
    return Grid(_PAPER[number], rows, [*notes, published.NOTE])


def paper_tables(groups: Sequence[Group]) -> list[Grid]:
    return [table for number in _PAPER if (table := paper_table(number, groups))]


def correlations(suite: str, groups: Sequence[Group]) -> Grid:
    columns = {
        "Shaped": "pearson_shaped",
        "Over 40 steps": "pearson_local",
        "Per step": "pearson_step",
        "Length regressed out": "pearson_partial",
        "Episodes": "pearson",
        "Ranks": "spearman",
        "Unseen only": "pearson_unseen",
        "Length alone": "pearson_length",
    }
    columns = {title: metric for title, metric in columns.items() if any(group.values(metric) for group in groups)}
    rows = [
        [f"{short_name(group.env)}, {group.method}", *(measured(group, metric) for metric in columns.values())]
        for group in groups
        if group.values("pearson")
    ]
    note = (
        "Where lengths vary, the figures from Episodes on depend on the reward's zero, which a ranking leaves free."
        " Where length alone scores as high as a learned reward, only the figures over steps say much."
    )
    return Grid.of(f"{suite}: correlation of learned and true reward", [["Reward", *columns], *rows], [note])


def probes(suite: str, groups: Sequence[Group]) -> Grid:
    names = {"idle": "doing nothing", "random": "random actions", "demos": "demonstrations"}
    rows = [["Reward", *(name.capitalize() for name in names.values()), "Seeds that prefer doing nothing"]]
    for group in groups:
        if found := [result.quality.probe for result in group.results if result.quality and result.quality.probe]:
            means = [f"{fmean(probe[name] for probe in found):z.2f}" for name in names]
            rows.append(
                [
                    f"{short_name(group.env)}, {group.method}",
                    *means,
                    f"{sum(probe['idle'] > probe['demos'] for probe in found)} of {len(found)}",
                ]
            )
    note = (
        "Mean learned reward a step, in standard deviations from the ranked episodes' mean. The demonstrations should"
        " score highest."
    )
    return Grid.of(f"{suite}: reward probe", rows, [note])


def compute_time(suite: str, groups: Sequence[Group]) -> Grid:
    fullest_first = sorted(groups, key=lambda group: -len(group.first.stages))
    stages = list(dict.fromkeys(stage for group in fullest_first for stage in group.first.stages))
    rows = [["Job", *stages]]
    for group in groups:
        seconds = [
            [result.stages[stage].seconds for result in group.results if stage in result.stages] for stage in stages
        ]
        rows.append(
            [
                f"{short_name(group.env)}, {group.method}",
                *(f"{fmean(some):,.0f}" if some else EMPTY for some in seconds),
            ]
        )
    results = [result for group in groups for result in group.results]
    total = sum({stage.key: stage.seconds for result in results for stage in result.stages.values()}.values())
    devices = ", ".join(sorted({str(result.versions.get("device", "unknown")) for result in results}))
    note = (
        f"Wall-clock means over seeds, on: {devices}. With each shared stage counted once, all of it took"
        f" {total / 60:,.1f} minutes."
    )
    return Grid.of(f"{suite}: seconds a stage", rows, [note])


def departures_in_force(suite: str, groups: Sequence[Group], known: Sequence[departures.Departure]) -> Grid:
    note = "On MuJoCo, Gymnasium's -v5 tasks stand in for the -v3 tasks, which no longer load."
    return Grid.of(
        f"{suite}: departures from the papers",
        [["Setting", "Here", "Papers", "Where", "Reason"], *departures.in_force(groups, known)],
        [note],
    )
