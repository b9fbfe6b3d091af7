"""Names as people type and read them."""

import re


def short_name(env: str) -> str:
    """`Pong` for `ALE/Pong-v5`."""
    return re.sub(r"^ALE/|-v\d+$", "", env)


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name cannot drive a terminal or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
