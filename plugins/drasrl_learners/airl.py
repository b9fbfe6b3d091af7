"""AIRL (Fu, Luo and Levine, 2018), and with noise in its rollouts the Noisy-AIRL that SSRR starts from."""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from drasrl_bench.api import Episodes, Recent, Spaces
from drasrl_learners.gail import GAIL, Discriminator


def importance_weight(log_density: np.ndarray, noise: np.ndarray, uniform: float) -> np.ndarray:
    """π / (η u + (1 − η) π): a policy's density over that of its noisy version, for (n,) steps.

    `uniform` is u, the density of a random action: 0.5ᵈ, or one over the number of actions.
    """
    with np.errstate(divide="ignore"):
        noisy = np.logaddexp(np.log(noise * uniform), np.log1p(-noise) + log_density)
    return np.exp(log_density - noisy).astype(np.float32)


class AIRLReward(Discriminator):
    """g, which is the reward, and beside it the potential h."""

    def __init__(self, spaces: Spaces, config: Any) -> None:
        super().__init__(spaces, config, config.actions)
        self.potential = Discriminator(spaces, config, uses_actions=False)


class AIRL(GAIL):
    """A discriminator whose logit is a reward plus a potential's change, less the policy's log probability."""

    name = "airl"
    version = "1"

    class Config(GAIL.Config):
        memory: int = Field(1, ge=1)
        """Rollouts to learn from. The logit takes them to be of the present policy."""
        gamma: float = Field(0.99, gt=0, le=1)
        """The discount of the potential."""
        log_probability_limit: float | None = Field(None, gt=0)
        """Clip the log probability at ± this, so that it cannot dominate the discriminator's logit."""

    def build(self, spaces: Spaces) -> AIRLReward:
        return AIRLReward(spaces, self.config)

    def logits(self, model: AIRLReward, episodes: Episodes, steps: np.ndarray, recent: Recent) -> Tensor:
        """(steps,): g + γ h(s′) − h(s) − log π(a | s). An episode's end has no potential."""
        owner, states, actions = episodes.episode_of[steps], episodes.states(steps), episodes.actions[steps]
        going = ~(episodes.terminated[owner] & (steps + 1 == (episodes.starts + episodes.lengths)[owner]))
        log_probability = recent.policy.log_probability(states, actions)
        if limit := self.config.log_probability_limit:
            log_probability = log_probability.clip(-limit, limit)
        arrays = np.concatenate([states, episodes.states(steps, reached=True)]), actions, going, log_probability
        both, taken, goes_on, log_pi = (torch.as_tensor(array, device=model.device) for array in arrays)
        before, after = model.potential.encode(both, taken)[:, 0].chunk(2)
        reward = model.encode(both.chunk(2)[0 if model.uses_actions else 1], taken)[:, 0]
        return reward + self.config.gamma * goes_on * after - before - log_pi

    def weights(self, recent: Recent, steps: np.ndarray) -> np.ndarray:
        episodes, spaces = recent.episodes, recent.policy.spaces
        if episodes.noise_levels is None:
            return super().weights(recent, steps)
        uniform = 1 / spaces.action_count if spaces.discrete else 0.5**spaces.action_size
        noise = episodes.noise_levels[episodes.episode_of[steps]]
        return importance_weight(recent.log_probabilities[steps], noise, uniform)
