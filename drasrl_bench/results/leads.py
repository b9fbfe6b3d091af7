"""Each method's lead over one other, by the one test of significance."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from drasrl_bench.base import InputError, suggest
from drasrl_bench.results import statistics
from drasrl_bench.results.grids import EMPTY, Grid, figure
from drasrl_bench.results.groups import Group, difference, unlike
from drasrl_bench.results.metrics import metric_named

_UNRANKED = {"better": "higher", "worse": "lower"}
"""For a metric of which more need not be better, such as a cost."""


class LeadRow(NamedTuple):
    suite: str
    env: str
    method: str
    against: str
    metric: str
    lead: float
    low: float | None
    high: float | None
    n: int
    """The seeds that were paired, or those of the method that has fewer."""
    verdict: str


def _still_open(group: Group, found: statistics.Difference, comparisons: int) -> str:
    if found.error is None:
        return f"{group.env}, {group.method}: an interval needs {statistics.FEWEST_SEEDS} seeds of each method."
    seeds = found.seeds_needed(comparisons)
    needed = f"about {seeds}" if seeds else f"more than {statistics.MOST_SEEDS:,}"
    return f"{group.env}, {group.method}: a lead of this size would take {needed} seeds to show."


def rows(groups: Sequence[Group], against: str, metric: str) -> tuple[list[LeadRow], list[str]]:
    """And a note for each pair that cannot be compared, or that is still open."""
    others = {
        (group.suite, group.env): group
        for group in groups
        if group.method.casefold() == against.casefold() and group.values(metric)
    }
    if not others:
        names = [group.method for group in groups if group.values(metric)]
        raise InputError(f"--against {against}: no result with a {metric} has this method. {suggest(against, names)}")
    pairs, found, notes = [], [], []
    for group in groups:
        other, ours = others.get((group.suite, group.env)), group.values(metric)
        if other is None or other is group or not ours:
            continue
        if reason := unlike([group, other]):
            notes.append(f"{group.env}: {group.method} is not compared with {other.method}: they had {reason}.")
            continue
        pairs.append((group, other, difference([group], [other], metric)))
    for group, other, one in pairs:
        lead = one.lead(len(pairs))
        notes += [_still_open(group, one, len(pairs))] if lead.verdict == "unclear" else []
        verdict = lead.verdict if metric_named(metric).ranked else _UNRANKED.get(lead.verdict, lead.verdict)
        found.append(LeadRow(group.suite, group.env, group.method, other.method, metric, *lead, one.seeds, verdict))
    return found, notes


def grids(found: Sequence[LeadRow], notes: Sequence[str]) -> list[Grid]:
    by_suite: dict[str, list[list[str]]] = defaultdict(lambda: [["Method", "Seeds", "Lead", "95% interval", "Verdict"]])
    for row in found:
        lead, *ends = (
            EMPTY if value is None else figure(value, None, row.metric) for value in (row.lead, row.low, row.high)
        )
        span = EMPTY if row.low is None else " to ".join(ends)
        by_suite[row.suite].append([f"{row.env}, {row.method}", str(row.n), lead, span, row.verdict])
    return [
        Grid.of(
            f"Lead over {found[0].against} in {metric_named(found[0].metric).title}, in the suite {suite}.",
            texts,
            [statistics.the_test(len(found)), *notes],
            f"{suite} {found[0].metric} leads",
        )
        for suite, texts in by_suite.items()
    ]
