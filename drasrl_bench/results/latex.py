"""Tables for LaTeX with booktabs. A name stays text."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from drasrl_bench.base import printable
from drasrl_bench.results.grids import Entry, Grid

COLUMN, PAGE, LONGEST_CELL = 48, 100, 45
"""In characters of the small size: a column of a two-column article, its page, and a cell that need not wrap."""
WIDEST, WRAPPED = 120, 32
"""In those of the smallest size: the page, and a cell that wraps."""
MOST_LINES = 40
_ONLY_IN_T1 = "«»ÐðÞþĄąĘęĮįŲųĐđŊŋ"
_NO_GLYPH = "ĦħĸĿŀŉŦŧſ"
_SPELT = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "–": "--",
    "−": "$-$",
    "…": r"\ldots{}",
    "†": r"$\dagger$",
    **{
        letter: f"$\\{name}$"
        for letter, name in zip(
            "αβγδεηλμρστω",
            ("alpha", "beta", "gamma", "delta", "epsilon", "eta", "lambda", "mu", "rho", "sigma", "tau", "omega"),
            strict=True,
        )
    },
}


def _character(character: str) -> str:
    if character in _SPELT:
        return _SPELT[character]
    if character in _ONLY_IN_T1:
        return rf"{{\fontencoding{{T1}}\selectfont {character}}}"
    if (character < "\u0180" and character not in _NO_GLYPH) or character in "ȘșȚț":
        return character
    return f"(U+{ord(character):04X})"


def latex_text(text: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so one beyond Europe's letters is given by its number."""
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _length(text: str) -> int:
    return len(text) + len("U+0000)") * latex_text(text).count("(U+")


def _widths(grid: Grid) -> list[int]:
    return [max(_length(entry.text) for entry in column) for column in zip(*grid.rows, strict=True)]


def _width(grid: Grid) -> int:
    return sum(width + 2 for width in _widths(grid))


def tabular(grid: Grid) -> str:
    def cell(entry: Entry) -> str:
        text = re.sub(r"(^| to )-(?=\d)", r"\1$-$", latex_text(entry.text))
        if entry.quoted:
            return rf"\textit{{{text.strip()}}}" if text[0] != " " else rf"\quad\textit{{{text.strip()}}}"
        return rf"\textbf{{{text}}}" if entry.mark == "best" else text + r"\rlap{$^\dagger$}" * (entry.mark == "tied")

    head, *body = [" & ".join(map(cell, row)) + r" \\" for row in grid.rows]
    columns = "".join(
        r"p{0.27\linewidth}" if width > LONGEST_CELL else "r" if index and not grid.prose else "l"
        for index, width in enumerate(_widths(grid))
    )
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _float(grid: Grid, caption: str, label: str) -> str:
    kind, size = "table*" if _width(grid) > COLUMN else "table", "scriptsize" if _width(grid) > PAGE else "small"
    lines = [
        rf"\begin{{{kind}}}[tbp]",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{tab:{label}}}",
        rf"\smallskip\centering\{size}\setlength{{\tabcolsep}}{{4pt}}",
        tabular(grid).rstrip(),
        *(rf"\par\smallskip {{\footnotesize {latex_text(note)}\par}}" for note in grid.notes),
        rf"\end{{{kind}}}",
    ]
    return "\n".join([*lines, ""])


def _parts(grid: Grid) -> Iterator[list[list[Entry]]]:
    """Each fits a page, and repeats the first row and the first column."""
    first, *widths = (2 + (WRAPPED if width > LONGEST_CELL else width) for width in _widths(grid))
    spans, used = [[0]], first
    for column, width in enumerate(widths, 1):
        if used + width > WIDEST and len(spans[-1]) > 1:
            spans, used = [*spans, [0]], first
        spans[-1].append(column)
        used += width
    (head, *body), size = grid.rows, MOST_LINES // (1 if max(_widths(grid)) <= LONGEST_CELL else 4)
    for span, start in itertools.product(spans, range(0, max(len(body), 1), size)):
        yield [[row[column] for column in span] for row in (head, *body[start : start + size])]


def latex(grid: Grid) -> str:
    """A float, which spans both columns if it is too wide for one, or several if it is too large for a page."""
    if _width(grid) > COLUMN and grid.rows[0][0].text == "Environment" and not grid.rows[-1][0].quoted:
        grid = min(grid, grid.turned(), key=_width)
    caption = re.sub(r"^Table \d+\. ", "", grid.caption)  # the document numbers it
    label = "-".join(re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", grid.label).lower()))
    floats, parts = ["% needs \\usepackage{booktabs}\n"], list(_parts(grid))
    for number, rows in enumerate(parts, 1):
        part, later = replace(grid, rows=rows, notes=grid.notes * (number == len(parts))), number > 1
        floats.append(_float(part, caption + " (Continued.)" * later, label + f"-{number}" * later))
    return "".join(floats)
