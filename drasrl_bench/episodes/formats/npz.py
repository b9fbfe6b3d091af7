"""NumPy's `.npz`."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from drasrl_bench.episodes.formats.table import PICKLE_ADVICE, Table, by_group, refusing
from drasrl_bench.episodes.naming import PluginChoice


@contextmanager
def open_npz(path: Path, mapping: PluginChoice) -> Iterator[list[Table]]:
    with refusing("this is not a whole .npz file", PICKLE_ADVICE):
        archive = zipfile.ZipFile(path)
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def read(name: str) -> np.ndarray:
        with refusing(f"the array '{name}' cannot be read", PICKLE_ADVICE), archive.open(members[name]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with archive:
        yield by_group(Table({name: member.file_size for name, member in members.items()}, read), mapping)
