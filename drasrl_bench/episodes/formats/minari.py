"""A local Minari dataset, read through Minari itself, which knows how its images are compressed."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.base import InputError, require
from drasrl_bench.episodes.errors import check_size, library_errors
from drasrl_bench.episodes.formats.hdf5 import open_hdf5, require_plain_file
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import RoleMap

_HDF5 = "main_data.hdf5"


def datasets_folder() -> Path:
    """Where Minari keeps what it has downloaded. Its own function for this would make the folder."""
    return Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()


def data_folder(path: Path) -> Path | None:
    """The dataset's `data` folder, given that, the dataset's own folder or its HDF5 file."""
    candidates = [path.parent] if path.name == _HDF5 else [path, path / "data"]
    found = (folder for folder in candidates if (folder / "metadata.json").is_file())
    return next((folder for folder in found if (folder / _HDF5).exists() or (folder / "0").is_dir()), None)


def _flattened(name: str, value: Any) -> dict[str, np.ndarray]:
    if not isinstance(value, dict | tuple):
        return {name: np.asarray(value)}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {inner: array for key, part in parts for inner, array in _flattened(f"{name}/{key}", part).items()}


def _episodes(folder: Path) -> list[Table]:
    import gymnasium

    if (folder / _HDF5).exists():
        require_plain_file(folder / _HDF5)
    dataset = require("minari", "data").MinariDataset(folder)
    space = dataset.observation_space
    width = 1 if isinstance(space, gymnasium.spaces.Discrete) else gymnasium.spaces.flatdim(space)
    check_size(dataset.total_steps * width * (np.dtype(space.dtype).itemsize if space.dtype else 4))
    tables = []
    for episode in dataset.iterate_episodes():
        arrays: dict[str, np.ndarray] = {}
        for name in ("observations", "actions", "rewards", "terminations"):
            arrays |= _flattened(name, getattr(episode, name))
        for flag in ("success", "is_success"):  # the last prevails, as in an environment's own info
            if flag in (episode.infos or ()):
                arrays["is_success"] = np.asarray(episode.infos[flag])
        sizes = {name: array.nbytes for name, array in arrays.items()}
        tables.append(Table(sizes, arrays.__getitem__, f"episode_{episode.id}"))
    return tables


def open_minari(path: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    folder = data_folder(path) or path
    with library_errors("Minari cannot read this dataset"):
        metadata = json.loads((folder / "metadata.json").read_bytes())
        # Without both spaces, Minari would learn them by calling the entry point that the metadata names.
        if all(isinstance(metadata.get(key), str) for key in ("observation_space", "action_space")):
            return _episodes(folder)
    if not (folder / _HDF5).exists():
        raise InputError(
            "its metadata.json has no observation_space or action_space, and Minari would run the code that it names"
            " to find them. Add both, as minari.serialization.serialize_space writes them."
        )
    return open_hdf5(folder / _HDF5, mapping, stack)
