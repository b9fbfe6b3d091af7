"""A reward for progress: a model's output is a potential that learns which step comes later, and new highs earn.

A reward that is summed over frames learns how a good game looks, and rewards standing there. A game rewards change.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from drasrl_bench.api import Episodes, Paper, RewardModel, Settings, Spaces, bradley_terry, ranked_pairs

MEAN_REWARD, MOST_REWARD = 0.03, 2.0
TREND_PAIRS = 1000
_CHANGE = "A sum over frames rewards staying in good-looking states, while a game's score rewards change."
_TIME = "Noise ranks whole games, and says little of which moments in them earned the score."

ModelT = TypeVar("ModelT", bound=RewardModel)


class OrderSettings(Settings):
    least_gap: int = Field(50, ge=1)
    """The smallest gap, in steps, within a pair of the temporal-order loss."""
    most_gap: int = Field(200, ge=1)
    """The largest such gap."""
    order_pairs: int = Field(64, ge=2)
    """Such pairs in an update: half from the demonstrations, and half from the better of two ranked episodes."""
    still_weight: float = Field(0.0, ge=0)
    """Within the temporal-order loss, a term that keeps the potential flat through idle and held episodes."""
    level_weight: float = Field(0.0, ge=0)
    """Within that loss, a term that ranks the less noisy of two episodes higher at the same step."""


class PotentialSettings(OrderSettings):
    """For a learner that has a loss of its own."""

    rise_window: Annotated[int, Paper(_CHANGE, 0, 0)] = Field(0, ge=0, le=10_000)
    """Above 0, the model is a potential, and the reward is its rise above the maximum of this many earlier steps."""
    order_weight: Annotated[float, Paper(_TIME, 0.0, 0.0)] = Field(0.0, ge=0)
    """The weight of the temporal-order loss, which ranks an episode's later steps above its earlier ones."""


class Rises(RewardModel):
    """Pays the rise of a potential above its highest in a window, so that going back and forth earns nothing.

    A potential with a context of K steps is looked up at every K-th step of that window, and at its last.
    """

    scale: Tensor

    def __init__(self, build: Callable[[Spaces], RewardModel], spaces: Spaces, window: int) -> None:
        super().__init__()
        self.potential = build(spaces.newest_frame)
        self.uses_actions, own = self.potential.uses_actions, self.potential.context
        self.context = -(-window // own) * own + 1
        self.register_buffer("scale", torch.ones(()))

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.potential.encode(observations, actions)

    def score(self, windows: Tensor) -> Tensor:
        own = self.potential.context
        earlier = self.potential.score(windows[:, :-1].reshape(-1, own, *windows.shape[2:]))
        rise = self.potential.score(windows[:, -own:]) - earlier.reshape(windows.shape[0], -1).amax(dim=1)
        return (self.scale * rise).clamp(0, MOST_REWARD)

    def features(self, windows: Tensor) -> Tensor | None:
        return self.potential.features(windows[:, -self.potential.context :])


def rising(build: Callable[[Spaces], ModelT], spaces: Spaces, window: int) -> ModelT | Rises:
    return Rises(build, spaces, window) if window else build(spaces)


def potential_of(model: RewardModel) -> Any:
    """What `build` made for `rising`."""
    return model.potential if isinstance(model, Rises) else model


def set_scale(model: RewardModel, ranked: Episodes) -> None:
    """Make the rises about as large as a game's clipped score."""
    if isinstance(model, Rises):
        # A small scale keeps every rise below the cut while their mean is measured.
        model.scale.fill_(1e-6)
        model.scale *= MEAN_REWARD / max(float(model.eval().label(ranked).mean()), 1e-12)
        model.train()


def _later_and_earlier(
    episodes: Episodes, chosen: np.ndarray, config: OrderSettings, rng: np.random.Generator
) -> np.ndarray:
    """(2, len(chosen)) steps."""
    lengths, (least, most) = episodes.lengths[chosen], sorted((config.least_gap, config.most_gap))
    gaps = np.minimum(rng.integers(least, most + 1, len(chosen)), lengths - 1)
    earlier = episodes.starts[chosen] + rng.integers(lengths - gaps)
    return np.stack([earlier + gaps, earlier])


@torch.no_grad()
def trend(potential: RewardModel, episodes: Episodes, config: OrderSettings, rng: np.random.Generator) -> float:
    """The probability that the potential gives to the true order of two steps, less that of the reverse.

    It is near 1 where progress is plain to see, and near 0 where there is none, or only a faint drift.
    """
    steps = _later_and_earlier(episodes, rng.integers(len(episodes), size=TREND_PAIRS), config, rng)
    later, earlier = potential.rewards(episodes, steps)
    return float(((later - earlier) / 2).tanh().mean())


def order_loss(
    potential: RewardModel, demos: Episodes, ranked: Episodes, config: OrderSettings, rng: np.random.Generator
) -> Tensor:
    """Later is higher. Alone, that pays for what advances by itself, so two more terms ask what the agent has done."""
    half = config.order_pairs // 2
    sources = (demos, rng.integers(len(demos), size=half)), (ranked, ranked_pairs(ranked, half, rng)[0])
    values = [potential.rewards(some, _later_and_earlier(some, chosen, config, rng)) for some, chosen in sources]
    loss = bradley_terry(*torch.cat(values, dim=1))
    if config.still_weight and ranked.still is not None and ranked.still.any():
        steps = _later_and_earlier(ranked, rng.choice(np.flatnonzero(ranked.still), half), config, rng)
        loss = loss + config.still_weight * potential.rewards(ranked, steps).diff(dim=0).square().mean()
    if config.level_weight:
        pairs = np.stack(ranked_pairs(ranked, half, rng))
        steps = ranked.starts[pairs] + rng.integers(ranked.lengths[pairs].min(axis=0))
        loss = loss + config.level_weight * bradley_terry(*potential.rewards(ranked, steps))
    return loss
