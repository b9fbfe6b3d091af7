"""Tables as rows of text, ready for any format."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from drasrl_bench.names import short_name
from drasrl_bench.reporting import published
from drasrl_bench.reporting.groups import Group, unlike
from drasrl_bench.reporting.statistics import deviation

DEMONSTRATIONS, LENGTH_ALONE, EMPTY = "Demonstrations", "Length alone", "–"
MOST_COLUMNS = 10

TITLES = {
    "return": "true return",
    "pearson": "Pearson's r of learned and true episode returns",
    "spearman": "Spearman's rank correlation of learned and true episode returns",
    "pearson_unseen": "Pearson's r over the unseen episodes alone",
    "pearson_step": "Pearson's r of learned and true rewards, step by step",
    "pearson_shaped": "Pearson's r of shaped and true episode returns",
    "pearson_length": "Pearson's r of episode length and true return",
    "feature_order": "Pearson's r of a window's noise level and its neighbours' under t-SNE",
    "length": "episode length",
    "success_rate": "share of episodes that succeed",
    "seconds": "seconds of computing, shared stages included",
}


@dataclass(frozen=True)
class Entry:
    text: str
    bold: bool = False
    quoted: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    rows: list[list[Entry]]
    """The first row and the first column are headings."""
    notes: list[str] = field(default_factory=list)

    def turned(self) -> "Grid":
        rows = [list(row) for row in zip(*self.rows, strict=True)]
        rows[0][0] = Entry("Method" if rows[0][0].text == "Environment" else "Environment")
        return Grid(self.title, rows, self.notes)


def figure(mean: float, spread: float | None = None, metric: str = "return") -> str:
    """Three significant digits of a return, or all of its whole ones; three decimals of a correlation or a rate."""
    size = max(abs(mean), spread or 0)
    digits = min(6, max(0, 2 - math.floor(math.log10(size)))) if size else 0
    digits = digits if metric in ("return", "length", "seconds") else 3
    return f"{mean:z,.{digits}f}" + ("" if spread is None else f" ± {spread:,.{digits}f}")


def measured(group: Group, metric: str) -> str:
    if not (values := group.values(metric)):
        return EMPTY
    missing = group.missing_seeds(metric)
    return figure(fmean(values), deviation(values), metric) + (
        f" ({len(values)}/{len(values) + len(missing)})" if missing else ""
    )


def reference(groups: Sequence[Group], metric: str) -> str:
    """The column beside the methods: the demonstrations for returns, what length alone scores for correlations."""
    if metric != "return":
        values = [value for group in groups for value in group.values("pearson_length")]
        return figure(fmean(values), None, metric) if values else EMPTY
    sets = {group.first.demos_sha256: returns for group in groups if (returns := group.first.demo_returns)}
    return " / ".join(figure(fmean(returns), deviation(returns)) for returns in sets.values()) or EMPTY


def _notes(env: str, groups: Sequence[Group], metric: str) -> list[str]:
    notes = [group.note for group in groups if group.note]
    missing: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for group in groups:
        missing[tuple(group.missing_seeds(metric))].append(group.method)
    for seeds, methods in missing.items():
        if seeds:
            named = ", ".join(methods[:5]) + (f" and {len(methods) - 5} more" if len(methods) > 5 else "")
            notes.append(
                f"{env}: seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds[:10]))}{', …' * (len(seeds) > 10)}"
                f" missing for {named}."
            )
    if reason := unlike(groups):
        notes.append(f"{env}: not ranked, because these methods had {reason}.")
    stopped = [
        f"{games} of {group.method}"
        for group in groups
        if group.env_id.startswith("ALE/") and (games := sum(result.timeouts or 0 for result in group.results))
    ]
    if stopped and metric == "return":
        notes.append(f"{env}: games stopped at the frame limit: {', '.join(stopped)}.")
    return notes


def grid(title: str, groups: Sequence[Group], metric: str, quote: bool = False) -> Grid | None:
    """Environments as rows and methods as columns. None if no group has this metric."""
    groups = [group for group in groups if group.values(metric)]
    if not groups:
        return None
    by_env: dict[str, dict[str, Group]] = defaultdict(dict)
    for group in groups:
        by_env[group.env][group.method] = group
    columns = list(dict.fromkeys(group.method for group in sorted(groups, key=lambda group: group.first.position[1])))
    beside = [DEMONSTRATIONS] if metric == "return" else []
    if metric in ("pearson", "pearson_shaped") and any(group.values("pearson_length") for group in groups):
        beside = [LENGTH_ALONE]
    rows, notes = [[Entry(text) for text in ("Environment", *beside, *columns)]], []
    for env, cells in by_env.items():
        row = list(cells.values())
        means = {name: fmean(group.values(metric)) for name, group in cells.items() if group.learned}
        ranked = means and not unlike(row) and metric not in ("length", "seconds", "pearson_length")
        best = max(means.values()) if ranked else None
        entries = [
            (
                Entry(measured(cells[name], metric), best is not None and means.get(name) == best)
                if name in cells
                else Entry(EMPTY)
            )
            for name in columns
        ]
        rows.append([Entry(env), *(Entry(reference(row, metric)) for _ in beside), *entries])
        notes += _notes(env, row, metric)
        quotes = [published.quote(row[0].env_id, name, metric) for name in (*beside, *columns)]
        if quote and any(quotes):
            texts = [figure(found.mean, found.spread, metric) if found else EMPTY for found in quotes]
            rows.append([Entry(text, quoted=True) for text in (f"{short_name(env)}, paper (quoted)", *texts)])
            notes.append(published.NOTE)
    counts = sorted({len(group.values(metric)) for group in groups})
    seeds = (
        "one seed"
        if counts == [1]
        else f"mean ± deviation over {' to '.join(map(str, sorted({counts[0], counts[-1]})))} seeds"
    )
    budgets = {steps for group in groups if (steps := group.first.setting("policy.steps"))}
    budget = f" after {budgets.pop():,} steps" if metric == "return" and len(budgets) == 1 else ""
    return Grid(f"{title}: {TITLES[metric]}{budget}, {seeds}", rows, list(dict.fromkeys(notes)))


def grids(groups: Sequence[Group], metric: str | None, quote: bool) -> list[Grid]:
    """A suite's tables, Atari apart from the rest as in the paper. A `metric`, or many methods, turns them."""
    parts: dict[str, dict[bool, list[Group]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        parts[group.suite][group.env_id.startswith("ALE/")].append(group)
    made = []
    for suite, families in parts.items():
        for name in [metric] if metric else ["return", "pearson"]:
            for atari, members in families.items():
                if table := grid(f"{suite}, Atari" if atari and len(families) > 1 else suite, members, name, quote):
                    made.append(table.turned() if metric or len(table.rows[0]) > MOST_COLUMNS else table)
    return made
