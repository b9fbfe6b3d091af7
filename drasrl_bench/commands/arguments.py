"""A command's flags, as Python calls give them."""

import re
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from drasrl_bench.base import InputError, Location

ItemT = TypeVar("ItemT")
Several: TypeAlias = ItemT | Iterable[ItemT] | None
"""A flag that may be repeated: one value, many, or none."""

MOST_SEEDS = 100_000


def several(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def paths(values: Several[Location]) -> list[Path]:
    return [Path(value) for value in several(values)]


def seeds(values: Several[int | str]) -> list[int]:
    """Each is a number, or a range such as "0-9", which includes both ends."""
    found: list[int] = []
    for value in several(values):
        text = str(value) if isinstance(value, Integral | str) else ""
        match = re.fullmatch(r"\s*(\d{1,10})(?:-(\d{1,10}))?\s*", text, re.ASCII)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span[-1] >= 2**32:
            raise InputError(f"--seed {value}: give a whole number from 0 to 2^32 - 1, or a rising range such as 0-9.")
        if len(found) + len(span) > MOST_SEEDS:
            raise InputError(f"--seed {value}: these are more than {MOST_SEEDS:,} seeds, the limit.")
        found += span
    return list(dict.fromkeys(found))
