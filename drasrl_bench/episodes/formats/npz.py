"""NumPy's `.npz`."""

import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from drasrl_bench.episodes.errors import library_errors
from drasrl_bench.episodes.formats.table import PICKLE_ADVICE, Table, by_group
from drasrl_bench.episodes.naming import RoleMap


def open_npz(path: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    with library_errors("this is not a whole .npz file", PICKLE_ADVICE):
        archive = stack.enter_context(zipfile.ZipFile(path))
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def read(name: str) -> np.ndarray:
        with library_errors(f"the array '{name}' cannot be read", PICKLE_ADVICE), archive.open(members[name]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    return by_group(Table({name: member.file_size for name, member in members.items()}, read), mapping)
