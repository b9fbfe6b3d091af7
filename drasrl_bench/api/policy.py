"""The policy: what a backend trains."""

import math
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api.networks import Normalizer
from drasrl_bench.base import JobError
from drasrl_bench.envs.spaces import Spaces


class Policy(nn.Module):
    """A network from observations to actions, with the normaliser of its observations, so that both are saved."""

    log_std: Tensor | None
    """Of the Gaussian around continuous actions, on their scale of ±1. With None the policy is deterministic."""
    chunk = 1
    """Above 1, it gives so many actions at once, as (batch, chunk, action size). A backend's policy never does."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.spaces = spaces
        self.normalizer = Normalizer.of(spaces, limit=10.0)
        self.register_parameter("log_std", None)

    def forward(self, observations: Tensor) -> Tensor:
        """Observations as the environment gives them, to logits or to mean actions on a scale of ±1."""
        raise NotImplementedError(f"{type(self).__name__} has no forward(observations).")

    def normalize(self, observations: Tensor) -> Tensor:
        """Vectors through the normaliser; images as they are."""
        return observations if self.normalizer is None else self.normalizer(observations)

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers()), torch.empty(0)).device

    @torch.no_grad()
    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """A batch of actions within the environment's bounds: drawn with `rng`, or without it the most likely."""
        outputs = self(torch.as_tensor(observations, device=self.device)).cpu().numpy()
        if self.spaces.discrete:
            return (outputs if rng is None else outputs + rng.gumbel(size=outputs.shape)).argmax(axis=1)
        if rng is not None and self.log_std is not None:
            outputs = outputs + self.log_std.exp().cpu().numpy() * rng.standard_normal(outputs.shape)
        return self.spaces.clip(self.spaces.from_unit(outputs))

    @torch.no_grad()
    def log_probability(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """(batch,): of the environment's actions as `act` draws them. A density is on the actions' scale of ±1."""
        outputs = self(torch.as_tensor(observations, device=self.device))
        taken = torch.as_tensor(self.spaces.to_unit(actions), device=self.device)
        if self.spaces.discrete:
            return outputs.log_softmax(dim=1).gather(1, taken[:, None])[:, 0].cpu().numpy()
        if self.log_std is None:
            raise JobError(f"{type(self).__name__} has no log_std, so it needs a log_probability() of its own.")
        scores = (taken - outputs) / self.log_std.exp()
        return (-0.5 * scores.square() - self.log_std - 0.5 * math.log(2 * math.pi)).sum(dim=1).cpu().numpy()
