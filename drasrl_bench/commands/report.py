"""`report`: one page with the tables, figures and videos of results."""

from collections.abc import Sequence
from pathlib import Path

from drasrl_bench.base import InputError, make_folder, require, say
from drasrl_bench.base.transactions import publish, require_ours
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.departures import Departure, departures_of
from drasrl_bench.results.overview import Overview


def known_departures(registry: Registry) -> list[Departure]:
    """The harness's own, and those of each installed plugin."""
    theirs = [("reward" if one.kind == "learner" else "policy", one.cls.Config, one.name) for one in registry.entries]
    return departures_of([*((name, model, None) for name, model in SECTIONS.items()), *theirs])


def check_report(out: Path) -> None:
    for module in ("matplotlib", "jinja2", "imageio_ffmpeg"):
        require(module, "report")
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"--out {out}: name the page's file, ending in .html.")


def write_report(found: Overview, problems: Sequence[str], out: Path, videos: bool, force: bool) -> None:
    from drasrl_bench.results.report.page import Report

    page = Report(out, found, known_departures(Registry()), videos)
    require_ours(page.folder, [out], force)
    make_folder(page.folder)
    publish(page.folder, page.files(problems), force)
    for line in page.left_out:
        say(line)
