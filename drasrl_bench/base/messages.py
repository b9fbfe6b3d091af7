"""Messages for the user, and how they write names and quantities."""

import re
import sys
from collections.abc import Sequence

SHOWN = 10


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def some(lines: Sequence[str]) -> str:
    """The first few, indented."""
    more = [f"and {len(lines) - SHOWN:,} more"] if len(lines) > SHOWN else []
    return "\n".join(f"  {line}" for line in [*lines[:SHOWN], *more])


def short_name(env: str) -> str:
    """An id without its namespace and version."""
    return re.sub(r"^[\w.:]+/(?=.*-v\d+$)|-v\d+$", "", env)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.{1 if seconds < 100 * length else 0}f} {unit}"
    return f"{seconds:.0f} s"


def size(count: float) -> str:
    """Of so many bytes."""
    if count < 1e5:
        return f"{count / 1e3:.0f} kB"
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.{0 if count >= 1e7 else 1}f} MB"


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name cannot drive a terminal or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
