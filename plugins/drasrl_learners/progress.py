"""A reward for progress: a potential learns which of two states comes later, and each new high is paid."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from drasrl_bench.api import (
    Episodes,
    LearnerData,
    Normalizer,
    RewardLearner,
    RewardModel,
    Run,
    Settings,
    Spaces,
    bradley_terry,
    mlp,
    ranked_pairs,
)

MEAN_REWARD, MOST_REWARD = 0.03, 2.0


class Potential(RewardModel):
    """Φ reads one state: of stacked frames, the newest."""

    scale: Tensor

    def __init__(self, spaces: Spaces, window: int) -> None:
        super().__init__()
        self.context, self._channels = window + 1, spaces.observation_shape[0] // spaces.frame_stack
        self.register_buffer("scale", torch.ones(()))
        self.normalizer = None if spaces.frames else Normalizer(spaces.observation_shape[0])
        layers: list[nn.Module] = []
        shapes = ((self._channels, 32, 8, 4), (32, 32, 4, 2), (32, 16, 3, 1))
        for shape in shapes if spaces.frames else ():
            layers += [nn.Conv2d(*shape), nn.ReLU()]
        self.trunk = nn.Sequential(*layers, nn.Flatten())
        width = self.trunk(torch.zeros(1, self._channels, *spaces.observation_shape[1:])).shape[1]
        self.head = mlp([width, 64, 1] if spaces.frames else [width, 64, 64, 1])

    def encode(self, observations: Tensor, actions: Tensor) -> Tensor:
        inputs = observations[:, -self._channels :] / 255 if self.normalizer is None else self.normalizer(observations)
        return self.head(self.trunk(inputs))[:, 0]

    def score(self, windows: Tensor) -> Tensor:
        """The rise of Φ above its highest in the window, so that going back and forth earns nothing."""
        return (self.scale * (windows[:, -1] - windows[:, :-1].amax(dim=1))).clamp(0, MOST_REWARD)


class Progress(RewardLearner):
    """Pays for reaching what comes later in good episodes. Progress must stay in sight, as cleared bricks do."""

    name = "progress"
    version = "1"
    needs = ("demos", "ranked")
    check_settings = {"updates": 200, "least_gap": 1, "most_gap": 4, "window": 50}

    class Config(Settings):
        window: int = Field(100, ge=1, le=10_000)
        """A high counts as new if it tops this many steps before it. So a new level of a game is soon forgiven."""
        least_gap: int = Field(50, ge=1)
        """The fewest steps between the two states of a pair."""
        most_gap: int = Field(200, ge=1)
        """The most."""
        updates: int = Field(1000, ge=1)
        """Gradient steps."""
        batch_size: int = Field(64, ge=2)
        """Pairs in a batch: half from the demonstrations, and half from the better of two ranked episodes."""
        learning_rate: float = Field(5e-4, gt=0)
        """Of AdamW."""
        weight_decay: float = Field(0.1, ge=0)
        """Of AdamW."""

    def build(self, spaces: Spaces) -> Potential:
        return Potential(spaces, self.config.window)

    def _pairs(self, episodes: Episodes, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(2, len(chosen)) steps: the later of each pair, and the earlier."""
        lengths, (least, most) = episodes.lengths[chosen], sorted((self.config.least_gap, self.config.most_gap))
        gaps = np.minimum(rng.integers(least, most + 1, len(chosen)), lengths - 1)
        earlier = episodes.starts[chosen] + rng.integers(lengths - gaps)
        return np.stack([earlier + gaps, earlier])

    def fit(self, model: Potential, data: LearnerData, run: Run) -> None:
        config, demos, ranked, half = self.config, data.demos, data.ranked, self.config.batch_size // 2
        if model.normalizer is not None:
            model.normalizer.update(ranked.storage)
        optimizer = torch.optim.AdamW(model.parameters(), config.learning_rate, weight_decay=config.weight_decay)
        for _ in run.track(config.updates):
            sources = (demos, run.rng.integers(len(demos), size=half)), (ranked, ranked_pairs(ranked, half, run.rng)[0])
            potentials = [model.encode_steps(some, self._pairs(some, chosen, run.rng)) for some, chosen in sources]
            loss = bradley_terry(*torch.cat(potentials, dim=1))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)
        # A small scale keeps every rise below the cut while their mean is measured.
        model.scale.fill_(1e-6)
        model.scale *= MEAN_REWARD / max(float(model.eval().label(ranked).mean()), 1e-12)
