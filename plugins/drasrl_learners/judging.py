"""Learning from the order of whole episodes, on top of the noise ranking, which yields where the two disagree."""

import copy

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from drasrl_bench.api import Episodes, Judged, RewardModel, Run, Settings, bradley_terry, ranked_pairs, sample_snippets

EPISODES, NOISE_PAIRS, SNIPPET, LATER_STEPS = 16, 24, 10, 256
LEARNING_RATE = 1e-3
CHANCE, SURE = 0.65, 0.9
"""The noise ranking has no weight if its reward orders so few of the judged pairs rightly, and all at so many."""
ON_IMAGES = {"judged_updates": 50, "judged_samples": 4}


class JudgingSettings(Settings):
    judged_updates: int = Field(200, ge=1)
    """Gradient steps on the demonstrations' scores, and after each round of a judge's answers."""
    judged_samples: int = Field(32, ge=1)
    """A judged episode's return is estimated from this many evenly spread steps."""
    judged_decay: float = Field(0.1, ge=0)
    """AdamW's weight decay in those steps."""
    keep_ranking: bool = True
    """Go on training on the noise ranking beside the scores, as far as it agrees with them."""
    later_weight: float = Field(0.0, ge=0)
    """With yes-or-no answers, the weight of a loss by which later is better in a success, and a failure is worst."""


def estimated_returns(
    model: RewardModel, episodes: Episodes, chosen: np.ndarray, samples: int, rng: np.random.Generator
) -> Tensor:
    """(chosen,), scaled so that an episode of the mean length counts as `samples` steps."""
    lengths = episodes.lengths[chosen]
    parts = (np.arange(samples) + rng.random((len(chosen), samples))) / samples
    rewards = model.rewards(episodes, episodes.starts[chosen, None] + (parts * lengths[:, None]).astype(int))
    return rewards.sum(dim=1) * torch.as_tensor(lengths / episodes.lengths.mean(), device=model.device).float()


def later_loss(model: RewardModel, judged: Judged, rng: np.random.Generator) -> Tensor:
    """A failure's steps are worth 0, and a success's rise to 1. Only differences count, so the zero stays free.

    Bradley-Terry alone stops at the first feature that tells the successes from the failures, wherever that lies.
    """
    episodes, succeeded = judged.episodes, judged.succeeded
    answered = np.isin(judged.scales, judged.scales[succeeded])
    chosen, moments = rng.choice(np.flatnonzero(answered), LATER_STEPS), rng.random(LATER_STEPS)
    rewards = model.rewards(episodes, episodes.starts[chosen] + (moments * episodes.lengths[chosen]).astype(int))
    return (rewards - torch.as_tensor(succeeded[chosen] * np.sqrt(moments), device=model.device).float()).var()


@torch.no_grad()
def noise_weight(first: RewardModel, judged: Judged, rng: np.random.Generator) -> float:
    """By how many judged pairs the reward that we started from orders rightly, with whichever zero suits it best."""
    episodes, chosen = judged.episodes, rng.permutation(len(judged.episodes))[:200]
    better, worse = judged.pairs(chosen)
    if not len(better):
        return 1.0
    batches = np.array_split(chosen, -(-len(chosen) // 8))
    totals = np.concatenate([estimated_returns(first, episodes, some, 64, rng).cpu().numpy() for some in batches])
    shares = episodes.lengths[chosen] / episodes.lengths.mean()
    means = totals / shares
    zeros = means.mean() + means.std() * np.linspace(-4, 4, 9)
    right = max(((returns := (means - zero) * shares)[better] > returns[worse]).mean() for zero in zeros)
    return float(np.clip((right - CHANCE) / (SURE - CHANCE), 0, 1) ** 2)


def follow(
    model: RewardModel, judged: Judged | None, ranked: Episodes | None, config: JudgingSettings, run: Run
) -> None:
    """Bradley-Terry on every pair of a batch of whole episodes. Their lengths count, which fixes the reward's zero."""
    if judged is None:
        return
    first = run.keep("first", lambda: copy.deepcopy(model).eval())
    optimizer = run.keep(
        "optimizer", lambda: torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=config.judged_decay)
    )
    weight, rng = noise_weight(first, judged, run.rng) if ranked and config.keep_ranking else 0.0, run.rng
    run.log(noise_weight=weight)
    yes_or_no = judged.succeeded.any()
    for _ in run.track(config.judged_updates):
        chosen = rng.permutation(len(judged.episodes))[:EPISODES]
        better, worse = map(run.tensor, judged.pairs(chosen))
        if not len(better):
            continue
        returns = estimated_returns(model, judged.episodes, chosen, config.judged_samples, rng)
        loss = bradley_terry(returns.index_select(0, better), returns.index_select(0, worse))
        run.log(judged_loss=loss)
        if yes_or_no and config.later_weight:
            loss = loss + config.later_weight * later_loss(model, judged, rng)
        if ranked and weight:
            assert ranked.noise_levels is not None
            pairs = ranked_pairs(ranked, NOISE_PAIRS, rng, min(0.3, np.ptp(ranked.noise_levels)))
            lengths = np.minimum(SNIPPET, np.minimum(*(ranked.lengths[side] for side in pairs)))
            snippets = sample_snippets(ranked, np.concatenate(pairs), np.tile(lengths, 2), rng)
            loss = loss + weight * bradley_terry(*model.returns(ranked, snippets).chunk(2))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
