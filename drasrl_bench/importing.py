"""Importing code that the user names."""

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from drasrl_bench.errors import InputError, describe_with_line, suggest


@contextmanager
def no_bytecode() -> Iterator[None]:
    """Cached bytecode can miss an edit made within the same second."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def import_from(name: str, folders: Sequence[str]) -> ModuleType:
    """An installed module, or one that lies in these folders."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)
    importlib.invalidate_caches()
    with no_bytecode():
        return importlib.import_module(name)


def named_function(text: str, folders: Sequence[str]) -> Callable[..., Any]:
    """The function that MODULE:FUNCTION names."""
    name, _, wanted = text.rpartition(":")
    if not name or not wanted:
        raise InputError("write MODULE:FUNCTION, such as my_file:act for the function act in my_file.py.")
    try:
        module = import_from(name.removesuffix(".py"), folders)
    except (Exception, SystemExit) as error:
        raise InputError(f"the module '{name}' cannot be imported: {describe_with_line(error)}") from error
    if not callable(function := getattr(module, wanted, None)):
        names = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"the module '{name}' has no function '{wanted}'. {suggest(wanted, names)}")
    return function
