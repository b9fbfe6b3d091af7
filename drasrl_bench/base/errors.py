"""The errors that reach users as a message, with no traceback."""

import difflib
import importlib
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """Bad input, found before any work. Commands exit with status 2."""


class JobError(RuntimeError):
    """A job cannot go on, for a reason that its message fully explains."""


class TransientError(JobError):
    """Its cause lies outside the job, so another try may go on from the last checkpoint."""


class JobsFailed(JobError):
    """Raised once the other jobs have ended."""

    results: Any = None
    """From `run`: those of the jobs that did not fail."""


def nearest(name: str, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The valid name that is most like `name`, whatever their case, if any is near."""
    folded = {option.casefold(): option for option in valid}
    near = difflib.get_close_matches(name.strip().casefold(), folded, n=1, cutoff=cutoff)
    return folded[near[0]] if near else None


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them when none is near."""
    options = sorted({option.casefold(): option for option in valid}.values())
    if (near := nearest(name, options)) is not None:
        return f"Did you mean '{near}'?"
    if not options:
        return "There are none to choose from."
    return f"Choose from: {', '.join(options[:30])}{', …' if len(options) > 30 else ''}."


def describe(error: BaseException) -> str:
    """An exception as one message; its type is named unless the message was written for users."""
    return str(error) if isinstance(error, InputError | JobError) else f"{type(error).__name__}: {error}"


def is_library(file: str | Path) -> bool:
    """Whether a file is of Python, of an installed package or of this one, and so not the user's own."""
    path = Path(file).resolve()
    roots = [Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]]
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(
        path.is_relative_to(root.resolve()) for root in roots
    )


def describe_with_line(error: BaseException) -> str:
    """`describe`, and the last line of the user's own code that the exception passed through."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<") and not is_library(frame.filename)
    ]
    return describe(error) + (f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else "")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, from the '{extra}' extra. In the drasrl-bench checkout:"
            f' pip install -c constraints.txt ".[{extra}]"'
        ) from error
