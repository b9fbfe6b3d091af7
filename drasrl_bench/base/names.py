"""Names as people type and read them."""

import re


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
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.{0 if count >= 1e7 else 1}f} MB"


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name cannot drive a terminal or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
