"""The DRASRL paper's tables, with our figures above the published ones."""

from collections.abc import Sequence

from drasrl_bench.base import short_name
from drasrl_bench.results import published
from drasrl_bench.results.grids import (
    DEMONSTRATIONS,
    MARKS,
    Entry,
    Grid,
    budgets_of,
    cells,
    notes_on,
    over_seeds,
    quoted_row,
    warnings_of,
)
from drasrl_bench.results.groups import Group, by

_SUBJECTS = {
    1: "True return on MuJoCo",
    2: "Score on Atari",
    3: "Pearson r of learned and true return",
    4: "True return by context length K",
    5: "True return with and without the distance loss",
}
_LACKS_SEEDS = "A cell that lacks seeds says how many it has of those planned. --suite NAME says which."
_ABLATIONS = (4, 5)
"""These hold the paper's own methods alone. The other tables also hold any method that the paper does not have."""


def _budget(groups: Sequence[Group]) -> str | None:
    """For the caption. None where even one family of environments had several."""
    families = {name: budgets_of(some) for name, some in by(groups, lambda group: group.family).items()}
    if len(budgets := budgets_of(groups)) < 2:
        return "".join(f" after {steps} steps" for steps in budgets)
    if any(len(some) != 1 for some in families.values()):
        return None
    return " after " + " and ".join(f"{some[0]} steps on {name}" for name, some in families.items())


def paper_table(number: int, groups: Sequence[Group]) -> Grid | None:
    """In the environments that have results. Methods are matched to the paper's by name."""
    metric = "pearson" if number == 3 else "return"
    quotes = {(one.env, one.method): one for one in published.quotes() if (one.table, one.metric) == (number, metric)}
    envs, named = (list(dict.fromkeys(names)) for names in zip(*quotes, strict=True))
    elsewhere = {one.method for one in published.quotes()}.difference(named)
    ours = [
        group
        for group in groups
        if short_name(group.env_id) in envs
        and group.values(metric)
        and (group.name in named if number in _ABLATIONS else group.name not in elsewhere)
    ]
    if number in _ABLATIONS:  # a row needs the variant that the table is about
        variants = set(named) - {one.method for one in published.quotes() if one.table not in _ABLATIONS}
        places = {(group.suite, group.env) for group in ours if group.name in variants}
        ours = [group for group in ours if (group.suite, group.env) in places]
    if not ours:
        return None
    order = dict.fromkeys([*named, *(group.name for group in ours)])
    columns = {DEMONSTRATIONS: DEMONSTRATIONS} if DEMONSTRATIONS in named else {}
    columns |= {group.method: name for name in order for group in ours if group.name == name}
    budget = _budget(ours) if metric == "return" else ""
    rows, notes = [[Entry(text) for text in ("Environment", *columns)]], [published.NOTE]
    for env in envs:
        sources = by((one for one in ours if short_name(one.env_id) == env), lambda one: f"{one.suite}, {one.env}")
        for row in sources.values():
            details = [row[0].suite] * (len(sources) > 1) + (budgets_of(row) if budget is None else [])
            label = short_name(row[0].env) + f" ({', '.join(details)})" * bool(details)
            rows.append([Entry(label), *cells(row, metric, list(columns))])
            notes += [MARKS] * any(entry.mark for entry in rows[-1]) + notes_on(label, row)
        if sources:
            rows.append(quoted_row([quotes.get((env, name)) for name in columns.values()], metric))
    notes += [_LACKS_SEEDS] * any(group.missing_seeds(metric) for group in ours)
    suites = by(ours, lambda group: group.suite)
    origins = [f"From the suite {name}. {some[0].first.description}".strip() for name, some in suites.items()]
    notes += [f"Some jobs gave warnings, which --suite {name} shows." for name in suites if warnings_of(suites[name])]
    caption = f"Table {number}. {_SUBJECTS[number]}{budget or ''}, {over_seeds(ours, metric)}."
    return Grid(caption, rows, list(dict.fromkeys([*origins, *notes])), f"paper {number}")


def paper_tables(groups: Sequence[Group]) -> list[Grid]:
    return [table for number in _SUBJECTS if (table := paper_table(number, groups))]
