"""The training reward of steps as they arrive from running environments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from drasrl_bench.api.reward_model import checked
from drasrl_bench.envs.spaces import blank
from drasrl_bench.training.reward import Labels, TrainingReward, as_arrays

Move = Callable[[np.ndarray], Tensor]
"""Gives an array on the model's device, where it may lie already."""


class Labeller:
    """Encodes each step once, and carries the last encodings from call to call. No window joins two episodes."""

    def __init__(self, reward: TrainingReward, count: int, move: Move | None = None) -> None:
        self._reward, self._back, self._device = reward, reward.model.context - 1, reward.model.device
        self._move, self._ages = move or self._tensor, np.zeros(count, dtype=np.int64)
        # By a step's age within its episode: the rows of its window, in which an episode's first step is repeated.
        offsets, self._slots = np.arange(self._back + 1), np.arange(count)[:, None]
        self._windows = np.maximum(offsets, self._back - offsets[:, None]) * count
        self._history: Tensor | None = None
        self._latest: list[tuple[np.ndarray, np.ndarray]] = []
        """The states and actions of the steps in `_history`."""

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _encode(self, steps: Sequence[tuple[np.ndarray, np.ndarray]]) -> Tensor:
        states, actions = zip(*steps, strict=True)
        spaces = self._reward.spaces
        joined = torch.cat([*map(self._move, states)]) if spaces.frames else self._tensor(np.concatenate(states))
        return self._reward.model.encode(blank(joined, spaces.mask_rows), self._tensor(np.concatenate(actions)))

    @torch.no_grad()
    def label(
        self,
        observations: list[np.ndarray],
        actions: np.ndarray,
        next_observations: list[np.ndarray],
        ended: np.ndarray,
    ) -> Labels[np.ndarray]:
        """Of T consecutive steps of N environments. Observations are T arrays (N, …), and the rest (T, N, …)."""
        reward, (length, count) = self._reward, ended.shape
        steps = list(zip(observations if reward.model.uses_actions else next_observations, actions, strict=True))
        # Batches small enough for their activations to stay in a processor's cache.
        stride = max(1, (4096 if self._device.type == "cuda" else 64 if reward.spaces.image_shapes else 512) // count)
        parts = [self._score(steps[t : t + stride], ended[t : t + stride]) for t in range(0, length, stride)]
        self._latest = (self._latest + steps)[-self._back :] if self._back else []
        raw, taken = torch.cat(parts) if parts[1:] else parts[0], self._tensor(actions.reshape(-1, *actions.shape[2:]))
        return as_arrays(
            reward.shape(raw, taken, lambda: self._tensor(np.concatenate(next_observations))), length, count
        )

    def _score(self, steps: Sequence[tuple[np.ndarray, np.ndarray]], ended: np.ndarray) -> Tensor:
        model, back, count = self._reward.model, self._back, len(self._ages)
        encoded = self._encode(steps)
        if not back:
            return checked(model.score(encoded[:, None]), ended.size)
        if self._history is None:
            self._history = encoded.new_zeros((back * count, *encoded.shape[1:]))
        encoded = torch.cat([self._history.to(self._device), encoded])
        self._history = encoded[-back * count :]
        rows = []
        for time, ends in enumerate(ended):
            rows.append(self._windows[np.minimum(self._ages, back)] + (self._slots + time * count))
            self._ages = np.where(ends, 0, self._ages + 1)
        windows = encoded.index_select(0, self._tensor(np.concatenate(rows).ravel()))
        return checked(model.score(windows.view(-1, back + 1, *windows.shape[1:])), ended.size)

    @torch.no_grad()
    def encode_again(self) -> None:
        """After the model has changed."""
        if self._latest and self._history is not None:
            encoded = self._encode(self._latest)
            self._history = torch.cat([self._history[: -len(encoded)].to(self._device), encoded])

    def restart(self, chosen: np.ndarray | bool = True) -> None:
        """These environments begin a new episode."""
        self._ages = np.where(chosen, 0, self._ages)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self._history, "ages": self._ages, "latest": self._latest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._history, self._ages, self._latest = state["history"], state["ages"], state["latest"]
