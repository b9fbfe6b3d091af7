"""Putting the report together."""

import base64
import io
import itertools
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from drasrl_bench.files import safe_name
from drasrl_bench.messages import say
from drasrl_bench.names import printable
from drasrl_bench.reporting import aggregates, grids, latex
from drasrl_bench.reporting.departures import Departure
from drasrl_bench.reporting.grids import Grid
from drasrl_bench.reporting.groups import Group
from drasrl_bench.reporting.report import curves, figures, style, tables, videos

MOST_PANELS = 12
MOST_VIDEOS = 6


@dataclass(frozen=True)
class Media:
    caption: str
    source: str
    """A data URL."""
    file: str = ""
    """Where its copies lie beside the page, without their suffix."""


@dataclass
class Block:
    title: str
    text: str = ""
    tables: list[Grid] = field(default_factory=list)
    panels: list[Media] = field(default_factory=list)
    videos: list[list[Media]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _by(groups: Iterable[Group], key: Callable[[Group], str]) -> dict[str, list[Group]]:
    parts = defaultdict(list)
    for group in groups:
        parts[key(group)].append(group)
    return parts


def folder_beside(page: Path) -> Path:
    return page.with_name(f"{page.stem}-files")


class Report:
    def __init__(self, out: Path, groups: Sequence[Group], departures: Sequence[Departure], with_videos: bool) -> None:
        self.folder, self._departures = folder_beside(out), departures
        self._files: dict[Path, bytes] = {}
        self.left_out: list[str] = []
        self._out, self._groups, self._with_videos = out, groups, with_videos
        self._colours = style.colours(group.method for group in groups)
        self._stems: set[str] = set()

    def _stem(self, name: str) -> str:
        stem = base = safe_name(name.replace(", ", "-").replace(": ", "-").replace(" ", "-"))[:100]
        while stem.casefold() in self._stems:
            stem = f"{base}-{len(self._stems)}{stem.removeprefix(base)}"
        self._stems.add(stem.casefold())
        return stem

    def _tables(self, title: str, text: str, made: Iterable[Grid], notes: Sequence[str] = ()) -> Block:
        block = Block(title, text, [grid for grid in made if len(grid.rows) > 1], notes=list(notes))
        for grid in block.tables:
            stem = self._stem(grid.title.partition(" after")[0])
            self._files[self.folder / f"{stem}.tex"] = latex.latex(grid).encode()
        if not block.tables and not notes:
            block.notes.append("Left out: these results have no such figures.")
        return block

    def _panel(self, figure: Figure, name: str) -> Media:
        stem, content = self._stem(name), {}
        for kind, metadata in (("pdf", {"CreationDate": None}), ("svg", {"Date": None})):
            figure.savefig(buffer := io.BytesIO(), format=kind, metadata=metadata)
            self._files[self.folder / f"{stem}.{kind}"] = content[kind] = buffer.getvalue()
        return Media(name, _data_url("image/svg+xml", content["svg"]), f"{self.folder.name}/{stem}")

    def _panels(
        self, title: str, text: str, groups: Sequence[Group], draw: Callable[[Group, str], Figure | None], why_none: str
    ) -> Block:
        block = Block(title, text)
        for env, row in _by(groups, lambda group: group.env).items():
            for group in row[:MOST_PANELS]:
                if figure := draw(group, self._colours[group.method]):
                    block.panels.append(self._panel(figure, f"{group.suite}, {draw.__name__}, {env}, {group.method}"))
            if len(row) > MOST_PANELS:
                block.notes.append(
                    f"{env}: only the first {MOST_PANELS} methods are drawn. Choose others with --method."
                )
        block.notes += [] if block.panels else [f"Left out: {why_none}"]
        return block

    def _curves(self, suite: str, rows: dict[str, list[Group]]) -> Block:
        block = Block(
            "Learning curves",
            "Means over seeds, with a band of one standard deviation. Each learned return has a scale of its own. One"
            " that climbs while true return falls is reward hacking.",
        )
        for (env, row), per_step in itertools.product(rows.items(), (False, True)):
            if figure := curves.returns(row[:MOST_PANELS], self._colours, per_step):
                block.panels.append(self._panel(figure, f"{suite}, curves, {env}"))
        block.notes += [] if block.panels else ["Left out: none of these jobs has any RL."]
        return block

    def _gains(self, suite: str, groups: Sequence[Group]) -> list[Block]:
        """Only where one task was run with several sets of demonstrations."""
        tasks = _by(groups, lambda group: json.dumps(group.first.settings.get("env"), sort_keys=True)).values()
        panels = [
            self._panel(figure, f"{suite}, gains, {same[0].env_id}")
            for same in tasks
            if (figure := figures.gains(same, self._colours))
        ]
        text = "Means ± standard deviations over seeds. Above the grey line, a method beats its demonstrations."
        return [Block("Return by the demonstrations' quality", text, panels=panels)] if panels else []

    def _videos(self, rows: dict[str, list[Group]]) -> Block:
        block = Block(
            "Videos", "The first seconds of the first episode of the first seed: none is chosen for how it looks."
        )
        for env, row in rows.items() if self._with_videos else ():
            clips: dict[str, object] = {}
            for group in row:
                recorded = next((result.clips for result in group.results if result.clips), {})
                own = "Clone" if group.first.baseline == "bc" else f"Policy: {group.method}"
                for role, caption in (("demonstrator", "Demonstrator"), ("clone", "Clone"), ("policy", own)):
                    if role in recorded:
                        clips.setdefault(caption, recorded[role])
            shown = list(clips)[: 2 + MOST_VIDEOS]
            say(f"Drawing the videos of {env}.")
            drawn = (
                videos.draw(row[0].first.settings["env"], [clips[name] for name in shown])
                if shown
                else "these results hold no clips."
            )
            if isinstance(drawn, str):
                block.notes.append(f"No videos of {env}: {drawn}")
                self.left_out.append(block.notes[-1])
            else:
                block.videos.append(
                    [
                        Media(f"{env}, {name}", _data_url("video/mp4", video))
                        for name, video in zip(shown, drawn, strict=True)
                    ]
                )
                block.notes += (
                    []
                    if "Demonstrator" in clips
                    else [f"{env}: the demonstrations are from a file, which cannot be drawn."]
                )
        block.notes += [] if self._with_videos else ["Left out, as --no-videos asked."]
        return block

    def _suite(self, name: str, groups: Sequence[Group]) -> list[Block]:
        say(f"Drawing the figures of the suite {name}.")
        rows = _by(groups, lambda group: group.env)
        families = grids.by_family(groups)
        pooled = [aggregates.grids(title, members) for title, members in families.items()]
        noise = Block(
            "The clone under noise", "The methods take more noise to mean a worse episode. A line for each seed."
        )
        noise.panels = [
            self._panel(figure, f"{name}, noise, {env}") for env, row in rows.items() if (figure := figures.noise(row))
        ]
        noise.notes = [] if noise.panels else ["Left out: no job has ranked episodes with true rewards."]
        said = grids.warnings_of(groups)
        returns = [
            grid
            for title, members in families.items()
            for metric in grids.outcomes(members)
            if (grid := grids.grid(title, members, metric))
        ]
        absent = [
            baseline
            for baseline in ("true-reward", "constant-reward")
            if all(group.first.baseline != baseline for group in groups)
        ]
        return [
            self._tables(
                "Returns",
                "true-reward is what the same RL earns on the environment's own"
                " reward, and constant-reward what staying alive earns.",
                [grid.turned() if len(grid.rows[0]) > grids.MOST_COLUMNS else grid for grid in returns],
                [f"This suite has no {' or '.join(absent)} baseline."] if absent else [],
            ),
            self._tables(
                "Across environments",
                "An interquartile mean's interval is from a bootstrap over seeds, stratified by environment.",
                [grid for made, _ in pooled for grid in made],
                [note for _, notes in pooled for note in notes],
            ),
            self._curves(name, rows),
            *self._gains(name, groups),
            self._panels(
                "Learned against true return (Figure 2)",
                "The clone's ranked episodes, and unseen ones from an agent trained on the true reward.",
                groups,
                figures.scatter,
                "no job compared a learned reward with a true one.",
            ),
            self._tables("Reward quality", "", [tables.correlations(name, groups), tables.probes(name, groups)]),
            self._panels(
                "Features of windows, by t-SNE (Figure 3)",
                "Each point is a window of the ranked episodes.",
                groups,
                figures.embedding,
                "it needs a model with features, run with --set quality.embedding=200.",
            ),
            self._panels("Losses", "What learners and backends logged.", groups, curves.losses, "nothing was logged."),
            noise,
            self._videos(rows),
            self._tables("Computing time", "", [tables.compute_time(name, groups)]),
            self._tables(
                "Departures from the papers", "", [tables.departures_in_force(name, groups, self._departures)]
            ),
            *([Block("Warnings", notes=list(said))] if said else []),
        ]

    def files(self, problems: Sequence[str]) -> dict[Path, bytes]:
        """Figures and tables, and last the page."""
        with matplotlib.rc_context(style.STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            suites = _by(self._groups, lambda group: group.suite)
            sections = [(f"Suite {name}", self._suite(name, groups)) for name, groups in suites.items()]
        text = "Ours are means ± sample standard deviations over seeds. Methods are matched to the paper's by name."
        if beside := tables.paper_tables(self._groups):
            sections.append(("Beside the paper", [self._tables("Its tables", text, beside)]))
        environment = jinja2.Environment(
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: printable(value) if type(value) is str and not value.startswith("data:") else value,
        )
        template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
        jobs = sum(len(group.results) for group in self._groups)
        page = template.render(
            sections=sections, suites=", ".join(suites), jobs=jobs, problems=problems, folder=self.folder.name
        )
        return self._files | {self._out: page.encode()}
