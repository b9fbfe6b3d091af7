"""Random streams. Each derives from a seed and a name, so that no two stages or seeds share one."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator that belongs to `seed` under these names."""
    path = [zlib.crc32(name.encode()) if isinstance(name, str) else name for name in names]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=path))


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    """Unrelated seeds for `count` simulators. With `seed + i`, neighbouring seeds would share all but one."""
    return [int(seed) for seed in rng.integers(2**31 - 1, size=count)]


def global_state() -> dict[str, Any]:
    """Of `random` and `np.random`, from which users' code may draw."""
    return {"python": random.getstate(), "numpy": np.random.get_state()}  # noqa: NPY002


def set_global_state(state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])  # noqa: NPY002


@contextmanager
def global_state_kept() -> Iterator[dict[str, Any]]:
    state = global_state()
    try:
        yield state
    finally:
        set_global_state(state)
