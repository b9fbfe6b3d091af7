"""Putting the report together: drawing its blocks, and writing the page and the files beside it."""

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib

from drasrl_bench.base import printable, safe_name, say
from drasrl_bench.results import latex
from drasrl_bench.results.departures import Departure
from drasrl_bench.results.grids import Grid
from drasrl_bench.results.groups import by
from drasrl_bench.results.overview import Overview
from drasrl_bench.results.report import style, videos
from drasrl_bench.results.report.blocks import Block, Panel, sections


class Media(NamedTuple):
    caption: str
    source: str
    """A data URL."""
    stem: str = ""
    """Its anchor, and the name of its files beside the page."""


@dataclass(frozen=True)
class Drawn:
    block: Block
    stem: str
    tables: dict[str, Grid]
    """By stem."""
    panels: list[Media]
    videos: list[Media]
    notes: list[str]


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


class Report:
    def __init__(self, out: Path, found: Overview, departures: Sequence[Departure], with_videos: bool) -> None:
        self.folder, self._sections = out.with_name(f"{out.stem}-files"), sections(found, departures)
        self._files: dict[Path, bytes] = {}
        self.left_out: list[str] = []
        self._out, self._with_videos, self._stems = out, with_videos, set[str]()
        self._suites = {name: groups for suites in found for name, groups in suites.items()}

    def _stem(self, name: str) -> str:
        stem = base = safe_name(name.replace(", ", "-").replace(" ", "-"))[:100]
        while stem.casefold() in self._stems:
            stem = f"{base}-{len(self._stems)}{stem.removeprefix(base)}"
        self._stems.add(stem.casefold())
        return stem

    def _panel(self, panel: Panel) -> Media | None:
        if not (figure := panel.draw()):
            return None
        stem, content = self._stem(panel.name), {}
        # Laid out once, where saving would do it again for each format.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        for kind, metadata in (("pdf", {"CreationDate": None}), ("svg", {"Date": None})):
            figure.savefig(buffer := io.BytesIO(), format=kind, metadata=metadata)
            self._files[self.folder / f"{stem}.{kind}"] = content[kind] = buffer.getvalue()
        return Media(panel.name, _data_url("image/svg+xml", content["svg"]), stem)

    def _videos(self, block: Block) -> tuple[list[Media], list[str]]:
        if block.filmed and not self._with_videos:
            return [], ["Left out, as --no-videos asked."]
        shown, notes = [], []
        for env, row in by(block.filmed, lambda group: group.env).items():
            clips, said = videos.clips_of(row)
            if isinstance(drawn := videos.kept(row[0].first.settings["env"], clips, self.folder), str):
                self.left_out.append(f"No videos of {env}: {drawn}")
                notes.append(self.left_out[-1])
                continue
            self._files |= dict(drawn.values())
            shown += [Media(f"{env}, {name}", _data_url("video/mp4", video)) for name, (_, video) in drawn.items()]
            notes += said
        return shown, notes

    def _drawn(self, section: str, block: Block) -> Drawn:
        tables = {self._stem(grid.label): grid for grid in block.tables}
        self._files |= {self.folder / f"{stem}.tex": latex.latex(grid).encode() for stem, grid in tables.items()}
        panels, (films, notes) = list(filter(None, map(self._panel, block.panels))), self._videos(block)
        notes = [*block.notes, *notes]
        if not (tables or panels or films or notes):
            notes = [f"Left out: {block.why_empty}"]
        return Drawn(block, self._stem(f"{section} {block.title}"), tables, panels, films, notes)

    def files(self, problems: Sequence[str]) -> dict[Path, bytes]:
        """Figures, tables and videos, and last the page."""
        drawn = {}
        with matplotlib.rc_context(style.STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            for title, blocks in self._sections.items():
                say(f"Drawing: {title}.")
                drawn[title] = [self._drawn(title, block) for block in blocks]
        environment = jinja2.Environment(
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: printable(value) if type(value) is str and not value.startswith("data:") else value,
        )
        template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
        jobs = sum(len(group.results) for groups in self._suites.values() for group in groups)
        title = ", ".join(self._suites) if len(self._suites) < 4 else f"{len(self._suites)} suites"
        page = template.render(sections=drawn, suites=title, jobs=jobs, problems=problems, folder=self.folder.name)
        return self._files | {self._out: page.encode()}
