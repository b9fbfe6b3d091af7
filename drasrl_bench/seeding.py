"""Random streams. Each derives from a seed and a name, so that no two stages or seeds share one."""

import zlib

import numpy as np


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator that belongs to `seed` under these names."""
    path = [zlib.crc32(name.encode()) if isinstance(name, str) else name for name in names]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=path))


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    """Unrelated seeds for `count` simulators. With `seed + i`, neighbouring seeds would share all but one."""
    return [int(seed) for seed in rng.integers(2**31 - 1, size=count)]
