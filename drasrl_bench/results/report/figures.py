"""The report's figures of rewards, of the clone and of demonstrations."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from drasrl_bench.base import short_name
from drasrl_bench.results.groups import Group
from drasrl_bench.results.report.style import DASHES, FIXED, GREY, legend_below, panel
from drasrl_bench.results.statistics import deviation


def _title(group: Group) -> str:
    return f"{short_name(group.env)}: {group.method}"


def scatter(group: Group, colour: str) -> Figure | None:
    """Figure 2. Each seed's learned returns are mapped linearly onto the range of the true ones."""
    found = [result.quality.points for result in group.results if result.quality and result.quality.points]
    if not found:
        return None
    correlations = group.values("pearson")
    figure, (axes,) = panel(_title(group) + (f", r = {np.mean(correlations):.3f}" if correlations else ""))
    for index, points in enumerate(found):
        true, learned = (
            np.concatenate([getattr(some, side) for some in points.values()]) for side in ("true", "learned")
        )
        for (name, some), style in zip(
            points.items(), ({"color": GREY, "marker": "o"}, {"color": colour, "marker": "^"}), strict=False
        ):
            scaled = true.min() + (np.array(some.learned) - learned.min()) * np.ptp(true) / (np.ptp(learned) or 1)
            if some.true:
                axes.scatter(some.true, scaled, s=12, alpha=0.65, linewidths=0, label=None if index else name, **style)
    axes.plot([true.min(), true.max()], [true.min(), true.max()], color="#444444", linewidth=0.6, linestyle="--")
    axes.set(xlabel="true return", ylabel="learned return, rescaled")
    legend_below(figure)
    return figure


def embedding(group: Group, colour: str) -> Figure | None:
    """Figure 3, of the first seed that has one."""
    for result in group.results:
        if result.quality and (points := result.quality.embedding):
            figure, (axes,) = panel(f"{_title(group)}, seed {result.seed}")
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


def noise(groups: Sequence[Group]) -> Figure | None:
    """The clone's return against noise in one environment: a line for each set of ranked episodes."""
    results = [result for group in groups for result in group.results if result.noise_returns]
    if not results:
        return None
    figure, (axes,) = panel(f"{short_name(groups[0].env)}: the clone under noise")
    for levels in {tuple((result.noise_returns or {}).items()) for result in results}:
        axes.plot(
            [float(level) for level, _ in levels],
            [value for _, value in levels],
            color=FIXED["BC"],
            marker="o",
            markersize=2.5,
            linewidth=1,
        )
    for name, value, dashes in (
        ("demonstrations", groups[0].demo_return, "-"),
        ("random play", results[0].random_return, "--"),
    ):
        if value is not None:
            axes.axhline(value, color=GREY, linewidth=0.9, linestyle=dashes, label=name)
    axes.set(xlabel="noise level", ylabel="true return")
    legend_below(figure)
    return figure


def gains(groups: Sequence[Group], colours: dict[str, str]) -> Figure | None:
    """Return against that of the demonstrations, for one task that was run with several sets of them."""
    lines: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for group in groups:
        if (returns := group.values("return")) and group.demo_return is not None:
            lines[group.method].append((group.demo_return, float(np.mean(returns)), deviation(returns) or 0))
    levels = sorted({point[0] for points in lines.values() for point in points})
    if len(levels) < 2 or max(map(len, lines.values())) < 2:
        return None
    figure, (axes,) = panel(f"{short_name(groups[0].env_id)}: by the demonstrations' return")
    for (method, points), dashes in zip(lines.items(), itertools.cycle(DASHES)):
        demos, means, spreads = np.array(sorted(points)).T
        axes.errorbar(demos, means, spreads, color=colours[method], linestyle=dashes, marker="o", ms=3, label=method)
    axes.plot(levels, levels, color=GREY, linewidth=0.9, label="demonstrations")
    axes.set(xlabel="return of the demonstrations", ylabel="true return")
    legend_below(figure)
    return figure
