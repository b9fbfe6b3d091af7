"""An episode as a file has it, and the limit on a file's size."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.errors import InputError

MAX_BYTES = 8 * 2**30

PICKLE_ADVICE = (
    "Pickles are never read, because loading one can run code. If you trust this one, load it yourself and save its "
    "plain arrays: numpy.savez('demos.npz', observations=…, actions=…, episode_lengths=…)."
)


class Misleading(InputError):
    """Data that can be read, and would teach the wrong thing."""


@dataclass(frozen=True)
class RawEpisode:
    observations: Any
    """T or T + 1 rows, or a dict of such arrays."""
    actions: np.ndarray
    rewards: np.ndarray | None = None
    terminated: bool = False
    single_frames: bool = False
    """The rows are single frames, from which stacks are read."""
    from_zero: bool = False
    """Discrete actions count from 0 wherever their space starts, as in the files that we write."""


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: unpacked, this holds {size / 2**30:,.1f} GB; the limit is {MAX_BYTES / 2**30:g} GB.")
