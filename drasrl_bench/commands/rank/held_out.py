"""What models say of each step of an episode that they were not trained on."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import mlp
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes

FOLDS, UPDATES, BATCH, WIDTH = 3, 1500, 128, 128
POOLED_SIDE, SLICE = 12, 2048


class Predictions(NamedTuple):
    """Each is (steps,)."""

    progress: np.ndarray
    """How far along the task the state reached looks: 0 at a usual start, and 1 at a usual end."""
    action_error: np.ndarray
    """The error of an inverse dynamics model, which tells the action from the states around it."""
    speed: np.ndarray
    """How far the state moved."""


def features(episodes: Episodes, spaces: Spaces) -> Tensor:
    """For each row of the storage: its values, and each image averaged down to a few pixels. They are standardised."""
    parts, single = [], spaces.newest_frame
    for start in range(0, len(episodes.storage), SLICE // 8):
        rows = torch.as_tensor(episodes.storage[start : start + SLICE // 8]).reshape(-1, *single.observation_shape)
        images = [nn.functional.adaptive_avg_pool2d(one.float(), POOLED_SIDE).flatten(1) for one in single.images(rows)]
        parts.append(torch.cat([*images, rows.flatten(1)[:, single.vector_columns].float()], dim=1))
    values = torch.cat(parts)
    deviation, pixels = values.std(dim=0, correction=0), values.shape[1] - len(single.vector_columns)
    deviation[:pixels] = deviation[:pixels].square().mean().sqrt()  # or a corner that seldom changes would count most
    return values.sub_(values.mean(dim=0)).div_(deviation.clamp(min=1e-6))


def _fitted(inputs: "Inputs", targets: Tensor, steps: np.ndarray, outputs: int, rng: np.random.Generator) -> nn.Module:
    network = mlp([inputs(steps[:1]).shape[1], WIDTH, WIDTH, outputs])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    for update in range(UPDATES):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - update / UPDATES)
        batch = steps[rng.integers(len(steps), size=BATCH)]
        optimizer.zero_grad()
        _errors(network(inputs(batch)), targets[batch]).mean().backward()
        optimizer.step()
    return network.requires_grad_(False)


def _errors(outputs: Tensor, targets: Tensor) -> Tensor:
    """Absolute ones, so that the bad episodes among those trained on have little say."""
    if targets.is_floating_point():
        return (outputs - targets).abs().mean(dim=1)
    return nn.functional.cross_entropy(outputs, targets, reduction="none")


class Inputs:
    """Steps to the state that they reached and, with `changes`, how the state changed in them and just before."""

    def __init__(self, values: Tensor, episodes: Episodes, changes: bool) -> None:
        steps = np.arange(episodes.step_count)
        self._values, self._changes = values, changes
        self._reached = steps + (episodes.episode_of + 1) * episodes.frame_stack
        self._first = steps == episodes.starts[episodes.episode_of]
        sample = self._reached[:: 1 + len(steps) // 20_000]
        spread = (values[sample] - values[sample - 1]).std(dim=0, correction=0)
        self._scale = 1 / spread.clamp(min=0.3 * float(spread.mean()) + 1e-9)

    def change(self, steps: np.ndarray, back: np.ndarray | int = 0) -> Tensor:
        rows = self._reached[steps] - back
        return (self._values[rows] - self._values[rows - 1]) * self._scale

    def __call__(self, steps: np.ndarray) -> Tensor:
        changes = [self.change(steps), self.change(steps, 1 - self._first[steps])] if self._changes else []
        return torch.cat([self._values[self._reached[steps]], *changes], dim=1).clamp(-10, 10)


def predictions(episodes: Episodes, spaces: Spaces, groups: np.ndarray, rng: np.random.Generator) -> Predictions:
    """By cross-validation. Episodes with one number in `groups`, such as duplicates, stay in one fold."""
    values, steps, owner = features(episodes, spaces), np.arange(episodes.step_count), episodes.episode_of
    states, moves = Inputs(values, episodes, changes=False), Inputs(values, episodes, changes=True)
    speed = np.concatenate([moves.change(part).norm(dim=1) for part in np.array_split(steps, 1 + len(steps) // SLICE)])
    # Progress is measured along the path and not by the clock, so that a pause or a rest at the goal adds none.
    path = np.cumsum(strides := np.minimum(speed, np.quantile(speed, 0.9)), dtype=float)
    along = (path - (path - strides)[episodes.starts][owner]) / np.maximum(episodes.totals(strides), 1e-9)[owner]
    actions = torch.as_tensor(episodes.actions)
    if not spaces.discrete:
        actions = (actions - actions.mean(dim=0)) / actions.std(dim=0, correction=0).clamp(min=1e-6)
    distinct, own = np.unique(groups, return_inverse=True)
    folds, found = (rng.permutation(len(distinct)) % FOLDS)[own][owner], np.empty((2, len(steps)), np.float32)
    for fold in range(FOLDS):
        training, held_out = steps[folds != fold], steps[folds == fold]
        progress = _fitted(states, torch.as_tensor(along, dtype=torch.float32)[:, None], training, 1, rng)
        inverse = _fitted(moves, actions, training, spaces.action_size, rng)
        for part in np.array_split(held_out, 1 + len(held_out) // SLICE):
            found[:, part] = progress(states(part))[:, 0], _errors(inverse(moves(part)), actions[part])
    return Predictions(found[0], found[1], speed)
