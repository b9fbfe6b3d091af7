"""The report's own tables."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from drasrl_bench.names import short_name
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


def paper_table(number: int, groups: Sequence[Group]) -> Grid:
    """For each of its environments, the quoted row and then one for each suite that has a method of those names."""
    metric = "pearson" if number == 3 else "return"
    quotes = {
        (quote.env, quote.method): quote
        for quote in published.quotes()
        if (quote.table, quote.metric) == (number, metric)
    }
    envs, columns = (list(dict.fromkeys(names)) for names in zip(*quotes, strict=True))
    rows, notes, absent = [[Entry(text) for text in ("Environment", "Source", *columns)]], [], []
    for env in envs:
        texts = [
            figure(quote.mean, quote.spread, metric) if (quote := quotes.get((env, name))) else EMPTY
            for name in columns
        ]
        rows.append([Entry(text, quoted=True) for text in (env, "paper (quoted)", *texts)])
        ours: dict[tuple[str, str], dict[str, Group]] = defaultdict(dict)
        for group in groups:
            if short_name(group.env_id) == env and group.method in columns and group.values(metric):
                ours[group.suite, group.env][group.method] = group
        absent += [] if ours else [env]
        for (suite, label), cells in ours.items():
            row = list(cells.values())
            budgets = (
                sorted({group.first.setting("policy.steps") for group in row} - {None}) if metric == "return" else []
            )
            seeds = max(len(group.values(metric)) for group in row)
            lengths = (f"{steps / 1e6:g}M steps" for steps in budgets)
            source = ", ".join([f"suite {suite}", *lengths, f"{seeds} seed{'s' * (seeds > 1)}"])
            texts = [
                (
                    reference(row, metric)
                    if name == DEMONSTRATIONS
                    else measured(cells[name], metric)
                    if name in cells
                    else EMPTY
                )
                for name in columns
            ]
            rows.append([Entry(text) for text in (short_name(label), source, *texts)])
            if reason := unlike(row):
                notes.append(f"{label} in {suite}: these methods had {reason}.")
    notes += [f"There are no results here for {', '.join(absent)}."] if absent else []
    return Grid(_PAPER[number], rows, [*notes, published.NOTE])


def paper_tables(groups: Sequence[Group]) -> list[Grid]:
    return [paper_table(number, groups) for number in _PAPER]


def correlations(suite: str, groups: Sequence[Group]) -> Grid:
    columns = {
        "Episodes": "pearson",
        "Ranks": "spearman",
        "Unseen only": "pearson_unseen",
        "Length regressed out": "pearson_partial",
        "Over 40 steps": "pearson_local",
        "Per step": "pearson_step",
        "Shaped": "pearson_shaped",
        "Length alone": "pearson_length",
    }
    columns = {title: metric for title, metric in columns.items() if any(group.values(metric) for group in groups)}
    rows = [
        [f"{short_name(group.env)}, {group.method}", *(measured(group, metric) for metric in columns.values())]
        for group in groups
        if group.values("pearson")
    ]
    note = "Where episode length alone scores as high as a learned reward, only the figures over steps say much."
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
