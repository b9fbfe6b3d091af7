"""Changing several of a user's files together or not at all, and never one that we did not write."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from drasrl_bench.base.errors import InputError
from drasrl_bench.base.files import file_digest, write_text, writing
from drasrl_bench.base.locks import locked

LOCK, WRITTEN = ".lock", ".written.json"
_NAMES, _HASHES = TypeAdapter(list[str]), TypeAdapter(dict[str, str])

Contents = Mapping[Path, bytes | None]
"""What each file is to hold. None deletes it."""


def _beside(path: Path, token: str, role: str) -> Path:
    return path.with_name(f".{path.name}.{token}.{role}")


def _undo(paths: Iterable[Path], token: str) -> None:
    for path in paths:
        if _beside(path, token, "old").exists():
            _beside(path, token, "old").replace(path)
        elif _beside(path, token, "absent").exists():
            path.unlink(missing_ok=True)
        for role in ("new", "absent"):
            _beside(path, token, role).unlink(missing_ok=True)


def _recover(folder: Path) -> None:
    for journal in folder.glob(".changing-*"):
        with suppress(ValidationError):
            _undo([folder / name for name in _NAMES.validate_json(journal.read_bytes())], journal.name[-8:])
        journal.unlink()


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """No other command changes this folder meanwhile. What a killed one left half changed is first put back."""
    with locked(folder / LOCK) as alone:
        if alone:
            _recover(folder)
        yield


def recover(folder: Path) -> None:
    if any(folder.glob(".changing-*")):
        with exclusively(folder):
            pass


def replace_together(folder: Path, contents: Contents) -> None:
    """Within `exclusively(folder)`. The last file goes first and comes last, so it never stands beside older ones."""
    token = uuid.uuid4().hex[:8]
    journal = folder / f".changing-{token}"
    write_text(journal, _NAMES.dump_json([os.path.relpath(path, folder) for path in contents]).decode())
    try:
        for path, content in contents.items():
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                with writing(path), _beside(path, token, "new").open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        for path in reversed(list(contents)):
            if path.exists():
                path.replace(_beside(path, token, "old"))
            elif contents[path] is not None:
                _beside(path, token, "absent").touch()
        for path, content in contents.items():
            if content is not None:
                _beside(path, token, "new").replace(path)
        journal.unlink()
    except BaseException:
        _undo(contents, token)
        journal.unlink(missing_ok=True)
        raise
    for path in contents:
        for role in ("old", "absent"):
            with suppress(OSError):
                _beside(path, token, role).unlink()


def _name(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _written(folder: Path) -> dict[str, str]:
    try:
        return _HASHES.validate_json((folder / WRITTEN).read_bytes())
    except (OSError, ValidationError):
        return {}


def require_ours(folder: Path, paths: Iterable[Path], force: bool, even_ours: bool = False) -> None:
    """Each path must be free or, without `even_ours`, hold what `publish` last wrote there."""
    written = {} if even_ours else _written(folder)
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file is to go. Give another --out.")
        if path.exists() and not force and written.get(_name(path, folder)) != file_digest(path):
            raise InputError(
                f"{path} is there already, with other content. Give another --out, or --force to replace it."
            )


def publish(folder: Path, contents: Contents, force: bool, even_ours: bool = False) -> None:
    """Write the files together, and note in `folder` that they are ours."""
    hashes = {
        path: None if content is None else hashlib.sha256(content).hexdigest() for path, content in contents.items()
    }
    with exclusively(folder):
        changed = {
            path: content
            for path, content in contents.items()
            if (file_digest(path) if path.exists() else None) != hashes[path]
        }
        require_ours(folder, changed, force, even_ours)
        written = _written(folder) | {_name(path, folder): sha for path, sha in hashes.items() if sha}
        replace_together(folder, {folder / WRITTEN: _HASHES.dump_json(written, indent=1), **changed})
