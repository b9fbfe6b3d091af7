"""Printing tables of results, in any format."""

from collections.abc import Callable, Sequence
from pathlib import Path

from drasrl_bench.base import InputError, say
from drasrl_bench.results import grids, latex, leads, long_form, rendering, seed_rows
from drasrl_bench.results.files import read_results
from drasrl_bench.results.grids import Grid
from drasrl_bench.results.groups import Group, group, select
from drasrl_bench.results.overview import overview
from drasrl_bench.results.reference import with_reference


def load_groups(
    paths: Sequence[Path], envs: Sequence[str] = (), methods: Sequence[str] = (), suites: Sequence[str] = ()
) -> tuple[list[Group], list[str]]:
    """The results that can be read, and the problems of those that cannot, which are told to the user here."""
    results, problems = read_results(paths)
    for problem in problems:
        say(problem)
    if not (chosen := select(list(results.values()), envs, methods, suites)):
        raise InputError(
            f"there are no {'readable ' if problems else ''}results (seed-N.json) {'that match ' if results else ''}in"
            f" {', '.join(map(str, paths[:5]))}."
        )
    return group(chosen), problems


def beside_ours(groups: Sequence[Group]) -> list[Group]:
    joined, notes = with_reference(groups)
    for note in notes:
        say(note)
    return joined


def _print(tables: Sequence[Grid], form: str, head: Sequence[str], rows: Callable[[], Sequence[tuple]]) -> None:
    texts = {"markdown": rendering.markdown, "latex": latex.latex, "tabular": latex.tabular}
    if form == "rich":
        rendering.print_rich(tables)
    elif form in texts:
        print("\n".join(map(texts[form], tables)), end="")
    else:
        print(getattr(long_form, f"as_{form}")(head, rows()), end="")
    if form in ("tabular", "csv", "json"):
        for note in dict.fromkeys(note for table in tables for note in table.notes):
            say(note)


def print_tables(
    groups: Sequence[Group], form: str = "rich", metrics: Sequence[str] = (), quote: bool = False, whole: bool = False
) -> None:
    """Headline suites come first and the rest get a line each, unless `whole` or `metrics` ask for them all."""
    whole = whole or form in ("csv", "json")
    if not (tables := grids.grids(groups, metrics, quote) if metrics else overview(groups, whole).grids(quote)):
        say(f"None of these results has {' or '.join(metrics) or 'a return or a correlation'} to show.")
    _print(tables, form, long_form.Row._fields, lambda: long_form.rows(groups, metrics, quote))


def print_leads(groups: Sequence[Group], against: str, form: str = "rich", metrics: Sequence[str] = ()) -> None:
    tables, all_rows = [], []
    for metric in metrics or ["return"]:
        rows, notes = leads.rows(groups, against, metric)
        for note in [] if rows else notes or [f"No other method has a {metric} to compare with {against}."]:
            say(note)
        tables += leads.grids(rows, notes)
        all_rows += rows
    _print(tables, form, leads.LeadRow._fields, lambda: all_rows)


def print_run(groups: Sequence[Group], against: str | None) -> None:
    """With `against`, beside the reference results, and then the lead of each method that was run."""
    if not against:
        return print_tables(groups)
    print_tables(joined := beside_ours(groups), whole=True)
    if not any(group.method.casefold() == against.casefold() for group in joined):
        return say(
            f"There is no lead over {against} to give: run it too, or use the settings of its reference results."
        )
    print()
    print_leads(
        [group for group in joined if group in groups or group.method.casefold() == against.casefold()], against
    )


def print_seeds(groups: Sequence[Group], form: str, metrics: Sequence[str]) -> None:
    _print(seed_rows.grids(groups, metrics), form, seed_rows.SeedRow._fields, lambda: seed_rows.rows(groups, metrics))
