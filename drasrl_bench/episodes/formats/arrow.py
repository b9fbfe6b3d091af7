"""Parquet with a row a step, as in LeRobot's datasets, and imitation's Arrow folders, with a row an episode."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from drasrl_bench.base import InputError, require
from drasrl_bench.episodes.errors import library_errors
from drasrl_bench.episodes.formats import videos
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import RoleMap


def is_lerobot(folder: Path) -> bool:
    return (folder / "meta/info.json").is_file()


def is_imitation(folder: Path) -> bool:
    return (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()


def _array(name: str, column: Any) -> np.ndarray:
    """Nested lists as one array. Of an extension type, only the stored values are used."""
    arrow, compute = require("pyarrow", "data"), require("pyarrow.compute", "data")
    shape = [len(column)]
    while True:
        if column.null_count:
            raise InputError(f"'{name}' has empty cells.")
        if isinstance(column, arrow.ExtensionArray):
            column = column.storage
        elif arrow.types.is_nested(column.type):
            lengths = compute.min_max(compute.list_value_length(column)).as_py()
            if lengths["min"] != lengths["max"]:
                raise InputError(f"the rows of '{name}' hold from {lengths['min']} to {lengths['max']} values.")
            shape.append(lengths["max"] or 0)
            column = column.flatten()
        else:
            return column.to_numpy(zero_copy_only=False, writable=True).reshape(shape)


def _columns(file: Any) -> dict[str, int]:
    """The unpacked size of each column, or field of one. Encoded images are left out."""
    sizes: dict[str, int] = {}
    for index in range(file.metadata.num_columns):
        column = file.schema.column(index)
        name = column.path.partition(".list.")[0]
        if column.physical_type != "BYTE_ARRAY" or name in file.schema_arrow.names:
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            width = 4 if column.physical_type in ("FLOAT", "INT32") else 8
            sizes[name] = width * sum(group.column(index).num_values for group in groups)
    return sizes


def open_parquet(path: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    parquet = require("pyarrow.parquet", "data")
    paths = natsorted(path.glob("data/**/[!.]*.parquet")) if path.is_dir() else [path]
    if not paths:
        raise InputError("this LeRobot dataset has no .parquet files under data/.")

    def read(name: str) -> np.ndarray:
        if name in filmed:
            return videos.read_frames(path, name, rows)
        parts = []
        for each in paths:
            with library_errors(f"'{name}' cannot be read from {each.name}"), parquet.ParquetFile(each) as file:
                table = file.read([name], use_threads=False)
                while name not in table.column_names and table.schema != table.flatten().schema:
                    table = table.flatten()
                parts += [_array(name, chunk) for chunk in table[name].chunks if len(chunk)]
        with library_errors(f"the rows of '{name}' do not fit together"):
            return np.concatenate(parts) if parts else np.empty(0)

    sizes, rows = dict[str, int](), 0
    for each in paths:
        with library_errors(f"{each.name} is not a whole Parquet file"), parquet.ParquetFile(each) as file:
            sizes |= {name: sizes.get(name, 0) + size for name, size in _columns(file).items()}
            rows += file.metadata.num_rows
    filmed = videos.cameras(path) if path.is_dir() else {}
    return [Table(sizes | {name: rows * size for name, size in filmed.items()}, read)]


def _cell(batch: Any, row: int, name: str) -> np.ndarray:
    with library_errors(f"'{name}' cannot be read"):
        return _array(name, batch[name].slice(row, 1))[0, ...]


def open_imitation(folder: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    arrow, tables = require("pyarrow", "data"), list[Table]()
    with library_errors("this is not a whole folder of trajectories"):
        for entry in json.loads((folder / "state.json").read_bytes())["_data_files"]:
            with arrow.memory_map(str(folder / Path(entry["filename"]).name)) as file:
                for batch in arrow.ipc.open_stream(file):
                    sizes = {name: batch[name].nbytes // max(1, len(batch)) for name in batch.schema.names}
                    for row in range(len(batch)):
                        tables.append(Table(sizes, partial(_cell, batch, row), f"trajectory {len(tables) + 1}"))
    return tables
