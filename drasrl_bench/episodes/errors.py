"""Turning whatever goes wrong in reading a user's file into a message that names the file."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager

from drasrl_bench.base import InputError, describe

MAX_BYTES = 8 * 2**30


class DataMismatch(InputError):
    """Data that can be read, but does not fit the environment."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"unpacked, this holds {size / 2**30:,.1f} GB; the limit is {MAX_BYTES / 2**30:g} GB.")


@contextmanager
def errors_at(place: object) -> Iterator[None]:
    """Every failure becomes an InputError that begins with `place`: a file, an episode in it, or None."""
    prefix = f"{place}: " if place else ""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{prefix}{error}") from error
    except OSError as error:
        raise InputError(f"{prefix}cannot read this file: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{prefix}this is not UTF-8 text. Save it as CSV UTF-8.") from error
    except MemoryError as error:
        raise InputError(
            f"{prefix}there is not enough memory for these demonstrations. Use fewer episodes, or a larger machine."
        ) from error


@contextmanager
def library_errors(what: str, advice: str = "") -> Iterator[None]:
    """Turns a library's complaint about a file into a message. Libraries raise all manner of types for one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{what} ({describe(error).rstrip('.')}). {advice}".strip()) from error
