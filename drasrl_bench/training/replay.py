"""Stored steps, whose rewards are brought up to date only when they are asked for."""

from typing import Any

import numpy as np
import torch

from drasrl_bench.api import Replay
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.reward import Labels, TrainingReward, as_arrays


def _appended(array: np.ndarray | None, used: int, new: np.ndarray) -> np.ndarray:
    """With `new` after the `used` rows. It doubles when it is full."""
    if array is None or used + len(new) > len(array):
        larger = np.empty((2 * used + len(new), *new.shape[1:]), new.dtype)
        larger[:used] = new[:0] if array is None else array[:used]
        array = larger
    array[used : used + len(new)] = new
    return array


class StoredSteps(Replay):
    """Each observation is stored once. Without a learned `reward`, a step keeps the reward that it came with."""

    def __init__(self, spaces: Spaces, reward: TrainingReward | None) -> None:
        self._spaces, self._reward, self.spans = spaces, reward, {}
        self.clear()

    def clear(self) -> None:
        self._columns: dict[str, np.ndarray] = {}
        self._observations: Any = None
        self._size = self._rows = 0
        self.restart()

    def restart(self) -> None:
        """The next steps begin episodes."""
        self._open: Any = -1

    def __len__(self) -> int:
        return self._size

    @property
    def actions(self) -> np.ndarray:
        return self._columns["actions"][: self._size]

    @property
    def terminated(self) -> np.ndarray:
        return self._columns["terminated"][: self._size]

    @property
    def following(self) -> np.ndarray:
        return self._columns["following"][: self._size]

    def states(self, steps: np.ndarray, reached: bool = False) -> np.ndarray:
        return self._observations[self._columns["next" if reached else "before"][steps]]

    def add(
        self, before: Any, actions: np.ndarray, reached: Any, terminated: np.ndarray, ended: np.ndarray, rewards: Any
    ) -> None:
        """T steps of N environments, all (T, N, …). A reward that is NaN is worked out when it is asked for."""
        steps = self._size + np.arange(ended.size)
        opened = np.where(ended, -1, steps.reshape(ended.shape))
        previous = np.concatenate([np.broadcast_to(self._open, ended.shape[1]), opened[:-1].ravel()])
        first, self._open = previous < 0, opened[-1]
        firsts = [before[time][slot][None] for time, slot in np.argwhere(first.reshape(ended.shape))]
        rows = np.concatenate([*reached, *firsts])
        new = {
            "actions": np.concatenate(actions),
            "terminated": terminated.ravel(),
            "rewards": np.ravel(rewards).astype(np.float32),
            "previous": np.where(first, steps, previous),
            "following": np.full(len(steps), -1),
            "next": self._rows + np.arange(len(steps)),
            "before": self._rows + len(steps) + first.cumsum() - 1,
        }
        self._columns = {name: _appended(self._columns.get(name), self._size, values) for name, values in new.items()}
        self._columns["before"][steps[~first]] = self._columns["next"][previous[~first]]
        self._columns["following"][previous[~first]] = steps[~first]
        self._observations = _appended(self._observations, self._rows, rows)
        self._size, self._rows = self._size + len(steps), self._rows + len(rows)

    def add_episodes(self, name: str, episodes: Episodes, rewards: np.ndarray) -> None:
        steps, last = np.arange(episodes.step_count)[:, None], episodes.starts + episodes.lengths - 1
        ended, terminated = np.isin(steps, last), np.isin(steps, last[episodes.terminated])
        self.spans[name] = range(self._size, self._size + len(steps))
        self.add(
            episodes.states(steps), episodes.actions[steps], episodes.states(steps, True), terminated, ended, rewards
        )

    @torch.no_grad()
    def label(self, steps: np.ndarray) -> Labels[np.ndarray]:
        """Of (n,) steps, by the reward as it is now."""
        assert self._reward
        parts, model = [], self._reward.model
        for batch in np.array_split(steps, -(-len(steps) // (64 if self._spaces.image_shapes else 2048))):
            windows = [batch]
            while len(windows) < model.context:
                windows.insert(0, self._columns["previous"][windows[0]])
            used, places = np.unique(np.stack(windows, axis=1), return_inverse=True)
            before, reached = (self._spaces.mask(self.states(used, after)) for after in (False, True))
            inputs = before, self.actions[used], reached, places.reshape(len(batch), -1)
            parts.append(self._reward(*(torch.as_tensor(array, device=model.device) for array in inputs)))
        return as_arrays(Labels(*map(torch.cat, zip(*parts, strict=True))), -1)

    def rewards(self, steps: np.ndarray) -> np.ndarray:
        known = self._columns["rewards"]
        if len(stale := steps[np.isnan(known[steps])]):
            known[stale] = self.label(stale).rewards
        return known[steps]

    def forget_rewards(self) -> None:
        self._columns["rewards"][:] = np.nan

    def latest(self, length: int, count: int, noise_levels: np.ndarray | None = None) -> Episodes:
        """The last `length` steps of each of `count` environments, cut where episodes ended, with the score masked."""
        start, stack = self._size - length * count, self._spaces.frame_stack
        steps = np.arange(start, self._size).reshape(length, count).T.ravel()
        previous = self._columns["previous"][steps]
        firsts = np.flatnonzero((previous == steps) | (previous < start))
        opening, reached = self.states(steps[firsts]), self.states(steps, reached=True)
        opening, reached = (np.concatenate(opening), reached[:, -1]) if stack > 1 else (opening, reached)
        lengths = np.diff(firsts, append=len(steps))
        return Episodes(
            self._spaces.mask(np.insert(reached, firsts.repeat(stack), opening, axis=0)),
            self.actions[steps],
            lengths,
            self.terminated[steps[firsts + lengths - 1]],
            stack,
            None if noise_levels is None else noise_levels[firsts // length],
        )

    def state_dict(self) -> dict[str, Any]:
        columns = {name: column[: self._size] for name, column in self._columns.items()}
        observations = self._observations[: self._rows] if self._rows else None
        return {
            "_columns": columns,
            "_observations": observations,
            "_size": self._size,
            "_rows": self._rows,
            "_open": self._open,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
