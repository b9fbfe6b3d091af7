"""GAIL (Ho and Ermon, 2016): the reward is how well a step passes for one of the demonstrations."""

from collections import deque
from dataclasses import astuple
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from drasrl_bench.api import Episodes, LearnerData, Recent, RewardLearner, Run, Settings, Spaces
from drasrl_learners.ensemble import Member, standardize


class Discriminator(Member):
    """`encode` gives the logit of D."""

    def __init__(self, spaces: Spaces, config: Any, uses_actions: bool) -> None:
        super().__init__(spaces, config.hidden, uses_actions, config.standardize, limit=10.0)
        for layer in self.net if config.spectral_norm else ():
            if isinstance(layer, nn.Linear):
                nn.utils.parametrizations.spectral_norm(layer)


class GAILReward(Discriminator):
    def score(self, windows: Tensor) -> Tensor:
        """−log(1 − D)"""
        return nn.functional.softplus(super().score(windows))


class Memory(deque[Episodes]):
    def state_dict(self) -> list[tuple]:
        return [astuple(episodes) for episodes in self]

    def load_state_dict(self, state: list[tuple]) -> None:
        self.extend(Episodes(*parts) for parts in state)


class GAIL(RewardLearner):
    """A discriminator between the demonstrations and the policy's latest steps, trained while the policy is."""

    name = "gail"
    version = "1"
    needs = ("demos", "recent")
    check_settings = {"batch_size": 32, "updates": 4}

    class Config(Settings):
        hidden: tuple[PositiveInt, ...] = (64, 64)
        """Widths of the hidden layers, on vectors."""
        actions: bool = True
        """Show the discriminator actions as well as states."""
        standardize: bool = True
        """Scale vector observations by the demonstrations' mean and standard deviation."""
        spectral_norm: bool = True
        """Spectral normalisation, which keeps the discriminator from saturating."""
        updates: int = Field(10, ge=1)
        """Gradient steps after each rollout."""
        memory: int = Field(16, ge=1)
        """Rollouts to learn from. Episodes tend to run in step, so the latest alone may lack how they begin."""
        batch_size: int = Field(256, ge=1)
        """Steps of the demonstrations in a batch, and as many of the policy."""
        learning_rate: float = Field(1e-3, gt=0)
        """Adam's learning rate."""

    def build(self, spaces: Spaces) -> Discriminator:
        return GAILReward(spaces, self.config, self.config.actions)

    def fit(self, model: Discriminator, data: LearnerData, run: Run) -> None:
        standardize(model, data.demos)

    def logits(self, model: Any, episodes: Episodes, steps: np.ndarray, recent: Recent) -> Tensor:
        """(steps,): log D − log(1 − D), where D is the chance that a step is from the demonstrations."""
        return model.encode_steps(episodes, steps)[:, 0]

    def weights(self, recent: Recent, steps: np.ndarray) -> np.ndarray:
        """(steps,): how much each of the policy's steps counts."""
        return np.ones(len(steps), dtype=np.float32)

    def update(self, model: Discriminator, data: LearnerData, run: Run) -> None:
        config, memory = self.config, run.keep("memory", lambda: Memory(maxlen=self.config.memory))
        memory.append(data.recent.episodes)
        optimizer = run.keep("adam", lambda: torch.optim.Adam(model.parameters(), config.learning_rate, fused=True))
        for _ in run.track(config.updates):
            recent = Recent(memory[run.rng.integers(len(memory))], data.recent.policy)
            sides = data.demos, recent.episodes
            shown, played = (run.rng.integers(side.step_count, size=config.batch_size) for side in sides)
            real, fake = self.logits(model, sides[0], shown, recent), self.logits(model, sides[1], played, recent)
            weights = run.tensor(self.weights(recent, played))
            loss = nn.functional.softplus(-real).mean() + (weights * nn.functional.softplus(fake)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        run.log(discriminator_loss=loss)
