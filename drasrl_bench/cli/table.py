"""`drasrl-bench table`"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from drasrl_bench.cli import options
from drasrl_bench.errors import InputError, suggest
from drasrl_bench.messages import say

if TYPE_CHECKING:
    from drasrl_bench.reporting.grids import Grid
    from drasrl_bench.reporting.groups import Group

Format = Literal["rich", "markdown", "latex", "tabular", "csv", "json"]


def load_groups(
    paths: Sequence[Path], envs: Sequence[str] = (), methods: Sequence[str] = ()
) -> tuple[list["Group"], list[str]]:
    """The results that can be read, and the problems of those that cannot, which are told to the user here."""
    from drasrl_bench.reporting.groups import group, select
    from drasrl_bench.reporting.results import read_results

    results, problems = read_results(paths)
    for problem in problems:
        say(problem)
    if not (chosen := select(list(results.values()), envs, methods)):
        raise InputError(
            f"there are no {'readable ' if problems else ''}results (seed-N.json) {'that match ' if results else ''}in"
            f" {', '.join(map(str, paths[:5]))}."
        )
    return group(chosen), problems


def _print(tables: Sequence["Grid"], form: Format, head: Sequence[str], rows: Callable[[], Sequence[tuple]]) -> None:
    from drasrl_bench.reporting import latex, long_form, rendering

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
    groups: Sequence["Group"], form: Format = "rich", metric: str | None = None, published: bool = False
) -> None:
    from drasrl_bench.reporting import grids, long_form

    if not (tables := grids.grids(groups, metric, published)):
        say(f"None of these results has {metric or 'a return or a correlation'} to show.")
    _print(tables, form, long_form.Row._fields, lambda: long_form.rows(groups, metric, published))


def _print_leads(groups: Sequence["Group"], form: Format, metric: str, against: str) -> None:
    from drasrl_bench.reporting import leads

    rows, notes = leads.rows(groups, against, metric)
    for note in [] if rows else notes or [f"No other method has a {metric} to compare with {against}."]:
        say(note)
    _print(leads.grids(rows, notes), form, leads.LeadRow._fields, lambda: rows)


def _print_seeds(groups: Sequence["Group"], form: Format, metric: str | None) -> None:
    from drasrl_bench.reporting import seed_rows

    _print(seed_rows.grids(groups, metric), form, seed_rows.SeedRow._fields, lambda: seed_rows.rows(groups, metric))


def table(
    paths: options.Results,
    form: Annotated[
        Format, Option("--format", help="tabular is LaTeX without the float. csv and json give one figure a row.")
    ] = "rich",
    published: Annotated[bool, Option("--published", help="Set the paper's figures beside ours.")] = False,
    metric: Annotated[
        str | None, Option(metavar="M", help="One metric, such as return or pearson, with methods as rows.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="METHOD", help="Each method's lead over this one, with an interval and a verdict.")
    ] = None,
    per_seed: Annotated[bool, Option("--per-seed", help="Each seed's own figures.")] = False,
    reference: Annotated[
        bool, Option("--reference", help="Add our committed results that had the same conditions.")
    ] = False,
    envs: options.Envs = None,
    methods: options.Methods = None,
) -> None:
    """Print tables of results."""
    from drasrl_bench.reporting.metrics import METRICS, measure_names

    if against and per_seed:
        raise InputError("--against and --per-seed each give a table of their own. Give one of them.")
    groups, problems = load_groups(paths, envs or (), methods or ())
    if reference:
        from drasrl_bench.reporting.reference import with_reference

        groups, notes = with_reference(groups)
        for note in notes:
            say(note)
    known = [*METRICS, *measure_names(result for group in groups for result in group.results)]
    if metric is not None and metric not in known:
        raise InputError(f"--metric {metric}: there is no such metric. {suggest(metric, known)}")
    if against:
        _print_leads(groups, form, metric or "return", against)
    elif per_seed:
        _print_seeds(groups, form, metric)
    else:
        print_tables(groups, form, metric, published)
    raise typer.Exit(1 if problems else 0)
