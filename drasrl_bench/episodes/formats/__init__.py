"""Files of demonstrations, one module a kind. Each gives named arrays as written, and knows nothing of their roles."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from natsort import natsorted, ns

from drasrl_bench.base import InputError, digest, file_digest
from drasrl_bench.base.transactions import LOCK
from drasrl_bench.episodes.errors import check_size, errors_at
from drasrl_bench.episodes.formats import arrow, csv, hdf5, minari, npz, zarr
from drasrl_bench.episodes.formats.table import PICKLE_ADVICE, Table
from drasrl_bench.episodes.naming import RoleMap

Opener = Callable[[Path, RoleMap, ExitStack], list[Table]]
"""Files that must stay open while the tables are read go on the stack."""

_FILES: dict[str, Opener] = {
    ".npz": npz.open_npz,
    ".h5": hdf5.open_hdf5,
    ".hdf5": hdf5.open_hdf5,
    ".csv": csv.open_csv,
    ".tsv": csv.open_csv,
    ".parquet": arrow.open_parquet,
    ".zarr.zip": zarr.open_zarr,
}
_FOLDERS: dict[Callable[[Path], object], Opener] = {
    minari.data_folder: minari.open_minari,
    zarr.is_zarr: zarr.open_zarr,
    arrow.is_lerobot: arrow.open_parquet,
    arrow.is_imitation: arrow.open_imitation,
}
_PICKLES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")
_KINDS = f"{', '.join(_FILES)}, a folder of those, or the folder of a zarr, LeRobot, imitation or Minari dataset"


def _opener(path: Path) -> Opener | None:
    openers = [opener for holds, opener in _FOLDERS.items() if holds(path)]
    openers += [opener for ending, opener in _FILES.items() if path.name.lower().endswith(ending) and path.is_file()]
    return openers[0] if openers else None


def sources(path: Path) -> list[tuple[Path, Opener]]:
    """The file or dataset at `path`, or a folder's files in natural order, each with what opens it."""
    path.stat()
    if opener := _opener(path):
        return [(path, opener)]
    if not path.is_dir():
        raise InputError(f"demonstrations are read from {_KINDS}. {PICKLE_ADVICE}")
    files = natsorted(
        sorted(file for file in path.iterdir() if not file.name.startswith((".", "~$"))),
        key=lambda file: file.name,
        alg=ns.IGNORECASE,
    )
    # To pass over one would leave out episodes in silence.
    if pickles := [file.name for file in files if file.suffix.lower() in _PICKLES]:
        raise InputError(f"{pickles[0]} is a pickle. {PICKLE_ADVICE}")
    found = [(file, opener) for file in files if (opener := _opener(file))]
    if any(file.is_file() for file, _ in found):
        found = [(file, opener) for file, opener in found if file.is_file()]
    if not found:
        raise InputError(f"there are no episodes here. Demonstrations are read from {_KINDS}.")
    check_size(sum(file.stat().st_size for file, _ in found))
    return found


def demos_digest(path: Path) -> str:
    """A hash of the bytes that are read. Other files in their folder do not count, nor does an `--out` within it."""
    if path.is_file():
        return file_digest(path)
    with errors_at(path):
        read = [source for source, _ in sources(path)]
    ours = [lock.parent for source in read for lock in source.rglob(f"*/{LOCK}")]
    files = {
        file.relative_to(path).as_posix(): file
        for source in read
        for file in (source, *source.rglob("*"))
        if file.is_file() and not any(map(file.is_relative_to, ours))
    }
    return digest({name: file_digest(file) for name, file in files.items() if "/." not in f"/{name}"})
