"""PPO's acting and updates in numpy: for vectors on a CPU.

With networks this small, torch spends most of its time on its own overhead. So the gradients are written out here,
and a test holds them to autograd's on `TorchEngine.loss`.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from drasrl_backends.ppo.networks import ActorCritic
from drasrl_backends.ppo.settings import PPOSettings
from drasrl_backends.ppo.torch_engine import Cloned
from drasrl_bench.api import Run

BETAS, EPSILON = (0.9, 0.999), 1e-5

Views = dict[nn.Parameter, tuple[np.ndarray, np.ndarray]]


class TanhNetwork:
    """Forward and backward passes on views of a torch network's weights. Arrays are (features, batch)."""

    def __init__(self, module: nn.Sequential, views: Views) -> None:
        linear: list[Any] = [layer for layer in module if isinstance(layer, nn.Linear)]
        self._layers = [(views[layer.weight][0], views[layer.bias][0][:, None]) for layer in linear]
        self._gradients = [(views[layer.weight][1], views[layer.bias][1]) for layer in linear]
        self._inputs: list[np.ndarray] = []

    def forward(self, activations: np.ndarray) -> np.ndarray:
        self._inputs = []
        for weight, bias in self._layers:
            if self._inputs:
                np.tanh(activations, out=activations)
            self._inputs.append(activations)
            activations = weight @ activations
            activations += bias
        return activations

    def backward(self, gradient: np.ndarray) -> None:
        """From the loss's gradient at the last `forward`'s output, write the gradients of the weights."""
        ones = np.ones(gradient.shape[1], dtype=np.float32)
        for depth in reversed(range(len(self._layers))):
            inputs, weight = self._inputs[depth], self._layers[depth][0]
            np.matmul(gradient, inputs.T, out=self._gradients[depth][0])
            np.matmul(gradient, ones, out=self._gradients[depth][1])
            if depth:
                gradient = np.dot(weight.T, gradient)
                np.multiply(inputs, inputs, out=inputs)
                gradient *= np.subtract(1, inputs, out=inputs)


