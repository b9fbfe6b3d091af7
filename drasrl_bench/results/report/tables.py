"""The report's own tables."""

from collections.abc import Sequence
from statistics import fmean

from drasrl_bench.base import short_name
from drasrl_bench.results import departures
from drasrl_bench.results.grids import EMPTY, Grid, measured
from drasrl_bench.results.groups import Group
from drasrl_bench.results.metrics import METRICS

_CORRELATIONS = ("pearson_shaped", "pearson_local", "pearson_step", "pearson_partial")
_OF_RAW_RETURNS = ("pearson", "spearman", "pearson_unseen", "pearson_length")


def correlations(suite: str, groups: Sequence[Group]) -> Grid:
    names = [name for name in (*_CORRELATIONS, *_OF_RAW_RETURNS) if any(group.values(name) for group in groups)]
    rows = [
        [f"{short_name(group.env)}, {group.method}", *(measured(group, name) for name in names)]
        for group in groups
        if group.values("pearson")
    ]
    notes = [f"{METRICS[name].column}: the {METRICS[name].title}." for name in names] + [
        "Where episode lengths vary, a correlation of raw returns depends on the reward's zero, which a ranking leaves"
        " free. Where episode length alone scores as high as a learned reward, only those over steps say much."
    ]
    head = ["Reward", *(METRICS[name].column for name in names)]
    caption = f"Correlation of learned and true reward in the suite {suite}."
    return Grid.of(caption, [head, *rows], notes, f"{suite} correlations")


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
        "The first three columns are in standard deviations from the ranked episodes' mean, and the demonstrations"
        " should score highest. The last counts the seeds whose reward puts doing nothing above them."
    )
    return Grid.of(
        f"Mean learned reward per step of three players, in the suite {suite}.", rows, [note], f"{suite} probe"
    )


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
        f"A column is a stage of the pipeline, and a cell the mean wall-clock time over seeds, on: {devices}. With each"
        f" shared stage counted once, all of it took {total / 60:,.1f} minutes."
    )
    return Grid.of(f"Seconds that each stage took in the suite {suite}.", rows, [note], f"{suite} seconds")


def departures_in_force(suite: str, groups: Sequence[Group], known: Sequence[departures.Departure]) -> Grid:
    note = "On MuJoCo, Gymnasium's -v5 tasks stand in for the -v3 tasks, which no longer load."
    return Grid.of(
        f"Settings of the suite {suite} that depart from the papers.",
        [["Setting", "Our value", "Papers' value", "Jobs", "Reason"], *departures.in_force(groups, known)],
        [note],
        f"{suite} departures",
        prose=True,
    )
