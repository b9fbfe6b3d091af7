"""Small tables of scores, as people type them and spreadsheets save them: `--scores` and `answers.csv`."""

import csv
import io
import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from drasrl_bench.base import InputError
from drasrl_bench.episodes.formats.csv import BOOLEANS, SEPARATORS, TOO_MANY_CELLS
from drasrl_bench.episodes.naming import fold

_NONE = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_WORDS = BOOLEANS | {"skipped": "nan"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""1,200 is twelve hundred in one country, and six fifths in another."""
_CLEARLY_GROUPED = re.compile(r"[-+]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:\s\d{3})+(?:[.,]\d+)?)")


def _ungrouped(text: str) -> str:
    """Without a thousands separator that can be nothing else, as in 1,200.5."""
    return re.sub(r"\s|[.,](?=.*[.,])", "", text) if _CLEARLY_GROUPED.fullmatch(text) else text


def _find_table(text: str, wanted: Mapping[str, Collection[str]]) -> tuple[str, list[str], dict[int, list[str]]]:
    """The separator, the header and the rows by line. All are empty if no row has the wanted columns."""
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader)
        for header in rows:
            if all(any(fold(name) in spellings for name in header) for spellings in wanted.values()):
                numbered = [(reader.line_num, row) for row in rows if any(row) and row != header]
                return separator, header, dict(numbered)
    return "", [], {}


class ScoreSheet:
    """The rows under the first header that has all the wanted columns, each by any of its folded spellings."""

    def __init__(self, path: Path, wanted: Mapping[str, Collection[str]], advice: str = "") -> None:
        separator, header, rows = _find_table(path.read_text(encoding="utf-8-sig"), wanted)
        if not header:
            raise InputError(f"no header names the columns, as in: {','.join(wanted)}.{advice}")
        self._separator, self.names = separator, dict[str, str]()
        for key, spellings in wanted.items():
            self.names[key], *others = (name for name in header if fold(name) in spellings)
            if others:
                raise InputError(f"'{self.names[key]}' and '{others[0]}' could both be the column {key}. Keep one.")
        self.rows: dict[int, dict[str, str]] = {}
        """The wanted cells, by line."""
        for line, row in rows.items():
            if any(row[len(header) :]):
                raise InputError(TOO_MANY_CELLS.format(line, len(header)))
            cells = dict(zip(header, row, strict=False))
            self.rows[line] = {key: cells.get(name, "") for key, name in self.names.items()}

    def scores(self) -> dict[int, float | None]:
        """By line: None for an empty cell, and NaN for `skipped`."""
        cells = {line: row["score"].casefold().replace("−", "-") for line, row in self.rows.items()}
        cells = {line: _WORDS.get(text) or _ungrouped(text) for line, text in cells.items() if text not in _NONE}
        plain = [text for text in cells.values() if not _GROUPED.fullmatch(text) and text not in ("0", "nan")]
        decimal_marks = "".join(plain) + "." * (self._separator == ",")
        scores: dict[int, float | None] = dict.fromkeys(self.rows)
        for line, text in cells.items():
            said = f"on line {line}, {self.names['score']} is '{self.rows[line]['score']}'"
            if not re.fullmatch(r"nan|[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", text):
                raise InputError(f"{said}, which is not a number.")
            scores[line] = score = float(text.replace(",", "."))
            if math.isinf(score):
                raise InputError(f"{said}, which is too large.")
            # Where all are written so, either reading gives the same order.
            if (grouped := _GROUPED.fullmatch(text)) and plain and grouped[1] not in decimal_marks:
                raise InputError(
                    f"{said}, which may be {score:g} or {score * 1000:.0f}. Write it with no thousands separator, or"
                    " with a fourth decimal."
                )
        return scores
