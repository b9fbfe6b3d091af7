"""`drasrl-bench table`"""

from typing import Annotated, Literal

import typer
from typer import Option

from drasrl_bench.base import InputError
from drasrl_bench.cli import options

Format = Literal["rich", "markdown", "latex", "tabular", "csv", "json"]


def table(
    paths: options.Results,
    form: Annotated[
        Format, Option("--format", help="tabular is LaTeX without the float. csv and json give one figure a row.")
    ] = "rich",
    published: Annotated[bool, Option("--published", help="Show the paper's figures too.")] = False,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="M", help="A metric, such as pearson, or a logged value. May be repeated."),
    ] = None,
    against: options.Against = None,
    per_seed: Annotated[bool, Option("--per-seed", help="Show a row for each seed.")] = False,
    reference: Annotated[
        bool, Option("--reference", help="Add the reference results that had the same conditions.")
    ] = False,
    suites: options.Suites = None,
    envs: options.Envs = None,
    methods: options.Methods = None,
) -> None:
    """Print tables of results: the paper's first, then other headline suites, then a line for each of the rest."""
    from drasrl_bench.results import printing
    from drasrl_bench.results.metrics import resolved

    if against and per_seed:
        raise InputError("--against and --per-seed each give a table of their own. Give one of them.")
    groups, problems = printing.load_groups(paths, envs or (), methods or (), suites or ())
    groups = printing.beside_ours(groups) if reference else groups
    results = [result for group in groups for result in group.results]
    names = list(dict.fromkeys(resolved(name, results) for name in metrics or ()))
    if against:
        printing.print_leads(groups, against, form, names)
    elif per_seed:
        printing.print_seeds(groups, form, names)
    else:
        printing.print_tables(groups, form, names, published, whole=bool(suites))
    raise typer.Exit(1 if problems else 0)
