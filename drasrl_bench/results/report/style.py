"""What the report's figures share. Each panel is a small figure, so that a page can wrap them at any width."""

import itertools
import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from drasrl_bench.base import printable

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

# Okabe and Ito's palette, then some of Paul Tol's. Titles or dashes tell methods apart too.
FIXED = {
    "DRASRL": "#0072B2",
    "DRASRL-w/o-CL": "#56B4E9",
    "D-REX": "#D55E00",
    "SSRR": "#009E73",
    "BC": "#CC79A7",
    "true-reward": "#000000",
    "constant-reward": "#E69F00",
}
_FURTHER = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677")
GREY = "#8A8A8A"
DASHES = ("-", "--", ":", "-.")


def colours(methods: Iterable[str]) -> dict[str, str]:
    further, fixed = itertools.cycle(_FURTHER), {name.casefold(): colour for name, colour in FIXED.items()}
    return {method: fixed.get(method.casefold()) or next(further) for method in dict.fromkeys(methods)}


def panel(title: str, rows: int = 1, same_x: bool = True) -> tuple[Figure, Any]:
    figure = Figure(figsize=(3.4, 1.7 + rows), layout="constrained")
    axes = figure.subplots(rows, sharex=same_x, squeeze=False)[:, 0]
    axes[0].set_title(textwrap.fill(printable(title), 38, max_lines=3))
    for one in axes:
        one.xaxis.set_major_locator(MaxNLocator(5))
    return figure, axes


def legend_below(figure: Figure) -> None:
    """Outside the axes, where it covers no line. The figure grows to hold it."""
    named = {label: line for axes in figure.axes for line, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if named:
        labels = [textwrap.shorten(printable(label), 44, placeholder="…") for label in named]
        columns = 2 if max(map(len, labels)) <= 20 else 1
        figure.set_figheight(figure.get_figheight() + 0.17 * -(-len(labels) // columns))
        figure.legend(list(named.values()), labels, loc="outside lower center", ncols=columns, labelspacing=0.2)
