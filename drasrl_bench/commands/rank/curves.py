"""The progress of the worst episodes, drawn over that of the others."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from drasrl_bench.base import printable, replacing

MOST_OTHERS = 200


def draw(path: Path, worst: Mapping[str, np.ndarray], others: Sequence[np.ndarray]) -> None:
    """`worst` holds each curve by its title."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from drasrl_bench.results.report.style import FIXED, GREY, STYLE

    with rc_context(STYLE):
        figure = Figure(figsize=(14, 2.7 * (rows := -(-len(worst) // 5))), layout="constrained")
        panels = figure.subplots(rows, 5, sharex=True, sharey=True, squeeze=False).ravel()
        for panel, (title, curve) in zip(panels, worst.items(), strict=False):
            for other in others[:: 1 + len(others) // MOST_OTHERS]:
                panel.plot(other, color=GREY, alpha=0.15, linewidth=0.6)
            panel.plot(curve, color=FIXED["D-REX"], linewidth=1.8)
            panel.set_title(printable(title).replace(": ", ":\n", 1), wrap=True)
        for panel in panels[len(worst) :]:
            panel.remove()
        figure.supxlabel("Step")
        figure.supylabel("Progress")
        with replacing(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=110)
