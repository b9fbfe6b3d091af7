"""Names as people type and read them."""

import re


def short_name(env: str) -> str:
    """An id without its namespace and version."""
    return re.sub(r"^[\w.:]+/(?=.*-v\d+$)|-v\d+$", "", env)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name cannot drive a terminal or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
