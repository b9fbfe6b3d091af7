"""A reward for progress: a potential that is trained on the order of time alone."""

import torch
from pydantic import Field
from torch import Tensor

from drasrl_bench.api import LearnerData, Normalizer, RewardLearner, RewardModel, Run, Spaces, mlp, observation_encoder
from drasrl_learners.ensemble import standardize, standardized
from drasrl_learners.potentials import OrderSettings, Rises, order_loss, set_scale


class Potential(RewardModel):
    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        encoder = observation_encoder(spaces, 64, "narrow")
        self.encoder, self.head = standardized(encoder, Normalizer.of(spaces)), mlp([*encoder.widths([64, 64]), 1])

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.head(self.encoder(observations))


class Progress(RewardLearner):
    """Pays for reaching what comes later in good episodes. Progress must stay in sight, as cleared bricks do."""

    name = "progress"
    version = "1"
    needs = ("demos", "ranked")
    check_settings = {"updates": 200, "least_gap": 1, "most_gap": 4, "rise_window": 50}

    class Config(OrderSettings):
        rise_window: int = Field(100, ge=1, le=10_000)
        """The reward is the potential's rise above its maximum over this many earlier steps."""
        updates: int = Field(1000, ge=1)
        """Gradient steps."""
        learning_rate: float = Field(5e-4, gt=0)
        """AdamW's learning rate."""
        weight_decay: float = Field(0.1, ge=0)
        """AdamW's weight decay."""

    def build(self, spaces: Spaces) -> Rises:
        return Rises(Potential, spaces, self.config.rise_window)

    def fit(self, model: Rises, data: LearnerData, run: Run) -> None:
        config = self.config
        standardize(model, data.ranked)
        optimizer = torch.optim.AdamW(
            model.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        for _ in run.track(config.updates):
            loss = order_loss(model.potential, data.demos, data.ranked, config, run.rng)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)
        set_scale(model, data.ranked)
