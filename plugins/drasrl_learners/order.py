"""A reward from demonstrations alone, which needs no environment."""

from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import nn

from drasrl_bench.api import Episodes, Judged, LearnerData, RewardLearner, Run, Settings, Spaces, bradley_terry
from drasrl_learners.ensemble import Member, standardize
from drasrl_learners.judging import EPISODES, estimated_returns

JUDGED_SAMPLES, MOST_COMPARED = 8, 1000


def _exemplary(demos: Episodes, judged: Judged | None) -> Episodes:
    """Those whose ends are worth reaching. A failure's is not."""
    if judged is None:
        return demos
    return judged.episodes.select((judged.ranks >= np.median(judged.ranks)) & (judged.ranks > 0))


def _ends_are_failures(judged: Judged | None) -> bool:
    """The better episodes are the longer ones, as where an episode ends with a fall."""
    if judged is None:
        return False
    better, worse = (
        judged.episodes.lengths[side] for side in judged.pairs(np.arange(len(judged.ranks))[:MOST_COMPARED])
    )
    return bool(len(better) and (better > worse).mean() > 0.75)


class Order(RewardLearner):
    """Pays for states that look near the end of a good demonstration, and for what the better-scored ones do."""

    name = "order"
    version = "1"
    needs = ("demos", "judged")
    check_settings = {"updates": 100, "batch_size": 32}

    class Config(Settings):
        hidden: tuple[PositiveInt, ...] = (128, 128)
        """Widths of the hidden layers, on vectors."""
        updates: int = Field(2000, ge=1)
        """Gradient steps."""
        batch_size: int = Field(256, ge=1)
        """Steps in a batch of the loss on time."""
        learning_rate: float = Field(1e-3, gt=0)
        """AdamW's learning rate."""
        time_weight: float = Field(10.0, ge=0)
        """The weight of the loss on time, against 1 for that on scores."""

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        return {"batch_size": 64, "updates": 1000} if spaces.image_shapes else {}

    def build(self, spaces: Spaces) -> Member:
        return Member(spaces, self.config.hidden, uses_actions=False, standardize=True)

    def fit(self, model: Member, data: LearnerData, run: Run) -> None:
        config, judged, good = self.config, data.judged, _exemplary(data.demos, data.judged)
        standardize(model, data.demos)
        left = (good.starts + good.lengths)[good.episode_of] - 1 - np.arange(good.step_count)
        # The root spends the model's precision near the end. Below zero, a reward makes it pay to finish.
        targets = -np.sqrt(left / good.lengths.mean(), dtype=np.float32)
        optimizer = torch.optim.AdamW(model.parameters(), config.learning_rate, weight_decay=0.1, fused=True)
        time_weight = 0 if _ends_are_failures(judged) else config.time_weight
        for _ in run.track(config.updates):
            steps = run.rng.integers(good.step_count, size=config.batch_size)
            loss = time_weight * nn.functional.mse_loss(model.rewards(good, steps), run.tensor(targets[steps]))
            if judged:
                better, worse = judged.pairs(chosen := run.rng.permutation(len(judged.episodes))[:EPISODES])
                if len(better):
                    returns = estimated_returns(model, judged.episodes, chosen, JUDGED_SAMPLES, run.rng)
                    loss = loss + bradley_terry(returns[run.tensor(better)], returns[run.tensor(worse)])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)
