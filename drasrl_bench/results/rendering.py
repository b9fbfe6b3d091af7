"""Tables for a terminal and for Markdown. In each, a name stays text."""

import re
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from drasrl_bench.base import printable
from drasrl_bench.results.grids import MARKS, Entry, Grid

_SIGNS = {"best": "*", "tied": "†", None: ""}
GAP, PIPED_WIDTH = 2, 120


def _texts(grid: Grid) -> list[list[str]]:
    """In a column with marks, the other cells have a space in their place, so that the digits line up."""
    marked = [any(entry.mark for entry in column) for column in zip(*grid.rows, strict=True)]
    return [
        [
            printable(entry.text) + _SIGNS[entry.mark].ljust(some * (row is not grid.rows[0]))
            for entry, some in zip(row, marked, strict=True)
        ]
        for row in grid.rows
    ]


def _widths(grid: Grid) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*_texts(grid), strict=True)]


def _width(grid: Grid) -> int:
    return sum(width + GAP for width in _widths(grid)) - GAP


def print_rich(grids: Sequence[Grid], stderr: bool = False) -> None:
    """No figure is ever cut to fit, and a note that several tables have is printed under the first."""
    console, said = Console(highlight=False, soft_wrap=True, stderr=stderr), set[str]()
    for grid in grids:
        if _width(grid) > (console.width if console.is_terminal else PIPED_WIDTH) and not grid.prose:
            grid = min(grid, grid.turned(), key=_width)
        lines, widths = [], _widths(grid)
        for row, texts in zip(grid.rows, _texts(grid), strict=True):
            parts = []
            for index, (entry, text, width) in enumerate(zip(row, texts, widths, strict=True)):
                style = "bold" if entry.mark == "best" else "dim italic" if entry.quoted else ""
                padded = [(text, style), (" " * (width - cell_len(text)), "")]
                parts.append(Text.assemble(*(padded if grid.prose or not index else reversed(padded))))
            lines.append(Text(" " * GAP).join(parts))
            lines[-1].rstrip()
        lines.insert(1, Text("─" * _width(grid) if console.encoding.startswith("utf") else "-" * _width(grid)))
        notes = [note.replace(MARKS, MARKS.replace("Bold", "*")) for note in grid.notes if note not in said]
        said.update(grid.notes)
        caption = textwrap.fill(printable(grid.caption), PIPED_WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in [Text(caption, "bold"), *lines, *(Text(printable(note), "dim") for note in notes)]:
            console.print(line)
        if grid is not grids[-1]:
            console.print()


def markdown_text(text: str) -> str:
    return (
        re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", printable(text))
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
    )


def markdown(grid: Grid) -> str:
    def cell(entry: Entry) -> str:
        mark = "**" if entry.mark == "best" else "*" if entry.quoted else ""
        return f"{mark}{markdown_text(entry.text.strip())}{mark}" + "†" * (entry.mark == "tied")

    rows = [[cell(entry) for entry in row] for row in grid.rows]
    rows.insert(1, [":--", *[":--" if grid.prose else "--:"] * (len(rows[0]) - 1)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([markdown_text(grid.caption), table, *map(markdown_text, grid.notes)]) + "\n"
