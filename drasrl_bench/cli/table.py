"""`drasrl-bench table`"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from drasrl_bench.cli import options
from drasrl_bench.cli.output import say
from drasrl_bench.errors import InputError, suggest

if TYPE_CHECKING:
    from drasrl_bench.reporting.groups import Group

Format = Literal["rich", "markdown", "latex", "csv", "json"]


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


def print_tables(
    groups: Sequence["Group"], form: Format = "rich", metric: str | None = None, published: bool = False
) -> None:
    from drasrl_bench.reporting import grids, long_form, rendering

    tables = grids.grids(groups, metric, published)
    if not tables:
        say(f"None of these results has {metric or 'a return or a correlation'} to show.")
    if form == "rich":
        rendering.print_rich(tables)
    elif form in ("markdown", "latex"):
        print("\n".join(map(getattr(rendering, form), tables)), end="")
    else:
        rows = long_form.rows(groups, metric, published)
        print(
            long_form.as_csv(rows) if form == "csv" else json.dumps([row._asdict() for row in rows], indent=1) + "\n",
            end="",
        )
        for note in dict.fromkeys(note for table in tables for note in table.notes):
            say(note)


def table(
    paths: options.Results,
    form: Annotated[Format, Option("--format", help="csv and json give one figure a row.")] = "rich",
    published: Annotated[bool, Option("--published", help="Set the paper's figures beside ours.")] = False,
    metric: Annotated[
        str | None, Option(metavar="M", help="One metric, such as return or pearson, with methods as rows.")
    ] = None,
    envs: options.Envs = None,
    methods: options.Methods = None,
) -> None:
    """Print tables of results."""
    from drasrl_bench.reporting.groups import METRICS

    if metric is not None and metric not in METRICS:
        raise InputError(f"--metric {metric}: there is no such metric. {suggest(metric, METRICS)}")
    groups, problems = load_groups(paths, envs or (), methods or ())
    print_tables(groups, form, metric, published)
    raise typer.Exit(1 if problems else 0)
