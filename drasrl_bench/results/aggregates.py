"""Comparing methods across environments, after Agarwal et al. (2021)."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drasrl_bench.results import statistics
from drasrl_bench.results.grids import EMPTY, Grid
from drasrl_bench.results.groups import Group, difference, unlike

MOST_COMPARED = 8
TOO_FEW = "too few seeds to tell"


@dataclass(frozen=True)
class Scores:
    groups: dict[str, list[Group]]
    """By method, one for each environment."""
    envs: list[str]
    notes: list[str]

    @cached_property
    def by_method(self) -> dict[str, list[np.ndarray]]:
        """Normalised returns: for each environment, one for each seed."""
        return {name: [np.array(group.values("normalized")) for group in some] for name, some in self.groups.items()}


def scores(groups: Sequence[Group]) -> Scores:
    """Of the methods that ran in every environment where they can be compared. The notes name all that is left out."""
    rows: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        if group.values("return"):
            rows[group.env].append(group)
    notes, table, budgets = [], {}, set()
    for env, row in rows.items():
        if reason := unlike(row):
            notes.append(f"{env} is left out: its methods had {reason}.")
        elif any(len(group.values("normalized")) < len(group.values("return")) for group in row):
            notes.append(
                f"{env} is left out: its demonstrations are not known to beat random play, so they set no scale."
            )
        else:
            table[env] = {group.method: group for group in row}
            budgets |= {group.first.setting("policy.steps") for group in row} - {None}
    methods = list(dict.fromkeys(method for row in table.values() for method in row))
    complete = [method for method in methods if all(method in row for row in table.values())]
    if partial := [method for method in methods if method not in complete]:
        notes.append(f"Left out, as they did not run in every environment: {', '.join(partial)}.")
    if len(budgets) > 1:
        notes.append(
            f"These environments had different budgets: {', '.join(f'{steps:,}' for steps in sorted(budgets))} steps."
        )
    return Scores({method: [row[method] for row in table.values()] for method in complete}, list(table), notes)


def _enough(*methods: Sequence[np.ndarray]) -> bool:
    return all(len(seeds) >= statistics.FEWEST_SEEDS for by_env in methods for seeds in by_env)


def _span(bounds: tuple[float, float]) -> str:
    return f"{bounds[0]:.2f} to {bounds[1]:.2f}"


def grids(title: str, groups: Sequence[Group]) -> tuple[list[Grid], list[str]]:
    """The interquartile means, and the leads; or only the reasons why there are none."""
    found, rng = scores(groups), np.random.default_rng(0)
    if not found.by_method:
        return [], found.notes
    redrawn = {method: statistics.resample(by_env, rng) for method, by_env in found.by_method.items()}
    means = [["Method", "Runs", "Interquartile mean", "95% interval"]]
    for method, by_env in found.by_method.items():
        bounds = statistics.interval(statistics.interquartile_mean(np.concatenate(redrawn[method], axis=1)))
        pooled = np.concatenate(by_env)
        means.append(
            [
                method,
                str(len(pooled)),
                f"{statistics.interquartile_mean(pooled):.2f}",
                _span(bounds) if _enough(by_env) else TOO_FEW,
            ]
        )

    compared = list(found.by_method)[:MOST_COMPARED]
    chances = [["Comparison", "Probability of improvement", "Lead", "95% interval", "Verdict"]]
    pairs = list(itertools.combinations(compared, 2))
    for ours, theirs in pairs:
        lead = difference(found.groups[ours], found.groups[theirs], "normalized").lead(len(pairs))
        chance = statistics.probability_of_improvement(found.by_method[ours], found.by_method[theirs])
        verdict = {"better": f"{ours} is better", "worse": f"{theirs} is better"}.get(lead.verdict, TOO_FEW)
        span = EMPTY if lead.low is None or lead.high is None else _span((lead.low, lead.high))
        chances.append([f"{ours} over {theirs}", f"{chance:.2f}", f"{lead.mean:.2f}", span, verdict])

    notes = [f"Over {', '.join(found.envs)}.", *found.notes]
    if min(len(seeds) for by_env in found.by_method.values() for seeds in by_env) < 10:
        notes.append(
            f"Intervals need {statistics.FEWEST_SEEDS} seeds in each environment, and with fewer than 10 they run"
            " narrow."
        )
    rest = list(found.by_method)[MOST_COMPARED:]
    cut = [f"Only {MOST_COMPARED} methods are compared, which leaves out {', '.join(rest)}."] if rest else []
    tables = [
        (f"Normalised return (random play 0, demonstrations 1) in the suite {title}.", means, notes, f"{title} IQM"),
        (
            f"One method's lead over another in normalised return, across the suite {title}.",
            chances,
            [statistics.the_test(len(pairs)), *cut],
            f"{title} pairs",
        ),
    ]
    return [Grid.of(*table) for table in tables if len(table[1]) > 1], []
