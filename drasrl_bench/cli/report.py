"""`drasrl-bench report`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from drasrl_bench.cli import options


def report(
    paths: options.Results,
    out: Annotated[
        Path, Option(metavar="FILE.html", help="The page. Figures and LaTeX go into a folder beside it.")
    ] = Path("report.html"),
    suites: options.Suites = None,
    envs: options.Envs = None,
    methods: options.Methods = None,
    videos: Annotated[bool, Option(help="Render videos, reusing those of an earlier report.")] = True,
    force: Annotated[bool, Option("--force", help="Replace files that this command did not write.")] = False,
) -> None:
    """Write an HTML report with the tables, figures and videos of results."""
    from drasrl_bench.commands.report import check_report, write_report
    from drasrl_bench.results.overview import overview
    from drasrl_bench.results.printing import load_groups

    check_report(out)
    groups, problems = load_groups(paths, envs or (), methods or (), suites or ())
    write_report(overview(groups, whole=bool(suites)), problems, out, videos, force)
    print(out)
    raise typer.Exit(1 if problems else 0)
