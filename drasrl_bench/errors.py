"""The errors that reach users as a message, with no traceback."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input, found before any work. Commands exit with status 2."""


class JobError(RuntimeError):
    """A job cannot go on, for a reason that its message fully explains."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them when none is near."""
    folded = {option.casefold(): option for option in valid}
    near = difflib.get_close_matches(name.strip().casefold(), folded, n=1)
    if near:
        return f"Did you mean '{folded[near[0]]}'?"
    if not folded:
        return "There are none to choose from."
    return f"Choose from: {', '.join(sorted(folded.values())[:30])}{', …' if len(folded) > 30 else ''}."


def describe(error: BaseException) -> str:
    """An exception as one message; its type is named unless the message was written for users."""
    return str(error) if isinstance(error, InputError | JobError) else f"{type(error).__name__}: {error}"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, from the '{extra}' extra. In the drasrl-bench checkout: pip install \".[{extra}]\""
        ) from error
