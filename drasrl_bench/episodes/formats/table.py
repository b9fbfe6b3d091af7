"""Named arrays as a file has them, which is all that a format has to give."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from natsort import natsorted

from drasrl_bench.base import InputError
from drasrl_bench.episodes.naming import RoleMap, recognised, sliced

PICKLE_ADVICE = (
    "Pickles are never read, because loading one can run code. If this is one that you trust, load it yourself and "
    "save its plain arrays: numpy.savez('demos.npz', observations=…, actions=…, episode_lengths=…)."
)


@dataclass(frozen=True)
class Table:
    """Arrays that are loaded only when asked for, so that those with no role may hold anything."""

    sizes: Mapping[str, int]
    """The unpacked bytes under each name."""
    read: Callable[[str], np.ndarray]
    episode: str | None = None
    """The episode's name, where the file keeps each one apart."""
    lines: np.ndarray | None = None
    """Each row's line, in a text file."""
    read_labels: Callable[[str], tuple[np.ndarray, Any]] | None = None
    """Reads a column that need not hold numbers: a code for each row, and the labels in the order of their codes."""
    masks: frozenset[str] = frozenset()
    """The file's named sets of episodes that hold this one."""

    def with_slices(self, mapping: RoleMap) -> "Table":
        """With an array for each name in `mapping` such as `state[:2]`, which cuts the last axis."""
        cuts = {name: cut for names in mapping.values() for name in names if (cut := sliced(name, list(self.sizes)))}
        cuts = {name: cut for name, cut in cuts.items() if len(cut[0]) == 1}

        def read(name: str) -> np.ndarray:
            if name not in cuts:
                return self.read(name)
            (whole,), cut = cuts[name]
            if (array := self.read(whole)).ndim < 2 or not array[..., cut].shape[-1]:
                raise InputError(f"'{name}' leaves nothing of '{whole}', which has the shape {array.shape}.")
            return array[..., cut].copy()

        sizes = {**self.sizes, **{name: self.sizes[whole] for name, ((whole,), _) in cuts.items()}}
        return replace(self, sizes=sizes, read=read) if cuts else self

    def part(self, episode: str, names: Mapping[str, str]) -> "Table":
        """One episode, whose arrays go by the keys of `names`."""
        sizes = {short: self.sizes[name] for short, name in names.items()}
        return Table(sizes, lambda short: self.read(names[short]), episode)


def by_group(table: Table, mapping: RoleMap) -> list[Table]:
    """A table for each numbered group that holds an episode, such as `data/demo_7`, or else the table itself."""
    groups: dict[str, dict[str, str]] = {}
    for name in table.sizes:
        if match := re.fullmatch(r"(.*?\d)/(.+)", name):
            groups.setdefault(match[1], {})[match[2]] = name
    grouped = {name for names in groups.values() for name in names.values()}
    if len(groups) < 2 or "/" in "".join(mapping.get("actions", [])):
        # A single numbered group may as well be a part of the observation, as `obs/arm0/angle` is.
        inner = max((recognised(list(names), mapping) for names in groups.values()), default=0)
        if not inner or set(mapping.get("actions", [])) & set(table.sizes):
            return [table]
    elif recognised([name for name in table.sizes if name not in grouped], mapping):
        return [table]
    return [table.part(group, groups[group]) for group in natsorted(groups)]
