"""Tables as rows of text, ready for any format."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from drasrl_bench.results import published
from drasrl_bench.results.groups import Group, by, demos_source, difference, unlike
from drasrl_bench.results.metrics import main_correlation, measure_names, metric_named
from drasrl_bench.results.statistics import FEWEST_SEEDS, deviation

DEMONSTRATIONS, LENGTH_ALONE, EMPTY = "Demonstrations", "Episode length", "–"
MOST_COLUMNS = MOST_WARNINGS = 10
MARKS = "Bold marks the best mean, true-reward aside, and † each that a 95% test over seeds cannot tell from it."
_LENGTH_NOTE = f"{LENGTH_ALONE} is the correlation that counting an episode's steps would reach."

Mark = Literal["best", "tied"] | None


@dataclass(frozen=True)
class Entry:
    text: str
    mark: Mark = None
    quoted: bool = False


@dataclass(frozen=True)
class Grid:
    caption: str
    rows: list[list[Entry]]
    """The first row and the first column are headings."""
    notes: list[str] = field(default_factory=list)
    label: str = "table"
    """A few words, for LaTeX's label, a link and a file's name."""
    prose: bool = False
    """Its cells are words, which are set on the left."""

    @staticmethod
    def of(
        caption: str,
        rows: Sequence[Sequence[str]],
        notes: Sequence[str] = (),
        label: str = "table",
        prose: bool = False,
    ) -> "Grid":
        return Grid(caption, [[Entry(text) for text in row] for row in rows], list(notes), label, prose)

    def turned(self) -> "Grid":
        rows = [list(row) for row in zip(*self.rows, strict=True)]
        rows[0][0] = Entry("Method" if rows[0][0].text == "Environment" else "Environment")
        return replace(self, rows=rows)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def steps_text(steps: int) -> str:
    return f"{steps / 1e6:g}M" if steps >= 1e6 and steps % 100_000 == 0 else f"{steps:,}"


def budgets_of(groups: Iterable[Group]) -> list[str]:
    return [steps_text(steps) for steps in sorted({group.first.setting("policy.steps") for group in groups} - {None})]


def over_seeds(groups: Iterable[Group], metric: str) -> str:
    counts = sorted({len(group.values(metric)) for group in groups})
    span = " to ".join(map(str, sorted({counts[0], counts[-1]})))
    return "from one seed" if counts == [1] else f"as mean ± standard deviation over {span} seeds"


def figure(mean: float, spread: float | None = None, metric: str = "return") -> str:
    """Three significant digits of a return, or all of its whole ones; three decimals of a correlation or a rate."""
    size = max(abs(mean), spread or 0)
    digits = min(6, max(0, 2 - math.floor(math.log10(size)))) if size else 0
    digits = 3 if metric_named(metric).fraction else digits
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
    if metric == "success_rate":
        rates = {rate for group in groups if (rate := group.first.demo_success_rate) is not None}
        return " / ".join(figure(rate, None, metric) for rate in sorted(rates)) or EMPTY
    if metric != "return":
        values = [value for group in groups for value in group.values("pearson_length")]
        return figure(fmean(values), None, metric) if values else EMPTY
    fewest_first = sorted(groups, key=lambda group: len(group.results))
    sets = {demos_source(group.first): group.demo_returns for group in fewest_first if group.demo_returns}
    return " / ".join(figure(fmean(returns), deviation(returns)) for returns in sets.values()) or EMPTY


def missing_seed_notes(env: str, groups: Sequence[Group], metric: str) -> list[str]:
    missing: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for group in groups:
        if seeds := tuple(group.missing_seeds(metric)):
            missing[seeds].append(group.method)
    return [
        f"{env}: seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds[:10]))}{', …' * (len(seeds) > 10)} missing for"
        f" {', '.join(methods[:5])}{f' and {len(methods) - 5} more' * (len(methods) > 5)}."
        for seeds, methods in missing.items()
    ]


def notes_on(env: str, groups: Sequence[Group]) -> list[str]:
    notes = [group.note for group in groups if group.note]
    for group in groups:
        if used := group.first.feedback:
            sources = [f"the judge {used.judge}"] * bool(used.judge) + ["the demonstrations' scores"] * bool(
                used.scored
            )
            count = fmean(group.values("answers"))
            notes.append(f"{group.method} used {count:,.0f} answers, from {' and '.join(sources)}.")
    if reason := unlike(groups):
        notes.append(f"{env}: not ranked, because these methods had {reason}.")
    return notes


def warnings_of(groups: Sequence[Group]) -> list[str]:
    """Each once, with the jobs that gave it."""
    jobs: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        for result in group.results:
            for warning in result.warnings:
                jobs[group.env, warning][group.method].append(result.seed)
    lines = []
    for (env, warning), methods in jobs.items():
        named = [f"{method} (seed {', '.join(map(str, seeds[:10]))})" for method, seeds in list(methods.items())[:5]]
        lines.append(f"Warning for {env}, {', '.join(named)}{', …' * (len(methods) > 5)}, from {warning}")
    return lines


def marks(row: Sequence[Group], metric: str) -> dict[str, Mark]:
    """By method. There are none where there is nothing to rank, or there are too few seeds for the test."""
    rivals = [group for group in row if group.first.baseline != "true-reward"]
    if len(rivals) < 2 or unlike(row) or not metric_named(metric).ranked:
        return {}
    if any(len(group.values(metric)) < FEWEST_SEEDS for group in rivals):
        return {}
    best = max(rivals, key=lambda group: fmean(group.values(metric)))
    leads = {group.method: difference([group], [best], metric).lead(len(rivals) - 1) for group in rivals}
    tied: dict[str, Mark] = {method: "tied" for method, lead in leads.items() if lead.verdict != "worse"}
    return tied | {best.method: "best"}


def cells(row: Sequence[Group], metric: str, columns: Sequence[str]) -> list[Entry]:
    """Of one environment."""
    marked, texts = marks(row, metric), {group.method: measured(group, metric) for group in row}
    beside = dict.fromkeys((DEMONSTRATIONS, LENGTH_ALONE), reference(row, metric))
    return [Entry((beside | texts).get(name, EMPTY), marked.get(name)) for name in columns]


def quoted_row(quotes: Sequence[published.Quote | None], metric: str) -> list[Entry]:
    texts = [figure(quote.mean, quote.spread, metric) if quote else EMPTY for quote in quotes]
    return [Entry(text, quoted=True) for text in (published.LABEL, *texts)]


def grid(title: str, groups: Sequence[Group], metric: str, quote: bool = False) -> Grid | None:
    """Environments as rows and methods as columns. None if no group has this metric."""
    groups = [group for group in groups if group.values(metric)]
    if not groups:
        return None
    columns = list(dict.fromkeys(group.method for group in sorted(groups, key=lambda group: group.first.position[1])))
    notes = []
    if metric == "return" or (metric == "success_rate" and reference(groups, metric) != EMPTY):
        columns.insert(0, DEMONSTRATIONS)
    if metric in ("pearson", "pearson_shaped") and any(group.values("pearson_length") for group in groups):
        columns, notes = [LENGTH_ALONE, *columns], [_LENGTH_NOTE]
    rows = [[Entry(text) for text in ("Environment", *columns)]]
    for env, row in by(groups, lambda group: group.env).items():
        rows.append([Entry(env), *cells(row, metric, columns)])
        notes += [MARKS] * any(entry.mark for entry in rows[-1]) + missing_seed_notes(env, row, metric)
        notes += notes_on(env, row)
        if quote and any(quotes := [published.quote(row[0].env_id, name, metric) for name in columns]):
            rows.append(quoted_row(quotes, metric))
            notes.append(published.NOTE)
    budget = f" after {steps[0]} steps" if metric == "return" and len(steps := budgets_of(groups)) == 1 else ""
    caption = sentence(f"{metric_named(metric).title} in the suite {title}{budget}, {over_seeds(groups, metric)}")
    return Grid(caption, rows, list(dict.fromkeys(notes)), f"{title} {metric}")


def by_family(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """By the title of their table: a suite's Atari games are apart from the rest, as in the paper."""
    suites: dict[str, dict[bool, list[Group]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        suites[group.suite][group.family == "Atari"].append(group)
    return {
        f"{suite} ({members[0].family})" if apart and len(parts) > 1 else suite: members
        for suite, parts in suites.items()
        for apart, members in parts.items()
    }


def outcomes(groups: Sequence[Group]) -> list[str]:
    """The metrics that say how well policies did: where there is no reward, the environment's own measures too."""
    unrewarded = [result for group in groups if not group.values("return") for result in group.results]
    return ["return", "success_rate", *(name for name in measure_names(unrewarded) if not name.endswith(".last"))]


def grids(groups: Sequence[Group], metrics: Sequence[str] = (), quote: bool = False) -> list[Grid]:
    """Named `metrics`, or many methods, turn a table. Warnings stand under the first of their jobs' tables."""
    made = []
    for title, members in by_family(groups).items():
        correlations = [main_correlation(group.first for group in members), *["pearson"] * quote]
        names, warnings = metrics or [*outcomes(members), *correlations], warnings_of(members)
        tables = [table for name in names if (table := grid(title, members, name, quote))]
        if tables:
            tables[0].notes.extend(warnings[:MOST_WARNINGS])
            if len(warnings) > MOST_WARNINGS:
                tables[0].notes.append(f"The result files hold {len(warnings) - MOST_WARNINGS:,} more warnings.")
        made += [table.turned() if metrics or len(table.rows[0]) > MOST_COLUMNS else table for table in tables]
    return made
