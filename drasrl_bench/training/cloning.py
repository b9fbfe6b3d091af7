"""Behaviour cloning."""

import copy
import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from drasrl_bench.api import Policy, Run, mlp, observation_encoder
from drasrl_bench.api.networks import Convolutions, encoded
from drasrl_bench.api.resident import states_on
from drasrl_bench.base.settings import Paper, Section
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes

VALIDATE_EVERY = 500
PATIENCE = 6
_QUICKER = "A quicker clone, with standardised observations and AdamW, stands in for D-REX's."
_BETTER = "A clone of the better demonstrations is a better start."


class CloneSettings(Section):
    section = "bc"

    hidden: Annotated[tuple[PositiveInt, ...], Paper(_QUICKER, (256, 256, 256, 256))] = (256, 256, 256)
    """Widths of the hidden layers, unless an observation is one image."""
    encoder: Annotated[Convolutions, Paper("A smaller network, for a CPU.", atari="nature")] = "nature"
    """The convolutions, on images of 64 pixels a side or more."""
    standardize: Annotated[bool, Paper(_QUICKER, False)] = True
    """Scale vectors by the demonstrations' mean and standard deviation."""
    updates: Annotated[int, Paper(_QUICKER, 50_000, 75_000)] = Field(2000, ge=1)
    """Gradient steps, at most."""
    batch_size: int = Field(128, ge=1)
    """Steps in a batch."""
    learning_rate: Annotated[float, Paper(_QUICKER, 1e-4, 1e-4)] = Field(1e-3, gt=0)
    """AdamW's learning rate."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's weight decay."""
    validation: float = Field(0.0, ge=0, lt=1)
    """The share of steps held out. With any, training stops once their loss no longer falls, and keeps its best."""
    worse_weight: Annotated[float, Paper(_BETTER, 1.0, 1.0)] = Field(1.0, ge=0, le=1)
    """Where demonstrations have scores, the weight of the worse half, or of the failures. 0 leaves them out."""


class Clone(Policy):
    """Deterministic, and blind to the score."""

    def __init__(self, spaces: Spaces, settings: CloneSettings) -> None:
        super().__init__(spaces)
        encoder = observation_encoder(spaces, 512, settings.encoder)
        self.net = encoded(encoder, mlp([*encoder.widths(settings.hidden), spaces.action_size]))

    def forward(self, observations: Tensor) -> Tensor:
        return self.net(self.normalize(observations))

    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        return super().act(self.spaces.mask(observations))


def worse_half(scores: np.ndarray) -> np.ndarray:
    """(episodes,): below the median, or at the minimum unless all are. An episode without a score is not."""
    lowest, median, highest = np.nanquantile(scores, [0, 0.5, 1])
    return (scores < median) | ((scores == lowest) & (lowest < highest))


def imitate(
    policy: Policy,
    episodes: Episodes,
    settings: CloneSettings,
    run: Run,
    teacher: Callable[[np.ndarray], np.ndarray] | None = None,
    scores: np.ndarray | None = None,
) -> None:
    """Fit `policy` to the episodes' actions, or to those that `teacher` takes in their states."""
    spaces, steps = policy.spaces, run.rng.permutation(episodes.step_count)
    if policy.normalizer is not None and settings.standardize:
        policy.normalizer.update(episodes.states(steps))
    held_out, training = np.split(steps, [min(int(settings.validation * len(steps)), 2048)])
    if scores is not None and np.isfinite(scores).any() and settings.worse_weight < 1:
        weights = np.where(worse_half(scores), settings.worse_weight, 1)[episodes.episode_of[training]]
        training = run.rng.choice(training, settings.updates * settings.batch_size, p=weights / weights.sum())

    actions = episodes.actions
    if teacher:
        batches = np.array_split(np.arange(episodes.step_count), math.ceil(episodes.step_count / 256))
        actions = np.concatenate([teacher(episodes.states(batch)) for batch in batches])

    def loss_on(batch: np.ndarray) -> Tensor:
        criterion = nn.functional.cross_entropy if spaces.discrete else nn.functional.mse_loss
        return criterion(policy(states_on(run.device, episodes, batch)), run.tensor(spaces.to_unit(actions[batch])))

    run.place(policy).train()
    optimizer = torch.optim.AdamW(
        policy.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    best_loss, best_update, best_weights = math.inf, 0, None
    for update in run.track(settings.updates):
        loss = loss_on(run.rng.choice(training, settings.batch_size))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        run.log(loss=loss)
        if len(held_out) and ((update + 1) % VALIDATE_EVERY == 0 or update + 1 == settings.updates):
            with torch.no_grad():
                losses = [loss_on(batch) for batch in np.array_split(held_out, math.ceil(len(held_out) / 256))]
            run.log(held_out_loss=(held_out_loss := float(torch.stack(losses).mean())))
            if held_out_loss < best_loss:
                best_loss, best_update, best_weights = held_out_loss, update, copy.deepcopy(policy.state_dict())
            elif update - best_update >= PATIENCE * VALIDATE_EVERY:
                break
    if best_weights:
        policy.load_state_dict(best_weights)
    policy.eval()
