"""Zarr, as a folder or zipped, such as Diffusion Policy's replay buffers."""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.base import InputError, require
from drasrl_bench.episodes.errors import library_errors
from drasrl_bench.episodes.formats.table import Table, by_group
from drasrl_bench.episodes.naming import RoleMap

# Zarr runs whichever codec an array names, and `pickle` is one. These only unpack numbers, or lay out chunks.
_HARMLESS = {
    *("blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd", "adler32", "crc32", "crc32c", "fletcher32"),
    *("bitround", "bytes", "delta", "fixedscaleoffset", "packbits", "quantize", "shuffle", "transpose"),
    *("default", "regular", "sharding_indexed", "v2"),
}


def is_zarr(folder: Path | zipfile.Path) -> bool:
    return (folder / ".zgroup").is_file() or (folder / "zarr.json").is_file()


def _arrays(folder: Any, above: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each array's metadata, read as plain JSON because zarr loads the codecs as soon as it opens an array."""
    for child in sorted((child for child in folder.iterdir() if child.is_dir()), key=lambda child: child.name):
        files = [file for file in (child / "zarr.json", child / ".zarray") if file.is_file()]
        metadata = json.loads(files[0].read_bytes()) if files else {}
        if "shape" in metadata:
            yield above + child.name, metadata | {"zarr_format": 3 if files[0].name == "zarr.json" else 2}
        else:
            yield from _arrays(child, f"{above}{child.name}/")


def _named(value: Any) -> Iterator[str]:
    """Every codec or other extension in an array's metadata, however deep."""
    if isinstance(value, dict):
        yield from (str(value[key]).removeprefix("numcodecs.") for key in ("id", "name") if key in value)
        yield from _named([item for key, item in value.items() if key != "attributes"])
    elif isinstance(value, list):
        for item in value:
            yield from _named(item)


def _size(metadata: dict[str, Any]) -> int:
    kind = metadata.get("dtype", metadata.get("data_type"))
    width = np.dtype(kind).itemsize if isinstance(kind, str) and kind != "string" else 8
    return math.prod(metadata["shape"]) * width


def open_zarr(path: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    zarr, zipped = require("zarr", "data"), path.is_file()

    def read(name: str) -> np.ndarray:
        if foreign := sorted(set(_named(arrays[name])) - _HARMLESS):
            raise InputError(
                f"'{name}' needs the codec '{foreign[0]}', and no code that a file names is run. Save it as plain"
                " numbers, with blosc, zstd or no compression."
            )
        store = zarr.storage.ZipStore(path, mode="r") if zipped else zarr.storage.LocalStore(path, read_only=True)
        with library_errors(f"the array '{name}' cannot be read"), closing(store):
            array = zarr.open_array(store, path=top + name, mode="r", zarr_format=arrays[name]["zarr_format"])
            return np.asarray(array[...])

    with (
        library_errors("this is not a whole zarr store"),
        zipfile.ZipFile(path) if zipped else nullcontext() as archive,
    ):
        root, top = zipfile.Path(archive) if archive else path, ""
        if not is_zarr(root) and len(inner := [child for child in root.iterdir() if is_zarr(child)]) == 1:
            root, top = inner[0], f"{inner[0].name}/"  # it was zipped with its folder
        arrays = dict(_arrays(root))
        sizes = {name: _size(metadata) for name, metadata in arrays.items()}
    return by_group(Table(sizes, read), mapping)
