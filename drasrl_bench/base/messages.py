"""Messages for the user, on standard error."""

import sys
from collections.abc import Sequence

from drasrl_bench.base.names import printable

SHOWN = 10


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def some(lines: Sequence[str]) -> str:
    """The first few, indented."""
    more = [f"and {len(lines) - SHOWN:,} more"] if len(lines) > SHOWN else []
    return "\n".join(f"  {line}" for line in [*lines[:SHOWN], *more])