class NumpyEngine:
    """The policy's parameters become views of one flat array, so the torch module is always up to date."""

    def __init__(self, policy: ActorCritic, config: PPOSettings, run: Run) -> None:
        self._policy, self._config, self._rng = policy, config, run.rng
        parameters = list(policy.parameters())
        self._weights = nn.utils.parameters_to_vector(parameters).detach().numpy().copy()
        self.gradient, self._moments = np.zeros_like(self._weights), np.zeros((2, len(self._weights)), dtype=np.float32)
        self._updates = 0
        views: Views = {}
        start = 0
        for parameter in parameters:
            span = slice(start, start := start + parameter.numel())
            views[parameter] = (
                self._weights[span].reshape(parameter.shape),
                self.gradient[span].reshape(parameter.shape),
            )
            parameter.data = torch.from_numpy(views[parameter][0])
        self._actor, self._critic = TanhNetwork(policy.actor, views), TanhNetwork(policy.critic, views)
        self._discrete = policy.spaces.discrete
        if isinstance(policy.log_std, nn.Parameter):
            self._log_std, self._log_std_gradient = views[policy.log_std]

    def begin(self, horizon: int) -> None:
        normalizer, spaces = self._policy.normalizer, self._policy.spaces
        assert normalizer is not None
        self._mean, self._scale = normalizer.mean.numpy(), (normalizer.variance + 1e-8).rsqrt().numpy()
        self._limit = np.float32(normalizer.limit)
        shape = (horizon, self._config.envs, spaces.action_size)
        self._inputs = np.empty((*shape[:2], spaces.observation_shape[0]), dtype=np.float32)
        # Logits plus Gumbel noise, whose largest is the action; or means plus Gaussian noise, which are the action.
        if self._discrete:
            self._drawn = self._rng.gumbel(size=shape).astype(np.float32)
        else:
            self._drawn = self._rng.standard_normal(shape, dtype=np.float32) * np.exp(self._log_std)
        self._outputs = np.empty(shape, dtype=np.float32)

    def _normalize(self, observations: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.minimum(np.maximum((observations - self._mean) * self._scale, -self._limit), self._limit, out=out)

    def act(self, time: int, observations: np.ndarray) -> np.ndarray:
        self._outputs[time] = outputs = self._actor.forward(self._normalize(observations, self._inputs[time]).T).T
        drawn = self._drawn[time]
        drawn += outputs
        return drawn.argmax(axis=1) if self._discrete else drawn

    def rollout_values(self) -> np.ndarray:
        return self._critic.forward(self._inputs.reshape(-1, self._inputs.shape[2]).T).reshape(self._inputs.shape[:2])

    def values(self, observations: np.ndarray) -> np.ndarray:
        return self._critic.forward(self._normalize(observations).T)[0]

    def _log_density(self, outputs: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Up to a constant, of one-hot or real actions; and all log probabilities, or the standard scores."""
        if self._discrete:
            logs = outputs - outputs.max(axis=0)
            logs -= np.log(np.exp(logs).sum(axis=0))
            return (logs * actions).sum(axis=0), logs
        scores = (actions - outputs) * np.exp(-self._log_std)[:, None]
        return -0.5 * (scores * scores).sum(axis=0) - self._log_std.sum(), scores

    def backward(
        self,
        inputs: np.ndarray,
        actions: np.ndarray,
        before: np.ndarray,
        gains: np.ndarray,
        targets: np.ndarray,
        clip: float,
        cloned: Cloned = None,
    ) -> float:
        """Write the gradient of a minibatch's loss, and return the critic's part of that loss."""
        config, size = self._config, len(gains)
        log_density, detail = self._log_density(outputs := self._actor.forward(inputs), actions)
        ratio = np.exp(np.minimum(log_density - before, 20))
        advantages, gains = gains, gains - gains.sum() / size
        gains /= math.sqrt(gains @ gains / size) + 1e-8
        # The gradient at the log probability: nothing where the ratio has already moved far enough the right way.
        pull = np.where(np.where(gains > 0, ratio <= 1 + clip, ratio >= 1 - clip), gains * ratio * (-1 / size), 0)
        if self._discrete:
            probabilities = np.exp(detail)
            surprise = detail - (probabilities * detail).sum(axis=0)
            slopes = pull * (actions - probabilities) + config.entropy_weight / size * probabilities * surprise
            if cloned:
                slopes += (
                    cloned[0].weight / 4 / size * (probabilities - (np.arange(len(outputs))[:, None] == cloned[1]))
                )
        else:
            self._log_std_gradient[:] = (detail * detail - 1) @ pull - config.entropy_weight
            slopes = pull * detail * np.exp(-self._log_std)[:, None]
            if cloned:
                slopes += 2 * cloned[0].weight / outputs.size * (outputs - cloned[1].T)
        self._actor.backward(slopes)
        errors = self._critic.forward(inputs) - targets
        slopes = errors
        if config.clip_value:  # the rollout's values are the targets less the advantages
            clipped = (errors + advantages).clip(-clip, clip) - advantages
            held = (np.abs(errors + advantages) > clip) & (np.abs(clipped) > np.abs(errors))
            slopes, errors = np.where(held, 0, errors), np.where(held, clipped, errors)
        self._critic.backward(slopes * (2 * config.value_weight / size))
        return float(errors[0] @ errors[0]) / size

    def step(self, learning_rate: float) -> None:
        """Clip the gradient's norm, and take a step of Adam."""
        gradient, (first, second) = self.gradient, self._moments
        gradient *= min(1.0, self._config.max_gradient / (math.sqrt(gradient @ gradient) + 1e-6))
        self._updates += 1
        first += (1 - BETAS[0]) * (gradient - first)
        second += (1 - BETAS[1]) * (gradient * gradient - second)
        root = math.sqrt(1 - BETAS[1] ** self._updates)
        self._weights -= (
            learning_rate * root / (1 - BETAS[0] ** self._updates) * first / (np.sqrt(second) + EPSILON * root)
        )

    def update(
        self, gains: np.ndarray, targets: np.ndarray, learning_rate: float, clip: float, cloned: Cloned
    ) -> float:
        config, size = self._config, len(gains)
        inputs, actions, outputs = (array.reshape(size, -1) for array in (self._inputs, self._drawn, self._outputs))
        if self._discrete:
            actions = np.eye(actions.shape[1], dtype=np.float32)[actions.argmax(axis=1)]
        rest = np.vstack([actions.T, self._log_density(outputs.T, actions.T)[0], gains, targets])
        for _ in range(config.epochs):
            for batch in np.array_split(self._rng.permutation(size), max(1, size // config.minibatch)):
                rows, own = rest.take(batch, axis=1), cloned and (cloned[0], cloned[1][batch])
                value_loss = self.backward(
                    inputs.take(batch, axis=0).T, rows[:-3], rows[-3], rows[-2], rows[-1], clip, own
                )
                self.step(learning_rate)
        return value_loss

    def state_dict(self) -> dict[str, Any]:
        return {"moments": self._moments, "updates": self._updates}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if "moments" in state:  # the other engine's, from another device, leaves Adam to begin anew
            self._moments, self._updates = state["moments"], state["updates"]
