"""`quality`: how well the learned reward follows the true one, on the ranked and the unseen episodes."""

from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from drasrl_bench.episodes.types import Episodes
from drasrl_bench.interface.reward_model import RewardModel
from drasrl_bench.interface.sampling import sample_windows
from drasrl_bench.reporting.statistics import pearson, spearman
from drasrl_bench.stages.reward import finite_rewards, shaping_of
from drasrl_bench.stages.task import Summary, Task

VERSION = 1


@torch.no_grad()
def _embedding(model: RewardModel, ranked: Episodes, noisy: int, count: int, rng: np.random.Generator) -> Any:
    """Figure 3: `count` windows of each noise level, placed in a plane by t-SNE. None for a model without features."""
    from sklearn.manifold import TSNE

    assert ranked.noise_levels is not None
    levels, features = np.unique(ranked.noise_levels[:noisy]), []
    for level in levels:
        chosen = rng.choice(np.flatnonzero(ranked.noise_levels[:noisy] == level), count)
        for windows in np.array_split(sample_windows(ranked, chosen, model.context, rng), -(-count // 20)):
            if (part := model.features(model.encode_steps(ranked, windows))) is None:
                return None
            features.append(part.cpu().numpy())
    with threadpool_limits(1):
        tsne = TSNE(perplexity=min(30, count * len(levels) - 1), max_iter=500, random_state=int(rng.integers(2**31)))
        points = tsne.fit_transform(np.concatenate(features))
    grid = np.rint(999 * (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)).astype(int)
    return {"levels": levels.tolist(), "x": grid[:, 0].tolist(), "y": grid[:, 1].tolist()}


def make(task: Task) -> Summary:
    run, ranked, noisy = task.run(), task.recording("ranked"), task.summary("ranked")["noisy_episodes"]
    model, _ = task.model("reward", "reward", run)
    count = task.settings("quality").embedding
    summary = {
        "probe": task.summary("reward")["probe"],
        "embedding": _embedding(model, ranked.episodes, noisy, count, run.rng) if count else None,
    }
    if ranked.rewards is None:
        return summary

    # Do-nothing and held episodes are left out: they are not among the paper's ranked episodes.
    learned = [np.load(task.inputs["reward"] / "ranked-rewards.npy")]
    true, lengths = [ranked.rewards[: len(learned[0])]], [ranked.episodes.lengths[:noisy]]
    del ranked
    parts = task.summary("unseen")["parts"] if "unseen" in task.inputs else []
    for index in run.track(len(parts), "checkpoints"):
        part = task.recording("unseen", parts[index])
        assert part.rewards is not None
        learned.append(finite_rewards(model, part.episodes))
        true.append(part.rewards)
        lengths.append(part.episodes.lengths)
    learned_steps, true_steps, length = map(np.concatenate, (learned, true, lengths))

    # The control cost is left out of this, because it is a part of the true reward that was given, not learned.
    settings = task.node.settings["shaping"] | {"control_cost": 0.0}
    shaped_steps = shaping_of(settings, task.summary("ranked"), task.summary("reward")).fixed(
        learned_steps, np.empty(0)
    )
    starts = np.cumsum(length) - length
    predicted, shaped, actual = (np.add.reduceat(steps, starts) for steps in (learned_steps, shaped_steps, true_steps))
    return summary | {
        "pearson": pearson(predicted, actual),
        "spearman": spearman(predicted, actual),
        "pearson_unseen": pearson(predicted[noisy:], actual[noisy:]),
        "pearson_step": pearson(learned_steps, true_steps),
        "pearson_shaped": pearson(shaped, actual),
        "pearson_length": pearson(length, actual),
        "points": {
            name: {
                "true": actual[span].round(2).tolist(),
                "learned": [float(f"{value:.6g}") for value in predicted[span]],
            }
            for name, span in (("ranked", slice(noisy)), ("unseen", slice(noisy, None)))
        },
    }
