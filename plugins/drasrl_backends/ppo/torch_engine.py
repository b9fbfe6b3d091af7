"""PPO's acting and updates in torch: for images, and for anything on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_backends.ppo.networks import ActorCritic
from drasrl_backends.ppo.settings import PPOSettings
from drasrl_bench.api import CloningPenalty, Run

Cloned = tuple[CloningPenalty, Any] | None
"""The behaviour-cloning penalty, and its target for each step."""


def clipped_loss(log_ratio: Tensor, gains: Tensor, clip: float) -> Tensor:
    """PPO's clipped surrogate, on (batch,) log probability ratios and advantages, which it standardises."""
    gains, ratio = (gains - gains.mean()) / (gains.std(correction=0) + 1e-8), log_ratio.exp()
    return -torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains).mean()


class TorchEngine:
    """A rollout stays on the device. Only actions come back at each step."""

    def __init__(self, policy: ActorCritic, config: PPOSettings, run: Run) -> None:
        self._policy, self._config, self._run = policy, config, run
        self._optimizer = torch.optim.Adam(policy.parameters(), eps=1e-5, fused=True)
        self._rows: list[tuple[Tensor, Tensor, Tensor, Tensor]] = []

    def begin(self, horizon: int) -> None:
        self._rows = []

    def _inputs(self, observations: Tensor) -> Tensor:
        inputs = self._policy.normalize(observations)
        return inputs.permute(0, 2, 3, 1).contiguous() if inputs.ndim == 4 else inputs

    def _heads(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        # Frames are kept with their channels last, so that no minibatch has to be turned.
        return self._policy.heads(inputs.permute(0, 3, 1, 2) if inputs.ndim == 4 else inputs)

    def _density(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log probability and the mean entropy, both up to a constant."""
        log_std = self._policy.log_std
        if log_std is None:
            logs = outputs.log_softmax(dim=1)
            return logs.gather(1, actions[:, None]).squeeze(1), -(logs.exp() * logs).sum(dim=1).mean()
        return -0.5 * ((actions - outputs) / log_std.exp()).square().sum(dim=1) - log_std.sum(), log_std.sum()

    @torch.no_grad()
    def act(self, time: int, observations: Tensor) -> np.ndarray:
        inputs, log_std = self._inputs(observations), self._policy.log_std
        outputs, values = self._heads(inputs)
        if log_std is None:
            actions = (outputs - torch.empty_like(outputs).exponential_().log()).argmax(dim=1)
        else:
            actions = outputs + log_std.exp() * torch.randn_like(outputs)
        self._rows.append((inputs, actions, outputs, values))
        return actions.cpu().numpy()

    def rollout_values(self) -> np.ndarray:
        return torch.stack([row[3] for row in self._rows]).cpu().numpy()

    @torch.no_grad()
    def values(self, observations: np.ndarray) -> np.ndarray:
        return self._heads(self._inputs(self._run.tensor(observations)))[1].cpu().numpy()

    def loss(
        self,
        inputs: Tensor,
        actions: Tensor,
        before: Tensor,
        gains: Tensor,
        targets: Tensor,
        clip: float,
        cloned: Cloned = None,
    ) -> tuple[Tensor, Tensor]:
        """The whole loss of a minibatch, and the critic's part of it."""
        outputs, values = self._heads(inputs)
        log_density, entropy = self._density(outputs, actions)
        errors = (values - targets).square()
        if self._config.clip_value:  # the rollout's values are the targets less the advantages
            errors = torch.maximum(errors, ((values - targets + gains).clamp(-clip, clip) - gains).square())
        value_loss = errors.mean()
        penalties = self._config.value_weight * value_loss - self._config.entropy_weight * entropy
        penalties = penalties + cloned[0].loss(outputs, cloned[1]) if cloned else penalties
        return clipped_loss(log_density - before, gains, clip) + penalties, value_loss

    def update(
        self, gains: np.ndarray, targets: np.ndarray, learning_rate: float, clip: float, cloned: Cloned
    ) -> Tensor:
        config, run = self._config, self._run
        inputs, actions, outputs, _ = (torch.cat(column) for column in zip(*self._rows, strict=True))
        self._rows = []
        with torch.no_grad():
            columns = inputs, actions, self._density(outputs, actions)[0], run.tensor(gains), run.tensor(targets)
        self._optimizer.param_groups[0]["lr"] = learning_rate
        for _ in range(config.epochs):
            order = run.tensor(run.rng.permutation(len(gains)))
            for batch in order.tensor_split(max(1, len(gains) // config.minibatch)):
                states, taken, before, gain, target = (column.index_select(0, batch) for column in columns)
                own = cloned and (cloned[0], run.tensor(cloned[1]).index_select(0, batch))
                loss, value_loss = self.loss(states, taken, before, gain, target, clip, own)
                self._optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(self._policy.parameters(), config.max_gradient, foreach=True)
                self._optimizer.step()
        return value_loss

    def state_dict(self) -> dict[str, Any]:
        return {"torch": self._optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if "torch" in state:  # the other engine's, from another device, leaves Adam to begin anew
            self._optimizer.load_state_dict(state["torch"])
