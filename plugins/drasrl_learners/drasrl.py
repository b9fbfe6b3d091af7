"""DRASRL: distance-rank aware sequential reward learning. Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from drasrl_bench.api import (
    JobError,
    LearnerData,
    Paper,
    RewardLearner,
    Run,
    Spaces,
    Whitener,
    bradley_terry,
    linearity,
    sample_windows,
)
from drasrl_learners.judging import ON_IMAGES, JudgingSettings, follow
from drasrl_learners.potentials import PotentialSettings, Rises, order_loss, potential_of, rising, set_scale
from drasrl_learners.transformer import TransformerReward

DECAY = 0.01
_UNIT = Paper("Eq. 7 gives no scale for features; MoCo, which the paper follows, has unit length.", False, False)
_LABELS = Paper("Otherwise the distance loss grows with the queues, and drowns the rank loss.", False, False)
_EFFORT = Paper("Actions show the effort spent, which states do not.", False, True)
_UNITS = Paper("Observations in very different units train badly, and correlated ones hide their differences.", False)
_ONE_HEAD = "With one head it is a second linear map after that of the values, so the model can express no more."
_LINEAR = "The paper's decay leaves the reward nearly linear, which suits only some tasks."
_SOONER = "Fewer, larger updates take less time."


def policy_distance(levels: np.ndarray, others: np.ndarray, action_count: int) -> np.ndarray:
    """Eq. 8: the total variation between noisy policies, (n,) and (m,) noise levels to (n, m).

    `action_count` is 0 for continuous actions.
    """
    return np.abs(levels[:, None] - others) * (1 - 1 / action_count if action_count else 1)


def distance_loss(features: Tensor, queued: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Eq. 7, as the mean over new windows: (n, F) and (m, F) features, and (n, m) soft labels."""
    return -(labels * (features @ queued.T / temperature).log_softmax(dim=1)).sum(dim=1).mean()


def rank_pairs(levels: np.ndarray, others: np.ndarray, min_gap: float) -> tuple[np.ndarray, np.ndarray]:
    """The set P of Eq. 9, between (n,) new and (m,) queued windows: better and worse indices into all n + m."""
    gaps = others - levels[:, None]
    new, queued = np.nonzero(np.abs(gaps) >= max(min_gap - 1e-9, 1e-9))
    new_is_better, queued = gaps[new, queued] > 0, queued + len(levels)
    return np.where(new_is_better, new, queued), np.where(new_is_better, queued, new)


@dataclass(frozen=True)
class Batch:
    """The windows of one update: first the `new` ones, all of one noise level, then those of every queue."""

    features: Tensor
    """(windows, context · step features): X of Eq. 7."""
    returns: Tensor
    """(windows,): each one's summed reward."""
    levels: np.ndarray
    """(windows,)"""
    new: int
    action_count: int


