"""Tables for a terminal and for Markdown. In each, a name stays text."""

import re
import sys
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from drasrl_bench.names import printable
from drasrl_bench.reporting.grids import Entry, Grid


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def _width(grid: Grid) -> int:
    return sum(width + 3 for width in _widths([[printable(entry.text) for entry in row] for row in grid.rows]))


def print_rich(grids: Sequence[Grid]) -> None:
    console = Console(highlight=False)
    for grid in grids:
        if sys.stdout.isatty() and _width(grid) > console.width:
            grid = min(grid, grid.turned(), key=_width)
        head, *body = [
            [
                Text(printable(entry.text), "bold" if entry.bold else "dim italic" if entry.quoted else "")
                for entry in row
            ]
            for row in grid.rows
        ]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for index, text in enumerate(head):
            table.add_column(text, justify="right" if index else "left", no_wrap=True)
        for row in body:
            table.add_row(*row)
        console.print(Text(printable(grid.title), "bold"), soft_wrap=True)
        # No figure is ever cut to fit.
        Console(highlight=False, width=max(console.width, _width(grid))).print(table)
        for note in [*grid.notes, ""]:
            console.print(Text(printable(note), "dim"), soft_wrap=True)


def markdown_text(text: str) -> str:
    return (
        re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", printable(text))
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
    )


def markdown(grid: Grid) -> str:
    def cell(entry: Entry) -> str:
        mark = "**" if entry.bold else "*" if entry.quoted else ""
        return f"{mark}{markdown_text(entry.text)}{mark}"

    rows = [[cell(entry) for entry in row] for row in grid.rows]
    rows.insert(1, [":--", *["--:"] * (len(rows[0]) - 1)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([markdown_text(grid.title), table, *map(markdown_text, grid.notes)]) + "\n"
