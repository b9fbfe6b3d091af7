"""Hashing the source of a user's plugin or environment, so that an edit is never answered from the cache."""

import ast
import sys
from pathlib import Path

from drasrl_bench.files import digest, file_digest


def _imported_names(path: Path) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(ast.parse(path.read_bytes(), str(path))):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - {"drasrl_bench"}


def neighbours(module: Path) -> list[Path]:
    """The modules and packages beside a lone module that it imports, itself or through such modules."""
    if module.parent.name in ("site-packages", "dist-packages"):  # there, they would be every library it uses
        return []
    found = [module]
    for path in found:
        for name in sorted(_imported_names(path)) if path.suffix == ".py" else ():
            package, file = module.parent / name, module.parent / f"{name}.py"
            neighbour = package if (package / "__init__.py").is_file() else file
            if neighbour.exists() and neighbour not in found:
                found.append(neighbour)
    return found[1:]


def source_digest(module_name: str) -> str:
    """A hash of all the source of the package that holds an imported module, or of a lone module and its neighbours."""
    top = sys.modules[module_name.partition(".")[0]]
    if getattr(top, "__file__", None) is None:  # a namespace package, which others may share
        top = sys.modules[module_name]
    path = Path(top.__file__ or "")
    parts = [path.parent] if path.name == "__init__.py" else [path, *neighbours(path)]
    return digest([file_digest(part, "*.py") for part in parts])
