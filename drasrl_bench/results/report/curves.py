"""The report's figures of training: returns against steps, and what plugins logged."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from drasrl_bench.base import printable, short_name
from drasrl_bench.results.groups import Group
from drasrl_bench.results.report.style import DASHES, GREY, legend_below, panel

MOST_LOGGED = 4
Line = tuple[Sequence[float], Sequence[float]]


def band(lines: Sequence[Line]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Steps, with the mean and the standard deviation of the seeds' lines, where all of them have begun."""
    last = max(steps[-1] for steps, _ in lines)
    steps = np.unique(np.linspace(max(steps[0] for steps, _ in lines), last, 100))
    values = np.array([np.interp(steps, *line) for line in lines])
    return steps, values.mean(axis=0), values.std(axis=0, ddof=min(1, len(lines) - 1))


def _draw(axes: Any, lines: Sequence[Line], colour: str, **style: Any) -> None:
    steps, mean, spread = band(lines)
    axes.plot(steps, mean, color=colour, linewidth=1.2, marker="o" if len(steps) == 1 else None, **style)
    axes.fill_between(steps, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _lines(group: Group, name: str, per_step: bool) -> list[Line]:
    curves = [result.curve for result in group.results if result.curve and result.curve.per_step == per_step]
    return [(curve.steps, getattr(curve, name)) for curve in curves if getattr(curve, name)]


def returns(groups: Sequence[Group], colours: dict[str, str], per_step: bool) -> Figure | None:
    """The methods of one environment on the same axes: true return above, and learned return below."""
    names = [name for name in ("true_return", "learned_return") if any(_lines(one, name, per_step) for one in groups)]
    if not names:
        return None
    figure, panels = panel(short_name(groups[0].env), len(names))
    for axes, name in zip(panels, names, strict=True):
        for group, dashes in zip(groups, itertools.cycle(DASHES)):
            if lines := _lines(group, name, per_step):
                # Matplotlib leaves a label that begins with an underscore out of the legend.
                _draw(axes, lines, colours[group.method], linestyle=dashes, label=f" {group.method}")
        axes.set_ylabel(name.replace("_return", " reward a step" if per_step else " return"))
    if names[0] == "true_return" and not per_step and groups[0].demo_return is not None:
        panels[0].axhline(groups[0].demo_return, color=GREY, linewidth=0.9, label=" demonstrations")
    panels[-1].set(xlabel="steps", xlim=(0, None))
    legend_below(figure)
    return figure


def losses(group: Group, colour: str) -> Figure | None:
    """What the learner logged, and then the backend."""
    found: dict[str, list[Line]] = defaultdict(list)
    for result, stage in itertools.product(group.results, ("reward", "policy")):
        for name, series in result.logged.get(stage, {}).items():
            if series.calls and not name.startswith("init."):
                found[f"{stage}: {name}"].append((series.calls, series.values))
    if not (names := list(found)[:MOST_LOGGED]):
        return None
    figure, panels = panel(f"{short_name(group.env)}: {group.method}", len(names), same_x=False)
    for axes, name in zip(panels, names, strict=True):
        _draw(axes, found[name], colour)
        axes.set_xlabel(f"{printable(name)[:40]}, by the times it was logged", fontsize=8)
    return figure
