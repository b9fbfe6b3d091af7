"""The report's figures. Each panel is a small figure of its own, so that a page can wrap them at any width."""

import itertools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from drasrl_bench.names import printable, short_name
from drasrl_bench.reporting.groups import Group

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "drasrl-bench",
    "savefig.dpi": 200,
}

# Okabe and Ito's palette, then some of Paul Tol's. Every panel also names its method, so colour is never the only cue.
_FIXED = {
    "DRASRL": "#0072B2",
    "DRASRL-w/o-CL": "#56B4E9",
    "D-REX": "#D55E00",
    "SSRR": "#009E73",
    "BC": "#CC79A7",
    "true-reward": "#000000",
    "constant-reward": "#E69F00",
}
_FURTHER = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677")
_GREY = "#8A8A8A"
_DASHES = ("-", "--", ":", "-.")


def colours(methods: Iterable[str]) -> dict[str, str]:
    further, fixed = itertools.cycle(_FURTHER), {name.casefold(): colour for name, colour in _FIXED.items()}
    return {method: fixed.get(method.casefold()) or next(further) for method in dict.fromkeys(methods)}


def _panel(title: str, rows: int = 1) -> tuple[Figure, Any]:
    figure = Figure(figsize=(3.4, 2.7 if rows == 1 else 3.7), layout="constrained")
    axes = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    axes[0].set_title(textwrap.fill(printable(title), 38, max_lines=3))
    for one in axes:
        one.xaxis.set_major_locator(MaxNLocator(5))
    return figure, axes


def _title(group: Group) -> str:
    return f"{short_name(group.env)}: {group.method}"


def scatter(group: Group, colour: str) -> Figure | None:
    """Figure 2. Each seed's learned returns are mapped linearly onto the range of the true ones."""
    found = [result.quality.points for result in group.results if result.quality and result.quality.points]
    if not found:
        return None
    correlations = group.values("pearson")
    figure, (axes,) = _panel(_title(group) + (f", r = {np.mean(correlations):.3f}" if correlations else ""))
    for index, points in enumerate(found):
        true, learned = (
            np.concatenate([getattr(some, side) for some in points.values()]) for side in ("true", "learned")
        )
        for (name, some), style in zip(
            points.items(), ({"color": _GREY, "marker": "o"}, {"color": colour, "marker": "^"}), strict=False
        ):
            scaled = true.min() + (np.array(some.learned) - learned.min()) * np.ptp(true) / (np.ptp(learned) or 1)
            if some.true:
                axes.scatter(some.true, scaled, s=12, alpha=0.65, linewidths=0, label=None if index else name, **style)
    axes.plot([true.min(), true.max()], [true.min(), true.max()], color="#444444", linewidth=0.6, linestyle="--")
    axes.set(xlabel="true return", ylabel="learned return, rescaled")
    axes.legend(loc="best")
    return figure


def embedding(group: Group, colour: str) -> Figure | None:
    """Figure 3, of the first seed that has one."""
    for result in group.results:
        if result.quality and (points := result.quality.embedding):
            figure, (axes,) = _panel(f"{_title(group)}, seed {result.seed}")
            levels = np.array(points.point_levels)
            order = np.random.default_rng(0).permutation(len(levels))  # so that no level is drawn over the others
            drawn = axes.scatter(
                np.take(points.x, order),
                np.take(points.y, order),
                c=levels[order],
                s=3,
                linewidths=0,
                cmap="viridis",
                rasterized=True,
            )
            axes.set_axis_off()
            figure.colorbar(drawn, label="noise level")
            return figure
    return None


def curves(group: Group, colour: str) -> Figure | None:
    """A line for each seed. Learned return that climbs while true return falls is reward hacking."""
    found = [(result.seed, result.curve) for result in group.results if result.curve and result.curve.steps]
    names = [name for name in ("true_return", "learned_return") if any(getattr(curve, name) for _, curve in found)]
    if not names:
        return None
    figure, panels = _panel(_title(group), len(names))
    for axes, name in zip(panels, names, strict=True):
        for (seed, curve), dashes in zip(found, itertools.cycle(_DASHES)):
            if values := getattr(curve, name):
                marker = "o" if len(values) == 1 else None
                axes.plot(
                    curve.steps,
                    values,
                    color=colour,
                    linewidth=1.2,
                    linestyle=dashes,
                    marker=marker,
                    label=f"seed {seed}" if len(found) <= len(_DASHES) else None,
                )
        axes.set_ylabel(name.replace("_", " "))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if names[0] == "true_return" and group.first.demo_return is not None:
        panels[0].axhline(group.first.demo_return, color=_GREY, linewidth=0.9, label="demonstrations")
    if panels[0].get_legend_handles_labels()[0]:
        panels[0].legend(loc="best", labelspacing=0.2)
    panels[-1].set(xlabel="steps", xlim=(0, None))
    return figure


def noise(groups: Sequence[Group]) -> Figure | None:
    """The clone's return against noise in one environment: a line for each set of ranked episodes."""
    results = [result for group in groups for result in group.results if result.noise_returns]
    if not results:
        return None
    figure, (axes,) = _panel(f"{short_name(groups[0].env)}: the clone under noise")
    for levels in {tuple((result.noise_returns or {}).items()) for result in results}:
        axes.plot(
            [float(level) for level, _ in levels],
            [value for _, value in levels],
            color=_FIXED["BC"],
            marker="o",
            markersize=2.5,
            linewidth=1,
        )
    for name, value, dashes in (
        ("demonstrations", results[0].demo_return, "-"),
        ("random play", results[0].random_return, "--"),
    ):
        if value is not None:
            axes.axhline(value, color=_GREY, linewidth=0.9, linestyle=dashes, label=name)
    axes.set(xlabel="noise level", ylabel="true return")
    axes.legend(loc="best")
    return figure