class DRASRL(RewardLearner):
    """A transformer over windows of steps, trained with a distance loss and a rank loss."""

    name = "drasrl"
    version = "1"
    needs = ("demos", "ranked", "judged")
    check_settings = {"iterations": 30, "batch_size": 8, "queue": 2, "learning_rate": 1e-3}
    Model: ClassVar[type[TransformerReward]] = TransformerReward
    """A variant may name a subclass."""

    class Config(PotentialSettings, JudgingSettings):
        context: int = Field(5, ge=1, le=1000)
        """K: the steps in a window."""
        actions: Annotated[bool | Literal["continuous"], _EFFORT] = False
        """Show the model actions as well as states. `continuous` does so only where they are continuous."""
        contrastive: bool = True
        """Train with the distance loss. False is the paper's "w/o CL"."""
        rank_weight: float = Field(0.1, ge=0)
        """The weight of the rank loss, which the paper calls lambda."""
        temperature: float = Field(1.0, gt=0)
        """The temperature of the distance loss, which the paper calls rho."""
        min_gap: float = Field(0.3, ge=0, le=1)
        """The least difference in noise level within a ranked pair."""
        iterations: Annotated[int, Paper(_SOONER, 150)] = Field(150, ge=1)
        """Passes over the noise levels, with one update for each level."""
        batch_size: int = Field(64, ge=1)
        """New windows in an update."""
        queue: int = Field(8, ge=1)
        """Windows queued for each noise level."""
        width: int = Field(64, ge=1)
        """The size of a token."""
        learning_rate: Annotated[float, Paper(_SOONER, 1e-4)] = Field(1e-4, gt=0)
        """Adam's learning rate."""
        weight_decay: Annotated[Literal["auto"] | NonNegativeFloat, Paper(_LINEAR, DECAY)] = DECAY
        """Adam's weight decay. `auto` is 0.01 times the ranking's `linearity`."""
        output_projection: Annotated[bool, Paper(_ONE_HEAD, True, True)] = False
        """Give the attention its output projection."""
        unit_features: Annotated[bool, _UNIT] = True
        """Scale a window's features to length 1 in the distance loss."""
        normalize_labels: Annotated[bool, _LABELS] = True
        """Divide the distance loss's soft labels by their sum."""
        standardize: Annotated[bool | Literal["whiten"], _UNITS] = False
        """Scale vectors by the ranked episodes' mean and standard deviation. `whiten` also removes correlations."""

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        if spaces.family == "Atari":
            return ON_IMAGES | {"context": 20, "actions": True, "min_gap": 0.0, "batch_size": 16, "weight_decay": 0.0}
        cheaper = {"batch_size": 16, "queue": 2, "iterations": 60, "learning_rate": 1e-3, "weight_decay": 0.0}
        return ON_IMAGES | cheaper if spaces.image_shapes else {}

    def build(self, spaces: Spaces) -> TransformerReward | Rises:
        config = self.config
        actions = not spaces.discrete if config.actions == "continuous" else config.actions

        def transformer(seen: Spaces) -> TransformerReward:
            model = self.Model(seen, config.context, actions, config.width)
            if config.standardize == "whiten":
                model.normalizer = Whitener.of(seen, limit=10.0)
            if config.output_projection:
                model.output = nn.Linear(config.width, config.width, bias=False)
            return model

        return rising(transformer, spaces, config.rise_window)

    def loss(self, batch: Batch) -> Tensor:
        """Eq. 10. Override this for a variant with another loss."""
        config, new, device = self.config, batch.new, batch.returns.device
        levels, queued_levels = batch.levels[:new], batch.levels[new:]
        better, worse = (torch.as_tensor(i, device=device) for i in rank_pairs(levels, queued_levels, config.min_gap))
        loss = 0 * batch.returns.sum()  # a level in the middle may have no partner far enough away
        if len(better):
            loss = config.rank_weight * bradley_terry(*(batch.returns.index_select(0, i) for i in (better, worse)))
        if config.contrastive:
            labels = np.maximum(1 - policy_distance(levels, queued_levels, batch.action_count), 0).astype(np.float32)
            if config.normalize_labels:
                labels /= labels.sum(axis=1, keepdims=True)
            features = nn.functional.normalize(batch.features) if config.unit_features else batch.features
            targets = torch.as_tensor(labels, device=device)
            loss = loss + distance_loss(features[:new], features[new:], targets, config.temperature)
        return loss

    def fit(self, model: TransformerReward | Rises, data: LearnerData, run: Run) -> None:
        self._train(potential_of(model), data, run)
        set_scale(model, data.ranked)
        if "judged" in self.needs:
            follow(model, data.judged, data.ranked, self.config, run)

    def _train(self, model: TransformerReward, data: LearnerData, run: Run) -> None:
        """Algorithm 1. Queues hold steps, not features, so that every update sees the current model's."""
        config, ranked = self.config, data.ranked
        assert ranked.noise_levels is not None
        levels = np.unique(ranked.noise_levels)
        if np.ptp(levels) < max(config.min_gap - 1e-9, 1e-9):
            raise JobError(f"No two noise levels differ by reward.min_gap, {config.min_gap:g}.")
        if config.standardize and model.normalizer is not None:
            model.normalizer.update(ranked.storage)

        def draw(level: float, count: int) -> np.ndarray:
            chosen = run.rng.choice(np.flatnonzero(ranked.noise_levels == level), count)
            return sample_windows(ranked, chosen, config.context, run.rng)

        queues = np.stack([draw(level, config.queue) for level in levels])
        if (decay := config.weight_decay) == "auto":
            run.log(linearity=(linear := linearity(ranked)))
            decay = DECAY * linear
        optimizer = torch.optim.Adam(model.parameters(), config.learning_rate, weight_decay=decay, fused=True)
        for update in run.track(config.iterations * len(levels)):
            index = update % len(levels)
            new = draw(levels[index], config.batch_size)
            features = model.step_features(model.encode_steps(ranked, np.concatenate([new, *queues])))
            window_levels = np.concatenate([np.full(len(new), levels[index]), levels.repeat(config.queue)])
            returns = model.omega(features).sum(dim=(1, 2))
            loss = self.loss(Batch(features.flatten(1), returns, window_levels, len(new), model.spaces.action_count))
            if config.order_weight:
                loss = loss + config.order_weight * order_loss(model, data.demos, ranked, config, run.rng)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)
            queues[index] = np.concatenate([queues[index], new])[-config.queue :]

    def update(self, model: TransformerReward | Rises, data: LearnerData, run: Run) -> None:
        follow(model, data.judged, data.ranked, self.config, run)
