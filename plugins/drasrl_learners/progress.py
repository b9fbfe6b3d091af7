"""A reward for progress: a potential that is trained on the order of time and, in games, a detector of events."""

from collections.abc import Callable
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from drasrl_bench.api import LearnerData, Normalizer, RewardLearner, RewardModel, Run, Spaces, mlp, observation_encoder
from drasrl_learners.ensemble import standardize, standardized
from drasrl_learners.events import Events, RisesAndEvents, event_loss
from drasrl_learners.potentials import OrderSettings, Rises, order_loss, set_scale, trend


class Potential(RewardModel):
    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        encoder = observation_encoder(spaces, 64, "narrow")
        self.encoder, self.head = standardized(encoder, Normalizer.of(spaces)), mlp([*encoder.widths([64, 64]), 1])

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.head(self.encoder(observations))


class PooledPotential(RewardModel):
    """A sum over a frame's patches. It can count bricks or aliens, and sees little of where they are."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.channels = spaces.observation_shape[0]
        convolutions = nn.Conv2d(self.channels, 16, 4, 2), nn.Conv2d(16, 16, 4, 2), nn.Conv2d(16, 16, 1)
        self.patches = nn.Sequential(*(layer for one in convolutions for layer in (one, nn.ReLU(inplace=True))))
        self.head = nn.Linear(16, 1)

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        pixels = (observations[:, -self.channels :] / 64).contiguous(memory_format=torch.channels_last)
        return self.head(self.patches(pixels).sum(dim=(2, 3)) / 10)


class Progress(RewardLearner):
    """Pays for reaching what comes later in good episodes and, in games, for what happens more often in them."""

    name = "progress"
    version = "2"
    needs = ("demos", "ranked")
    check_settings = {"updates": 200, "least_gap": 1, "most_gap": 4, "rise_window": 50}

    class Config(OrderSettings):
        rise_window: int = Field(100, ge=1, le=10_000)
        """The reward is the potential's rise above its maximum over this many earlier steps."""
        pooled: bool = False
        """On frames, make the potential a sum over patches, which generalises to later states of a game."""
        events: bool = False
        """On stacks of frames, also pay for changes that are more frequent under less noise."""
        updates: int = Field(1000, ge=1)
        """Gradient steps for the potential, and as many for the events."""
        learning_rate: float = Field(5e-4, gt=0)
        """AdamW's learning rate. It falls to 0 over the second half of training."""
        weight_decay: float = Field(0.1, ge=0)
        """AdamW's weight decay."""

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        in_games = {"pooled": True, "events": True, "still_weight": 10.0, "updates": 600, "learning_rate": 3e-3}
        return in_games if spaces.family == "Atari" else {}

    def build(self, spaces: Spaces) -> Rises | RisesAndEvents:
        config = self.config
        rises = Rises(PooledPotential if config.pooled and spaces.frames else Potential, spaces, config.rise_window)
        return RisesAndEvents(rises, Events(spaces)) if config.events and spaces.frame_stack > 1 else rises

    def fit(self, model: Rises | RisesAndEvents, data: LearnerData, run: Run) -> None:
        rises, demos, ranked = model if isinstance(model, Rises) else model.rises, data.demos, data.ranked
        standardize(rises, ranked)
        self._descend(rises, "loss", lambda: order_loss(rises.potential, demos, ranked, self.config, run.rng), run)
        set_scale(rises, ranked)
        if isinstance(model, RisesAndEvents):
            self._descend(model.events, "event_loss", lambda: event_loss(model.events, ranked, run.rng), run)
            run.log(trend=(share := trend(rises.potential, demos, self.config, run.rng)))
            model.share_out(max(share, 0.0), ranked)

    def _descend(self, part: RewardModel, name: str, loss_of: Callable[[], Tensor], run: Run) -> None:
        config = self.config
        optimizer = torch.optim.AdamW(part.parameters(), weight_decay=config.weight_decay, fused=True)
        for update in run.track(config.updates):
            optimizer.param_groups[0]["lr"] = config.learning_rate * min(1, 2 * (1 - update / config.updates))
            loss = loss_of()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(**{name: loss})
