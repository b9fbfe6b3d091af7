"""What the report says of one suite: its blocks of tables and figures, in order."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from matplotlib.figure import Figure

from drasrl_bench.base import short_name
from drasrl_bench.results import aggregates, grids, leads
from drasrl_bench.results.departures import Departure
from drasrl_bench.results.grids import Grid
from drasrl_bench.results.groups import Group, by
from drasrl_bench.results.overview import Overview
from drasrl_bench.results.paper_tables import paper_tables
from drasrl_bench.results.report import curves, figures, style, tables

MOST_PANELS, MOST_LINES = 12, 7
_RETURNS = (
    "Demonstrations is the true return of the episodes that the methods learn from, and BC that of their clone."
    " true-reward is the same RL on the environment's own reward, and constant-reward on +1 for each step."
)
_LEADS = (
    "Lead is a method's mean return less the other's, and Seeds is how many were compared. The verdict is better or"
    " worse where the interval excludes zero."
)
_ACROSS = (
    "Runs counts seeds in all environments. The interquartile mean is that of the middle half of the runs, with an"
    " interval from a bootstrap stratified by environment. The probability of improvement is the chance that a run of"
    " the first method beats a run of the second."
)


@dataclass(frozen=True)
class Panel:
    name: str
    draw: Callable[[], Figure | None]


@dataclass
class Block:
    title: str
    text: str = ""
    tables: list[Grid] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    why_empty: str = "these results have no such figures."
    folded: bool = True
    """The page shows its title alone until it is opened."""
    filmed: Sequence[Group] = ()


def _filled(made: Iterable[Grid | None]) -> list[Grid]:
    return [grid for grid in made if grid and len(grid.rows) > 1]


def returns(groups: Sequence[Group]) -> Block:
    families = grids.by_family(groups).items()
    made = _filled(grids.grid(title, some, metric) for title, some in families for metric in grids.outcomes(some))
    made = [grid.turned() if len(grid.rows[0]) > grids.MOST_COLUMNS else grid for grid in made]
    return Block("Returns", _RETURNS, made, notes=grids.warnings_of(groups), folded=False)


def _leads(groups: Sequence[Group]) -> Block:
    """Over the suite's first learned method."""
    scored = sorted((one for one in groups if one.values("return")), key=lambda one: one.first.position[1])
    found, notes = (
        leads.rows(groups, min(scored, key=lambda one: not one.learned).method, "return") if scored else ([], [])
    )
    return Block("Leads by environment", _LEADS, leads.grids(found, notes), notes=[] if found else notes)


class SuiteBlocks:
    def __init__(self, name: str, groups: Sequence[Group], colours: dict[str, str]) -> None:
        self._name, self._groups, self._colours = name, groups, colours
        self._rows = by(groups, lambda group: group.env)

    def _each_method(self, block: Block, draw: Callable[[Group, str], Figure | None]) -> Block:
        for env, row in self._rows.items():
            for group in row[:MOST_PANELS]:
                name = f"{self._name}, {draw.__name__}, {env}, {group.method}"
                block.panels.append(Panel(name, partial(draw, group, self._colours[group.method])))
            if rest := [group.method for group in row[MOST_PANELS:]]:
                block.notes.append(f"{env}: these are not drawn, unless --method names them: {', '.join(rest)}.")
        return block

    def _curves(self) -> Block:
        text = (
            "Means over seeds, with a band of one standard deviation. Each learned return has a scale of its own. One"
            " that climbs while the true return falls is reward hacking. BC has no RL, and so no curve."
        )
        block = Block("Learning curves", text, why_empty="none of these jobs has any RL.", folded=False)
        for env, row in self._rows.items():
            trained = [group for group in row if any(result.curve for result in group.results)]
            for start in range(0, len(trained), MOST_LINES):
                name = f"{self._name}, curves, {env}" + f", {start // MOST_LINES + 1}" * (len(trained) > MOST_LINES)
                draw = partial(curves.returns, trained[start : start + MOST_LINES], self._colours)
                block.panels += [Panel(name, partial(draw, per_step)) for per_step in (False, True)]
        return block

    def _gains(self) -> list[Block]:
        """Only where one task was run with several sets of demonstrations."""
        tasks = by(self._groups, lambda group: json.dumps(group.first.settings.get("env"), sort_keys=True)).values()
        panels = [
            Panel(f"{self._name}, gains, {short_name(same[0].env_id)}", partial(figures.gains, same, self._colours))
            for same in tasks
            if len({group.env for group in same}) > 1
        ]
        text = "Means ± standard deviations over seeds. Above the grey line, a method beats its demonstrations."
        return [Block("Return by the demonstrations' quality", text, panels=panels)] if panels else []

    def blocks(self, departures: Sequence[Departure]) -> list[Block]:
        name, groups = self._name, self._groups
        pooled = [aggregates.grids(title, members) for title, members in grids.by_family(groups).items()]
        across = _filled(grid for made, _ in pooled for grid in made)
        scatter = Block(
            "Learned against true return (Figure 2)",
            "The clone's ranked episodes, and unseen ones from an agent trained on the true reward.",
            why_empty="no job compared a learned reward with a true one.",
        )
        embedding = Block(
            "Features of windows, by t-SNE (Figure 3)",
            "Each point is a window of the ranked episodes. A method has a figure if its model has features.",
            why_empty="it needs a model with features, run with --set quality.embedding=200.",
        )
        noise = Block(
            "The clone under noise",
            "The methods take more noise to mean a worse episode. Each seed has a line.",
            panels=[Panel(f"{name}, noise, {env}", partial(figures.noise, row)) for env, row in self._rows.items()],
            why_empty="no job has ranked episodes with true rewards.",
        )
        losses = Block("Losses", "What learners and backends logged.", why_empty="nothing was logged.")
        return [
            returns(groups),
            _leads(groups),
            Block("Across environments", _ACROSS, across, notes=[note for _, notes in pooled for note in notes]),
            self._curves(),
            *self._gains(),
            self._each_method(scatter, figures.scatter),
            Block("Reward quality", "", _filled([tables.correlations(name, groups), tables.probes(name, groups)])),
            self._each_method(embedding, figures.embedding),
            self._each_method(losses, curves.losses),
            noise,
            Block("Videos", "The first seconds of the first episode of the first seed.", filmed=groups),
            Block("Computing time", "", _filled([tables.compute_time(name, groups)])),
            Block("Departures from the papers", "", _filled([tables.departures_in_force(name, groups, departures)])),
        ]


def sections(found: Overview, departures: Sequence[Departure]) -> dict[str, list[Block]]:
    """In the order of `table`. A suite that is no headline has its returns alone."""
    whole, made = found.published | found.headline, dict[str, list[Block]]()
    colours = style.colours(group.method for groups in whole.values() for group in groups)
    if found.published:
        paper = paper_tables([group for groups in found.published.values() for group in groups])
        made["Beside the paper"] = [Block("The paper's tables", _RETURNS, paper, folded=False)]
    for name, groups in (found.headline | found.published).items():
        made[f"Suite {name}"] = SuiteBlocks(name, groups, colours).blocks(departures)
    if found.others:
        text = "Each has its returns here. For its figures, make the report with --suite NAME."
        made["Other suites"] = [Block("All of them", text, [found.listing()], folded=False)] + [
            replace(returns(groups), title=name, text="", folded=True) for name, groups in found.others.items()
        ]
    return made
