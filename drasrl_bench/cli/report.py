"""`drasrl-bench report`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from drasrl_bench.cli import options
from drasrl_bench.errors import InputError, require
from drasrl_bench.files import make_folder
from drasrl_bench.messages import say


def report(
    paths: options.Results,
    out: Annotated[
        Path, Option(metavar="FILE.html", help="The page. Figures and LaTeX go into a folder beside it.")
    ] = Path("report.html"),
    suites: options.Suites = None,
    envs: options.Envs = None,
    methods: options.Methods = None,
    videos: Annotated[bool, Option(help="Draw the videos that an earlier report has not left.")] = True,
    force: Annotated[bool, Option("--force", help="Replace files that this command did not write.")] = False,
) -> None:
    """Write one page with the tables, figures and videos of results."""
    for module in ("matplotlib", "jinja2", "imageio_ffmpeg"):
        require(module, "report")
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"--out {out}: name the page's file, ending in .html.")

    from drasrl_bench.discovery.registry import Registry
    from drasrl_bench.pipeline.departures import known_departures
    from drasrl_bench.publishing import publish, require_ours
    from drasrl_bench.reporting.overview import overview
    from drasrl_bench.reporting.printing import load_groups
    from drasrl_bench.reporting.report.page import Report

    groups, problems = load_groups(paths, envs or (), methods or (), suites or ())
    page = Report(out, overview(groups, whole=bool(suites)), known_departures(Registry()), videos)
    require_ours(page.folder, [out], force)
    make_folder(page.folder)
    publish(page.folder, page.files(problems), force)
    for line in page.left_out:
        say(line)
    print(out)
    raise typer.Exit(1 if problems else 0)
