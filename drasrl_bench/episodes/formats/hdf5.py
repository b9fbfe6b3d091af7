"""HDF5: flat arrays as D4RL has them, a group an episode as robomimic has, or d3rlpy's numbered arrays."""

import os
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.base import InputError, require
from drasrl_bench.episodes.errors import library_errors
from drasrl_bench.episodes.formats.table import Table, by_group
from drasrl_bench.episodes.naming import RoleMap

# deflate, shuffle, fletcher32, szip, nbit, scale-offset and LZF. For any other, HDF5 would load a plugin.
_BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, 32000}


def _require_plain(name: str, dataset: Any) -> None:
    creation = dataset.id.get_create_plist()
    filters = {creation.get_filter(index)[0] for index in range(creation.get_nfilters())} - _BUILT_IN_FILTERS
    if filters:
        raise InputError(
            f"'{name}' needs the HDF5 filter {min(filters)}, and no plugin that a file names is loaded. Save it with"
            " gzip or without compression."
        )
    if dataset.is_virtual or creation.get_external_count():
        raise InputError(f"'{name}' is kept in other files, which are not opened. Save its values in this one.")


def _sizes(file: Any, all_plain: bool = False) -> dict[str, int]:
    h5py, sizes, links = require("h5py", "data"), dict[str, int](), dict[str, int]()
    # An exception does not pass whole through HDF5's own walk, so the links are listed first.
    file.id.links.visit(lambda name, link: links.__setitem__(name.decode(), link.type), info=True)
    for name, kind in links.items():
        if kind == h5py.h5l.TYPE_EXTERNAL:
            if all_plain:
                raise InputError(f"'{name}' is kept in another file, which is not opened. Save its values in this one.")
        elif isinstance(dataset := file.get(name), h5py.Dataset):
            sizes[name] = dataset.nbytes
            if all_plain:
                _require_plain(name, dataset)
    return sizes


def require_plain_file(path: Path) -> None:
    """For a file of which another library will read every array."""
    with require("h5py", "data").File(path, "r") as file:
        _sizes(file, all_plain=True)


def _d3rlpy_episodes(table: Table) -> list[Table]:
    """`actions_7` belongs to episode 7, and `observations_7_1` is the second part of its observations."""
    episodes: dict[int, dict[str, str]] = {}
    for name in table.sizes:
        if match := re.fullmatch(r"(\D+)_(\d+)(_\d+)?", name):
            episodes.setdefault(int(match[2]), {})[match[1] + (match[3] or "")] = name
    return [table.part(f"episode {number}", episodes[number]) for number in sorted(episodes)]


def _with_masks(episodes: list[Table], file: Table) -> list[Table]:
    """robomimic's `mask/better` lists the groups of the better episodes."""
    lists = {name[5:]: file.read(name).ravel() for name in file.sizes if name.startswith("mask/") and episodes[1:]}
    masks = {name: set(map(os.fsdecode, groups)) for name, groups in lists.items() if groups.dtype.kind in "SO"}
    return [
        replace(one, masks=frozenset(name for name in masks if (one.episode or "").rpartition("/")[2] in masks[name]))
        for one in episodes
    ]


def open_hdf5(path: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    h5py = require("h5py", "data")

    def read(name: str) -> np.ndarray:
        with library_errors(f"the array '{name}' cannot be read"):
            _require_plain(name, dataset := file[name])
            return np.asarray(dataset[()])

    with library_errors("this is not a whole HDF5 file"):
        file = stack.enter_context(h5py.File(path, "r"))
        table = Table(_sizes(file), read)
    if {"columns", "num_episodes"} <= table.sizes.keys():
        return _d3rlpy_episodes(table)
    return _with_masks(by_group(table, mapping), table)
