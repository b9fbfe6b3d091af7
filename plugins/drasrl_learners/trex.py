"""T-REX (Brown, Goo, Nagarajan and Niekum, 2019): D-REX's model, on an order that somebody gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from drasrl_bench.api import LearnerData, Run, Spaces
from drasrl_learners.drex import DREX
from drasrl_learners.ensemble import Ensemble
from drasrl_learners.judging import follow
from drasrl_learners.potentials import Rises, potential_of


class TREX(DREX):
    """Networks on single states, trained to rank snippets of scored demonstrations. It uses no noise."""

    name = "trex"
    version = "1"
    needs = ("judged",)

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        if spaces.family == "Atari":
            snippets = {"pairs": 6000, "longest_snippet": 100, "pair_levels": False}
            return super().defaults(spaces) | snippets | {"updates": 30_000, "learning_rate": 5e-5}
        snippets = {"pairs": 10_000, "shortest_snippet": 40, "longest_snippet": 40}
        return snippets | {"members": 5, "updates": 10_000, "min_gap": 0.0} | super().defaults(spaces)

    def fit(self, model: Ensemble | Rises, data: LearnerData, run: Run) -> None:
        if judged := data.judged:
            levels = 1 - judged.ranks / np.max(judged.ranks)  # to D-REX, a lower level is a better episode
            ordered = replace(judged.episodes, noise_levels=levels)
            self.rank(model, ordered, run, ordered if self.config.order_weight else None)
            follow(model, judged, None, self.config, run)

    def update(self, model: Ensemble | Rises, data: LearnerData, run: Run) -> None:
        if judged := data.judged:
            potential_of(model).standardize(judged.episodes)
            follow(model, judged, None, self.config, run)
