"""CSV with a row a step."""

import csv
import itertools
import re
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.episodes.errors import check_size
from drasrl_bench.episodes.formats.table import Table
from drasrl_bench.episodes.naming import RoleMap, recognised

HEADER_WITHIN = 20
SEPARATORS = ",;\t|"
BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
TOO_MANY_CELLS = "line {} has more cells than the header's {}. With decimal commas, separate cells by semicolons."


def _header(path: Path, mapping: RoleMap) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its names. Titles and empty rows may stand above it."""
    with path.open(encoding="utf-8-sig") as file:
        rows = [
            (number, mark, [name.strip() for name in next(csv.reader([line], delimiter=mark, skipinitialspace=True))])
            for number, line in enumerate(itertools.islice(file, HEADER_WITHIN), 1)
            for mark in SEPARATORS
        ]

    def header_score(names: list[str]) -> tuple[int, int]:
        words = sum(bool(re.match(r"(?!(true|false|nan)$)[^\W\d]", name, re.I)) for name in names)
        return (recognised(names, mapping) if len(names) > 1 else 0), words

    best = max(rows, key=lambda row: header_score(row[2]), default=(0, "", []))
    if header_score(best[2]) < (0, 2):
        example = ",".join(name for names in mapping.values() for name in names)
        raise InputError(f"no header names the columns, as in: {example or 'episode,obs_0,obs_1,action_0,reward'}")
    return best


def _cells(path: Path, line: int, separator: str, width: int) -> Any:
    """The rows under the header, indexed by their lines."""
    import pandas as pd

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            cells = pd.read_csv(
                path,
                sep=separator,
                encoding="utf-8-sig",
                skiprows=line,
                names=range(width + 1),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise InputError(f"a row does not fit the header's {width} columns ({str(error).strip()}).") from error
    cells.index += line + 1
    for position in cells:
        if cells[position].dtype.kind not in "biuf":
            cells[position] = cells[position].astype("string").str.strip().replace("", None)
    cells = cells.dropna(how="all")
    if (surplus := cells[width].notna()).any():
        raise InputError(TOO_MANY_CELLS.format(surplus.idxmax(), width))
    if not len(cells):
        raise InputError("there are no rows under the header.")
    return cells


class _Sheet:
    """Columns as numbers, NaN where a cell is empty."""

    def __init__(self, cells: Any, names: list[str], separator: str) -> None:
        self._cells, self._names, self._commas_allowed = cells, names, separator != ","
        self._marks: set[str] = set()

    def _column(self, name: str) -> Any:
        if self._names.count(name) > 1:
            raise InputError(f"the column '{name}' is given twice.")
        return self._cells[self._names.index(name)]

    def labels(self, name: str) -> tuple[np.ndarray, Any]:
        """An empty cell goes on with the one above."""
        return self._column(name).ffill().factorize()

    def numbers(self, name: str) -> np.ndarray:
        column = self._column(name)
        if column.dtype.kind in "biuf":
            self._note_decimal_mark(".", self._commas_allowed and (column.astype(float) % 1).any())
            return column.to_numpy(dtype=float, copy=True)
        # `(0.5)` is no tuple: it is how a spreadsheet may write a negative number.
        if column.str.match(r"\[|\(.*,[ )]").any():
            return self._vectors(name, column)
        if self._commas_allowed:
            for mark in ".,":
                self._note_decimal_mark(mark, column.str.contains(mark, regex=False).any())
        return self._parsed(name, column, self._commas_allowed)

    def _note_decimal_mark(self, mark: str, seen: bool) -> None:
        if seen:
            self._marks.add(mark)
        if len(self._marks) > 1:
            raise InputError(
                "numbers are written with both ',' and '.', so the decimal mark is unclear. Use one, with no"
                " thousands separator."
            )

    def _vectors(self, name: str, column: Any) -> np.ndarray:
        """Cells such as `[0.5, 1]` or `[0.5 1.]`, which is how pandas writes a list or an array."""
        parts = column.str.replace(r"[\[\](),]", " ", regex=True).str.split(expand=True)
        return np.stack([self._parsed(name, parts[part].astype("string"), False) for part in parts], axis=1)

    @staticmethod
    def _parsed(name: str, column: Any, decimal_comma: bool) -> np.ndarray:
        import pandas as pd

        text = column.str.lower().str.replace("−", "-").replace(BOOLEANS)
        text = text.str.replace(",", ".") if decimal_comma else text
        if (wrong := text.notna() & pd.to_numeric(text, errors="coerce").isna()).any():
            line = wrong.idxmax()
            raise InputError(f"on line {line}, {name} is '{column[line]}', which is not a number.")
        return text.to_numpy(dtype=object, na_value="nan").astype(float)


def open_csv(path: Path, mapping: RoleMap, stack: ExitStack) -> list[Table]:
    check_size(path.stat().st_size)
    line, separator, names = _header(path, mapping)
    cells = _cells(path, line, separator, len(names))
    sheet, sizes = _Sheet(cells, names, separator), {name: 8 * len(cells) for name in names if name}
    return [Table(sizes, sheet.numbers, lines=cells.index.to_numpy(), read_labels=sheet.labels)]
