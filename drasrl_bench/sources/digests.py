"""Hashing source code, so that the cache can tell an edit."""

import ast
import inspect
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from drasrl_bench.base import InputError, digest, file_digest, is_library

OUR_PACKAGES = ("drasrl_bench", "drasrl_learners", "drasrl_backends")
"""Their `__init__.py` only gathers names. Following its imports would tie each stage to the code of all others."""


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Every name in an import statement that may be a module. A relative one keeps its leading dots."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (base := "." * node.level + (node.module or ""))
            yield from (f"{base}.{alias.name}" if node.module else base + alias.name for alias in node.names)


def neighbours(module: Path) -> list[Path]:
    """The modules and packages beside a lone module that it imports, itself or through such modules."""
    if module.parent.name in ("site-packages", "dist-packages"):  # there, they would be every library it uses
        return []
    found = [module]
    for path in found:
        imported = imported_names(ast.parse(path.read_bytes(), str(path))) if path.suffix == ".py" else ()
        for name in sorted({name.partition(".")[0] for name in imported} - {"", "drasrl_bench"}):
            package, file = module.parent / name, module.parent / f"{name}.py"
            # A folder needs no __init__.py to be imported from.
            neighbour = package if (package / "__init__.py").is_file() or not file.exists() else file
            shadowed = neighbour.is_dir() and name in sys.stdlib_module_names
            if neighbour.exists() and not shadowed and neighbour not in found:
                found.append(neighbour)
    return found[1:]


def source_files(module_name: str) -> list[Path]:
    """The folder of the package that holds an imported module, or a lone module and its neighbours."""
    top = sys.modules[module_name.partition(".")[0]]
    if getattr(top, "__file__", None) is None:  # a namespace package, which others may share
        top = sys.modules[module_name]
    if not getattr(top, "__file__", None):
        raise InputError(f"The module '{module_name}' has no file, so its edits could not be told. Save it as a file.")
    path = Path(top.__file__ or "")
    return [path.parent] if path.name == "__init__.py" else [path, *neighbours(path)]


def source_digest(module_name: str) -> str:
    return digest([file_digest(part, "*.py") for part in source_files(module_name)])


@cache
def _parsed(path: Path, edited: int) -> tuple[str, list[str]]:
    """A hash of a file's code, less comments and docstrings; and the modules that it may import."""
    tree = ast.parse(path.read_bytes(), str(path))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return digest(ast.dump(tree)), list(imported_names(tree))


def run_source(module_name: str) -> str:
    """A hash of the code that an imported module runs: its own, and all that it imports from its package."""
    top = module_name.partition(".")[0]
    if not (root := source_files(module_name)[0]).is_dir():
        return source_digest(module_name)
    hashes, waiting = dict[str, str](), [module_name]
    for name in waiting:
        base = root.joinpath(*name.split(".")[1:])
        files = [file for file in (base / "__init__.py", base.with_suffix(".py")) if file.is_file()]
        if files and name not in hashes and (name not in OUR_PACKAGES or name == module_name):
            hashes[name], imported = _parsed(files[0], files[0].stat().st_mtime_ns)
            package = name if files[0].name == "__init__.py" else name.rpartition(".")[0]
            waiting += [full for one in imported if (full := resolve_name(one, package)).partition(".")[0] == top]
    return digest(hashes)


def _as_text(value: Any, seen: set[int]) -> Iterator[str]:
    """A user's class or function as text, with the globals that it names. A library's objects count by their type."""
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, np.ndarray | np.generic):
        yield repr(value.tolist())
    elif id(value) not in seen:
        seen.add(id(value))
        yield type(value).__qualname__
        for part in _children(value):
            yield from _as_text(part, seen)


def _names_in(code: CodeType) -> list[str]:
    nested = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names_in(part)]
    return [*code.co_names, *nested]


def _is_own(module: ModuleType | None) -> bool:
    file = getattr(module, "__file__", None)
    return not is_library(file) if file else getattr(module, "__name__", "") not in sys.builtin_module_names


def _children(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if isinstance(value, property | staticmethod | classmethod):
        return [value.fget if isinstance(value, property) else value.__func__]
    if inspect.isfunction(value) and not is_library(value.__code__.co_filename):
        names = _names_in(value.__code__)
        named = [value.__globals__.get(name) for name in names]
        named += [vars(part).get(name) for part in named if inspect.ismodule(part) and _is_own(part) for name in names]
        closure = inspect.getclosurevars(value).nonlocals.values()
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *named, *closure]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.isclass(value):
        own = [part for name, part in vars(value).items() if name != "__firstlineno__"]
        return [*value.__bases__, *own] if _is_own(sys.modules.get(value.__module__)) else []
    if isinstance(value, SimpleNamespace | Namespace) or _is_own(sys.modules.get(type(value).__module__)):
        return [type(value), getattr(value, "__dict__", None)]
    return []


def code_digest(value: Any) -> str:
    """A hash of classes and functions as they are in this process, where their files may be missing or edited."""
    return digest(list(_as_text(value, set())))
