"""Whether less noise plainly means more of something, such as speed."""

import numpy as np

from drasrl_bench.episodes.types import Episodes

CORRELATIONS = (0.8, 0.9)
FOLDS, FITTED_STEPS, RIDGE = 5, 20_000, 0.01


def linearity(ranked: Episodes) -> float:
    """From 0 to 1, as the noise level's correlation with its linear estimate from the states passes `CORRELATIONS`.

    It is over held-out episodes, since a state may give away its episode, by a goal's position for one.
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
    folds = PredefinedSplit(episodes % FOLDS)  # each holds every noise level
    estimates = cross_val_predict(Ridge(RIDGE * len(steps)), states, levels[episodes], cv=folds)
    with np.errstate(invalid="ignore"):
        correlation = np.corrcoef(np.bincount(episodes, estimates) / counts, levels)[0, 1]
    return float(np.interp(np.nan_to_num(correlation), CORRELATIONS, (0, 1)))
