"""Two penalties that keep RL to what the noise ranking can vouch for: one in the reward, and one in the loss."""

from typing import Annotated, Literal

import numpy as np
from pydantic import NonNegativeFloat

from drasrl_bench.api import CloningPenalty, Policy
from drasrl_bench.base.settings import Paper, Section
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.results.statistics import pearson
from drasrl_bench.training.disagreement import Disagreement
from drasrl_bench.training.reward import TrainingReward

AUTO_DOUBT, AUTO_TETHER = 1.0, 6.0
LEAST_DEVIATION = 0.02
CLEAR_TRENDS, SLACK = (0.8, 0.9), 0.2
"""As `linear_trend` rises from the one to the other, the tether falls to this share."""
FOLDS, FITTED_STEPS, RIDGE = 5, 20_000, 0.01
_UNSEEN = "RL finds states outside the ranked episodes, where a learned reward may be high by chance."
_PREMISE = "Where the noise ranking misleads, RL on the learned reward alone ends far below the clone."


class CautionSettings(Section):
    """On vectors. `auto` is 0 where more than noise tells the task: scores, a judge, rounds, or ending as a success."""

    section = "caution"

    doubt: Annotated[Literal["auto"] | NonNegativeFloat, Paper(_UNSEEN, 0.0)] = 0.0
    """The weight of an ensemble-disagreement penalty on states. `auto` is 1 if noise is the only signal, else 0."""
    tether: Annotated[Literal["auto"] | NonNegativeFloat, Paper(_PREMISE, 0.0)] = 0.0
    """The weight of a behaviour-cloning penalty in RL's loss. `auto` is 6 if noise is the only signal, else 0."""

    def weights(self, corrected: bool) -> tuple[float, float]:
        doubt = AUTO_DOUBT * (not corrected) if self.doubt == "auto" else self.doubt
        return doubt, AUTO_TETHER * (not corrected) if self.tether == "auto" else self.tether


def linear_trend(ranked: Episodes) -> float:
    """Pearson's r, over held-out episodes, of the noise level and its linear estimate from their states.

    Near 1, less noise means more of something, such as speed, so there is a direction to follow beyond the clone.
    """
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.preprocessing import StandardScaler

    noisy = ranked if ranked.still is None else ranked.select(~ranked.still)
    assert noisy.noise_levels is not None
    steps = np.arange(0, noisy.step_count, 1 + noisy.step_count // FITTED_STEPS)
    seen, episodes, counts = np.unique(noisy.episode_of[steps], return_inverse=True, return_counts=True)
    if len(seen) < 2 * FOLDS:
        return 0.0
    states, levels = StandardScaler().fit_transform(noisy.states(steps).astype(float)), noisy.noise_levels[seen]
    ridge = Ridge(RIDGE * len(steps))
    estimates = cross_val_predict(ridge, states, levels[episodes], cv=PredefinedSplit(episodes % FOLDS))
    return pearson(np.bincount(episodes, estimates) / counts, levels) or 0.0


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
    tether *= float(np.interp(linear_trend(ranked), CLEAR_TRENDS, (1, SLACK)))
    return CloningPenalty(clone, tether / scale) if tether else None
