"""Two penalties that keep RL to what the noise ranking can vouch for: one in the reward, and one in the loss."""

from typing import Annotated, Literal

import numpy as np
from pydantic import NonNegativeFloat

from drasrl_bench.api import CloningPenalty, Policy
from drasrl_bench.base.settings import Paper, Section
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.disagreement import Disagreement
from drasrl_bench.training.reward import TrainingReward

AUTO_DOUBT, AUTO_TETHER = 1.0, 6.0
LEAST_DEVIATION = 0.02
SLACK = 0.8
"""The share of the tether that goes where the ranking is linear: it then shows a way to follow beyond the clone."""
_UNSEEN = "RL finds states outside the ranked episodes, where a learned reward may be high by chance."
_PREMISE = "Where the noise ranking misleads, RL on the learned reward alone ends far below the clone."


class CautionSettings(Section):
    """On vectors. `auto` is 0 where more than noise tells the task: scores, a judge, rounds, or ending as a success."""

    section = "caution"

    doubt: Annotated[Literal["auto"] | NonNegativeFloat, Paper(_UNSEEN, 0.0)] = 0.0
    """The weight of an ensemble-disagreement penalty on states. `auto` is 1 if noise is the only signal, else 0."""
    tether: Annotated[Literal["auto"] | NonNegativeFloat, Paper(_PREMISE, 0.0)] = 0.0
    """The weight of a behaviour-cloning penalty in RL's loss. Where `auto` is on, it is 6, or 1.2 by `linearity`."""

    def weights(self, corrected: bool, linearity: float = 0.0) -> tuple[float, float]:
        doubt = AUTO_DOUBT * (not corrected) if self.doubt == "auto" else self.doubt
        tether = AUTO_TETHER * (1 - SLACK * linearity) * (not corrected) if self.tether == "auto" else self.tether
        return doubt, tether


def add_caution(
    reward: TrainingReward, weights: tuple[float, float], clone: Policy, ranked: Episodes, rng: np.random.Generator
) -> CloningPenalty | None:
    """Gives `reward` its penalty, and returns the loss's.

    Both weights are in log odds of the ranking, so the less it says, the more they weigh against the reward.
    """
    (doubt, tether), ensemble = weights, Disagreement(reward.spaces.observation_shape[0])
    ensemble.fit(ranked, rng)
    scale = max(float(ensemble.deviation.mean()), LEAST_DEVIATION)
    reward.disagreement = ensemble.to(reward.model.device) if doubt else None
    usual = float(reward.label(ranked).disagreement.mean())
    reward.shaping = reward.shaping.model_copy(update={"penalty": doubt / scale, "mean_disagreement": usual})
    return CloningPenalty(clone, tether / scale) if tether else None
