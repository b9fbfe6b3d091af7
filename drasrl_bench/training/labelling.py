"""A reward model's rewards for steps as they arrive from running environments."""

from typing import Any

import numpy as np
import torch

from drasrl_bench.api.reward_model import RewardModel, checked
from drasrl_bench.errors import JobError
from drasrl_bench.spaces import Spaces, blank
from drasrl_bench.training.moving import Mover


class Labeller:
    """Encodes each step once, and carries the last encodings from call to call. No window joins two episodes."""

    def __init__(self, model: RewardModel, spaces: Spaces) -> None:
        self._model, self._spaces = model.eval(), spaces
        self._history: torch.Tensor | None = None
        self._ages = np.zeros(1, dtype=np.int64)

    @torch.no_grad()
    def label(
        self,
        before: list[np.ndarray],
        actions: np.ndarray,
        reached: list[np.ndarray],
        ended: np.ndarray,
        move: Mover | None = None,
    ) -> np.ndarray:
        """(T, N) rewards, before shaping, of T consecutive steps of N environments. `move` may hold their frames."""
        (steps, count), context = ended.shape, self._model.context
        states = before if self._model.uses_actions else reached
        # Batches small enough for their activations to stay in a processor's cache.
        rows = 4096 if self._model.device.type == "cuda" else 64 if self._spaces.frames else 512
        stride = max(1, rows // count)
        parts = [
            self._label(
                states[t : t + stride],
                actions[t : t + stride],
                ended[t : t + stride],
                move or Mover(self._model.device),
            )
            for t in range(0, steps, stride)
        ]
        rewards = torch.cat(parts).cpu().numpy().reshape(steps, count)
        if not np.isfinite(rewards).all():
            raise JobError(f"The reward model, with context {context}, gave NaN or infinite rewards.")
        return rewards

    def _label(self, states: list[np.ndarray], actions: np.ndarray, ended: np.ndarray, move: Mover) -> torch.Tensor:
        model, (steps, count) = self._model, ended.shape
        if self._spaces.frames:
            observations = blank(torch.cat([move(frames) for frames in states]), self._spaces.mask_rows)
        else:
            observations = torch.as_tensor(np.concatenate(states), device=model.device)
        encoded = model.encode(observations, torch.as_tensor(actions, device=model.device).flatten(0, 1))
        back = model.context - 1
        if not back:
            return checked(model.score(encoded[:, None]), steps * count)
        if self._history is None:
            self._history = encoded.new_zeros((back * count, *encoded.shape[1:]))
        encoded = torch.cat([self._history.to(model.device), encoded])
        self._history = encoded[-back * count :]

        self._ages = np.broadcast_to(self._ages, count)
        # The time, within this batch, at which each step's episode began.
        times = np.arange(steps + 1)[:, None]
        began = np.maximum.accumulate(np.vstack([-self._ages, np.where(ended, times[1:], -self._ages)]))
        self._ages = steps - began[-1]
        window = np.maximum(times[:-1, :, None] + np.arange(-back, 1), began[:-1, :, None])
        index = torch.as_tensor(((window + back) * count + np.arange(count)[:, None]).ravel(), device=model.device)
        return checked(model.score(encoded.index_select(0, index).unflatten(0, (-1, back + 1))), steps * count)

    def restart(self) -> None:
        """Every environment begins a new episode."""
        self._ages = np.zeros_like(self._ages)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self._history, "ages": self._ages}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._history, self._ages = state["history"], state["ages"]
