"""Whether less noise plainly means more of something, such as speed."""

import numpy as np

from drasrl_bench.base import JobError
from drasrl_bench.episodes.types import Episodes

CORRELATIONS = (0.8, 0.9)
FOLDS, FITTED_STEPS, MOST_VALUES, RIDGE = 5, 20_000, 512, 0.01


def linearity(ranked: Episodes) -> float:
    """From 0 to 1, as the noise level's correlation with its linear estimate from the states passes `CORRELATIONS`.

    It is over held-out episodes, since a state may give away its episode, by a goal's position for one.
    """
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.preprocessing import StandardScaler

    if ranked.noise_levels is None:
        raise JobError("Linearity is of ranked episodes only; these have no noise levels.")
    steps = np.arange(ranked.step_count) if ranked.still is None else np.flatnonzero(~ranked.still[ranked.episode_of])
    steps = steps[:: 1 + len(steps) // FITTED_STEPS]
    seen, episodes, counts = np.unique(ranked.episode_of[steps], return_inverse=True, return_counts=True)
    if len(seen) < 2 * FOLDS or ranked.storage.ndim > 2 or ranked.storage.shape[1] > MOST_VALUES:
        return 0.0
    states, levels = StandardScaler().fit_transform(ranked.states(steps).astype(float)), ranked.noise_levels[seen]
    folds = PredefinedSplit(episodes % FOLDS)  # each holds every noise level
    estimates = cross_val_predict(Ridge(RIDGE * len(steps)), states, levels[episodes], cv=folds)
    with np.errstate(invalid="ignore"):
        correlation = np.corrcoef(np.bincount(episodes, estimates) / counts, levels)[0, 1]
    return float(np.interp(np.nan_to_num(correlation), CORRELATIONS, (0, 1)))
