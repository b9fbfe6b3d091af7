"""Writing files whole, hashing them, and naming them safely."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from drasrl_bench.base.errors import InputError

Location = str | os.PathLike[str]
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A failed write to an open file names no file, and one to a temporary file names that: make it name `path`."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or Path(error.filename).name.startswith(f".{path.name}.")):
            error.filename, error.filename2 = str(path), None
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` once the block has written it. A failure leaves `path` as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with writing(path):
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def make_folder(path: Path) -> None:
    """Make an output folder before any work depends on it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot make this folder: {error.strerror}.") from error
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: this folder cannot be written to.")


def require_free(path: Path, force: bool) -> None:
    """For a command whose output is one file."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file is to go.")
    if path.exists() and not force:
        raise InputError(f"{path} is there already. Give another name, or --force to replace it.")
    make_folder(path.parent)


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path, pattern: str = "*") -> str:
    """The SHA-256 of a file's bytes, or of the names and bytes of a folder's visible files that match `pattern`."""
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in path.rglob(pattern) if file.is_file()}
        return digest({name: file_digest(file) for name, file in files.items() if "/." not in f"/{name}"})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def safe_name(name: str) -> str:
    """`name` as one path component that every common file system takes."""
    safe = re.sub(r"[^\w.+=,-]+", "_", name).strip(".").lstrip("-") or "_"
    safe = safe.encode()[:200].decode(errors="ignore")
    return f"_{safe}" if _WINDOWS_DEVICE.match(safe) else safe


def bundled(relative: str) -> Path:
    """A folder of the repository that the wheel carries too."""
    package = Path(__file__).parents[1]
    root = package / "bundled"
    return (root if root.is_dir() else package.parent) / relative
