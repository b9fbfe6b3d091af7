"""Redraws the docs' charts from the committed results.

python benchmarks/doc_charts.py
"""

from collections.abc import Sequence
from io import StringIO
from statistics import fmean

import matplotlib
from matplotlib.figure import Figure

from committed import ROOT, committed
from drasrl_bench.base import short_name
from drasrl_bench.results.groups import Group, group
from drasrl_bench.results.report import figures
from drasrl_bench.results.report.style import FIXED, GREY, STYLE, colours, legend_below
from gains import ALONE, JUDGED, by_task


def by_answers(groups: Sequence[Group]) -> Figure:
    """A dot for each seed, and a line through their means."""
    tasks, swept = by_task(groups), [found for found in groups if found.suite == "answers"]
    envs = list(dict.fromkeys(found.env for found in swept))
    figure = Figure(figsize=(3.4 * len(envs), 2.7), layout="constrained")
    for env, axes in zip(envs, figure.subplots(1, len(envs), squeeze=False)[0], strict=True):
        task, colour = tasks[env], FIXED["DRASRL"]
        line = [task[ALONE], *(found for found in swept if found.env == env), task[JUDGED[0]]]
        returns = {
            found.first.feedback.answers if found.first.feedback else 0: found.values("return") for found in line
        }
        for count, values in returns.items():
            axes.scatter([count] * len(values), values, s=10, color=colour, alpha=0.5, linewidths=0)
        axes.plot(list(returns), list(map(fmean, returns.values())), color=colour, label="learn")
        axes.axhline(
            fmean(task["true-reward"].values("return")), color="black", linewidth=0.9, ls="--", label="true reward"
        )
        axes.axhline(task[ALONE].demo_return, color=GREY, linewidth=0.9, label="demonstrations")
        axes.set(title=short_name(env), xlabel="answers", ylabel="true return", xticks=list(returns))
    legend_below(figure)
    return figure


def charts() -> dict[str, Figure]:
    groups = committed()
    quick = next(found for found in groups if (found.suite, found.method) == ("quick", "DRASRL"))
    levels = [found for found in groups if found.suite == "levels"]
    return {
        "quick-scatter": figures.scatter(group([quick.first])[0], FIXED["DRASRL"]),
        "answers": by_answers(groups),
        "levels": figures.gains(levels, colours(found.method for found in levels)),
    }


def drawings() -> dict[str, str]:
    drawn = {}
    with matplotlib.rc_context(STYLE | {"svg.fonttype": "none"}):
        for name, chart in charts().items():
            chart.savefig(text := StringIO(), format="svg", metadata={"Date": None, "Creator": None})
            drawn[name] = text.getvalue()
    return drawn


if __name__ == "__main__":
    for name, drawing in drawings().items():
        (ROOT / f"docs/{name}.svg").write_text(drawing, encoding="utf-8")
