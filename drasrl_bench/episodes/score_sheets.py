"""Small tables of scores, as people type them and spreadsheets save them: `--scores` and `answers.csv`."""

import csv
import io
import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from drasrl_bench.base import InputError
from drasrl_bench.episodes.roles import fold

_NONE = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0", "skipped": "nan"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""1,200 is twelve hundred in one country, and six fifths in another."""
_CLEARLY_GROUPED = re.compile(r"[-+]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:\s\d{3})+(?:[.,]\d+)?)")


def _ungrouped(text: str) -> str:
    """Without a thousands separator that can be nothing else, as in 1,200.5."""
    return re.sub(r"\s|[.,](?=.*[.,])", "", text) if _CLEARLY_GROUPED.fullmatch(text) else text


class ScoreSheet:
    """The rows under the first header that has all the wanted columns, each by any of its folded spellings."""

    def __init__(self, path: Path, wanted: Mapping[str, Collection[str]], if_another: str = "") -> None:
        try:
            text = path.read_text(encoding="utf-8-sig")
            for self._separator in ",;\t|":
                reader = csv.reader(io.StringIO(text), delimiter=self._separator, skipinitialspace=True)
                rows = ([cell.strip() for cell in row] for row in reader)
                for head in rows:
                    places = {key: [at for at, cell in enumerate(head) if fold(cell) in wanted[key]] for key in wanted}
                    if all(places.values()):
                        numbered = [(reader.line_num, row) for row in rows if any(row) and row != head]
                        self._take(head, places, dict(numbered))
                        return
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError("this is not UTF-8 text. Save it as CSV UTF-8.") from error
        raise InputError(f"no header names the columns, as in: {','.join(wanted)}.{if_another}")

    def _take(self, head: list[str], places: dict[str, list[int]], rows: dict[int, list[str]]) -> None:
        for key, found in places.items():
            if len(found) > 1:
                raise InputError(f"'{head[found[0]]}' and '{head[found[1]]}' could both be the column {key}. Keep one.")
        for line, row in rows.items():
            if any(row[len(head) :]):
                raise InputError(
                    f"line {line} has more cells than the header's {len(head)}. With decimal commas, separate cells by"
                    " semicolons."
                )
        self.names = {key: head[at] for key, (at,) in places.items()}
        self.rows = {
            line: {key: row[at] if at < len(row) else "" for key, (at,) in places.items()} for line, row in rows.items()
        }
        """The wanted cells, by line."""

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
