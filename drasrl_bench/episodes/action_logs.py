"""Episodes kept as their seeds and actions, which a deterministic environment turns into the same episodes again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from drasrl_bench.base import InputError, JobError, replacing
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Recording

FORMAT = 1
_KEYS = ("episode_seeds", "episode_lengths", "episode_returns", "actions")


def _next_row(rows: Iterator[np.ndarray], observations: np.ndarray) -> np.ndarray:
    return next(rows)


@dataclass(frozen=True)
class ActionLog:
    """A game takes under a byte a step in this form, and hundreds as frames."""

    seeds: np.ndarray
    lengths: np.ndarray
    returns: np.ndarray
    actions: np.ndarray

    @classmethod
    def of(cls, seeds: Sequence[int], recordings: Sequence[Recording]) -> Self:
        """Each episode must have been the first of a simulator with its seed."""
        columns = ((one.episodes.lengths, one.returns, one.episodes.exact.actions) for one in recordings)
        return cls(np.array(seeds), *map(np.concatenate, zip(*columns, strict=True)))

    def save(self, path: Path) -> None:
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, format=FORMAT, **dict(zip(_KEYS, vars(self).values(), strict=True)))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as file:
                version, log = file["format"], cls(*(file[key] for key in _KEYS))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise InputError(f"{path}: this is not an .npz file with format, {', '.join(_KEYS)}.") from error
        if version != FORMAT:
            raise InputError(f"{path} has format {version}, and this release reads {FORMAT}.")
        if not len(log.seeds) == len(log.lengths) == len(log.returns) > 0 or log.lengths.sum() != len(log.actions):
            raise InputError(f"{path}: each episode needs a seed, a length and a return, and each step an action.")
        return log

    def replayed(self, environment: Environment, threads: int = 1) -> Iterator[Recording]:
        """A few episodes at a time."""
        actions, width = np.split(self.actions, np.cumsum(self.lengths)[:-1]), environment.parallel_episodes
        for part in (slice(start, start + width) for start in range(0, len(actions), width)):
            lengths, longest = self.lengths[part], int(self.lengths[part].max())
            rows = np.stack([np.resize(one, (longest, *one.shape[1:])) for one in actions[part]], axis=1)
            recording = play(
                environment,
                partial(_next_row, cycle(rows)),
                len(lengths),
                np.random.default_rng(0),
                seeds=self.seeds[part].tolist(),
                threads=threads,
            )
            same = np.array_equal(recording.episodes.lengths, lengths) and recording.returns is not None
            if not (same and np.allclose(np.asarray(recording.returns), self.returns[part])):
                raise JobError(
                    "The episodes of unseen.path end otherwise than when they were recorded, so this is not the same"
                    " environment. Set unseen.path to null, to train an agent for them."
                )
            yield recording
