"""A local Minari dataset, read through Minari itself, which knows how its images are compressed."""

from pathlib import Path

import numpy as np

from drasrl_bench.episodes.formats.raw import RawEpisode, check_size
from drasrl_bench.errors import InputError, describe, require


def data_folder(path: Path) -> Path | None:
    """The dataset's `data` folder, given that, the dataset's own folder or its HDF5 file."""
    candidates = [path.parent] if path.name == "main_data.hdf5" else [path, path / "data"]
    found = (folder for folder in candidates if (folder / "metadata.json").is_file())
    return next((folder for folder in found if (folder / "main_data.hdf5").exists() or (folder / "0").is_dir()), None)


def read_minari(folder: Path) -> list[RawEpisode]:
    import gymnasium

    minari = require("minari", "data")
    try:
        dataset = minari.MinariDataset(folder)
        space = dataset.observation_space
        width = gymnasium.spaces.flatdim(space) * (np.dtype(space.dtype).itemsize if space.dtype else 4)
        check_size(folder, dataset.total_steps * width)
        return [
            RawEpisode(
                episode.observations, np.asarray(episode.actions), episode.rewards, bool(episode.terminations[-1])
            )
            for episode in dataset.iterate_episodes()
        ]
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{folder}: Minari cannot read this dataset: {describe(error)}") from error
