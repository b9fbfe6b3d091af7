"""Importing code that the user names."""

import ast
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from drasrl_bench.base import InputError, describe_with_line, is_library, suggest
from drasrl_bench.sources.digests import imported_names
from drasrl_bench.sources.opened import forget_edited, may_be_outdated, opened_by, watching


@contextmanager
def no_bytecode() -> Iterator[None]:
    """Cached bytecode can miss an edit made within the same second."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def _named_in(module: ModuleType) -> Iterator[str]:
    """What may be a module: all that it imports, and the first part of a text such as an entry point."""
    tree = ast.parse(Path(module.__file__ or "").read_bytes())
    for name in imported_names(tree):
        with suppress(ImportError):
            yield importlib.util.resolve_name(name, module.__package__)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and ":" in node.value:
            yield node.value.partition(":")[0]


def _own_modules(name: str, files: Collection[str]) -> list[ModuleType]:
    """The user's loaded modules that `name` leads to, or that are in `files`, each after those that it imports."""
    sources = {key: getattr(module, "__dict__", {}).get("__file__") for key, module in sys.modules.copy().items()}
    names, found = [name, *(key for key, file in sources.items() if file and file in files)], set[str]()
    for key in names:
        names += [key.rpartition(".")[0]] if "." in key else []
        file = sources.get(key)
        if key not in found and file and file.endswith(".py") and Path(file).is_file() and not is_library(file):
            spec = sys.modules[key].__spec__
            if key != "__main__" and spec and not getattr(spec, "_initializing", False):
                found.add(key)
                names += _named_in(sys.modules[key])
    return [sys.modules[key] for key in sources if key in found]


def _reload(modules: Sequence[ModuleType]) -> None:
    """In place, so that a notebook's names for them stay good."""
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    names = {module.__name__ for module in modules}
    # Code may register an id only if it is not there yet.
    ids = [key for key, spec in registry.items() if getattr(spec.entry_point, "__module__", None) in names]
    earlier = {key: registry.pop(key) for key in ids}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            for module in modules:
                importlib.reload(module)
    finally:
        registry.update(earlier | registry)


def import_from(name: str, folders: Sequence[str]) -> ModuleType:
    """An installed module, or one that lies in these folders, as its files are now.

    A process that outlives an edit, as a notebook does, would otherwise run old code under the new code's key.
    """
    sys.path.extend(folder for folder in folders if folder not in sys.path)
    importlib.invalidate_caches()
    if name.partition(".")[0] in ("gymnasium", "drasrl_bench"):
        return importlib.import_module(name)
    with no_bytecode(), watching(name):
        importlib.import_module(name)
        modules = _own_modules(name, opened_by(name))
        if forget_edited(name) or any(may_be_outdated(str(module.__file__)) for module in modules):
            _reload(modules)
    return sys.modules[name]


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
