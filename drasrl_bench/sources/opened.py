"""Which files a user's code reads in this process, and when each module ran. Python's audit events tell both."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from drasrl_bench.base import file_digest, is_library

SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/")
REMEMBERED_BYTES = 2**24


@lru_cache(maxsize=4096)
def _large_digest(path: Path, *status: int) -> str:
    return file_digest(path)


def content_hash(path: Path) -> str | None:
    """Of a file, or of a package's source. None if it is gone. A large file is read again only once it was touched."""
    try:
        status = path.stat()
        if status.st_size > REMEMBERED_BYTES:
            return _large_digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return file_digest(path, "*.py")
    except OSError:
        return None


def _touched_since(path: str, moment: float) -> bool:
    with suppress(OSError):
        status = Path(path).stat()
        return any(moment < then <= time.time() for then in (status.st_mtime, status.st_ctime))
    return False


@dataclass
class _AuditHook:
    """An audit hook cannot be removed, so a process has one of these."""

    owner: str | None = None
    since: float = 0.0
    read: dict[str, dict[str, str | None]] = field(default_factory=lambda: defaultdict(dict))
    """By owner, each file's hash when it was first opened. None for one that is no input: the code made it."""
    ran: dict[str, float] = field(default_factory=dict)

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self.ran[getattr(arguments[0], "co_filename", "")] = time.time()
        elif event == "open" and self.owner and isinstance(arguments[0], str | os.PathLike):
            with suppress(OSError, ValueError):
                self._opened(self.owner, os.fsdecode(arguments[0]), arguments[2] & (os.O_WRONLY | os.O_RDWR))

    def _opened(self, owner: str, name: str, to_write: bool) -> None:
        if not _called_by_user_code(sys._getframe(2), owner.partition(".")[0]):
            return
        path = Path(source_from_cache(name) if name.endswith(".pyc") else name).absolute()
        if to_write:
            self.read[owner][str(path)] = None
        elif str(path) not in self.read[owner] and path.is_file() and _is_user_file(str(path)):
            self.read[owner][str(path)] = None if _touched_since(str(path), self.since) else content_hash(path)


@lru_cache(maxsize=4096)
def _is_user_file(filename: str) -> bool:
    return not (filename.startswith(("<frozen", "<string", *SYSTEM_FOLDERS)) or is_library(filename))


def _called_by_user_code(frame: FrameType | None, package: str) -> bool:
    """Whether the user's code, or their installed `package`, stands between this frame and the harness."""
    while frame and (top := str(frame.f_globals.get("__name__")).partition(".")[0]) != "drasrl_bench":
        if top == package or _is_user_file(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


@cache
def _hook() -> _AuditHook:
    sys.addaudithook(hook := _AuditHook())
    return hook


def watch(owner: str | None) -> None:
    """From now on, what a user's code opens is `owner`'s: the module of an environment or a judge."""
    if owner or _hook.cache_info().currsize:
        _hook().owner, _hook().since = owner, time.time()


@contextmanager
def watching(owner: str) -> Iterator[None]:
    before = _hook().owner, _hook().since
    watch(owner)
    try:
        yield
    finally:
        _hook().owner, _hook().since = before


def opened_by(owner: str) -> dict[str, str | None]:
    """All in this process, since code may keep in memory what it read for an earlier stage."""
    return _hook().read[owner]


def forget_edited(owner: str) -> bool:
    """True if any of its files was. Each is noted anew when it is next opened."""
    read = opened_by(owner)
    changed = [name for name, sha in list(read.items()) if sha and content_hash(Path(name)) != sha]
    for name in changed:
        del read[name]
    return bool(changed)


def may_be_outdated(source: str) -> bool:
    """Whether a module's file was touched after it ran, or it ran before any watching."""
    return _touched_since(source, _hook().ran.get(source, 0.0))


def note_inputs(files: dict[str, str], owner: str, folders: Sequence[str], known: Collection[str] = ()) -> None:
    """Bring `files` up to date with what `owner` has opened outside `known`.

    Each is named by its place in `folders`, so that a copy of the project elsewhere checks its own.
    """
    for name, sha in list(opened_by(owner).items()):
        path = Path(os.path.normpath(name))
        place = next((path.relative_to(folder) for folder in folders if path.is_relative_to(folder)), path).as_posix()
        if not sha:
            files.pop(place, None)
        elif place not in files and path.exists() and not any(map(path.resolve().is_relative_to, known)):
            files[place] = sha


def hash_now(name: str, folders: Sequence[str]) -> str | None:
    """Of a file as `note_inputs` names it."""
    return next(filter(None, (content_hash(Path(folder, name)) for folder in folders or [""])), None)


def edited(files: Mapping[str, str], folders: Sequence[str]) -> list[str]:
    return [name for name, sha in files.items() if hash_now(name, folders) != sha]
