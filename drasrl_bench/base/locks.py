"""Locks between commands. They end with their process, so a killed command leaves none behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[bool]:
    """Yields False where the file system has no locks. `waiting` is called before any wait, and may raise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A soft lock is a file's mere existence, which outlives a killed job.
    lock = FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        waiting()
        lock.acquire(poll_interval=0.05)
    except (OSError, NotImplementedError):
        pass
    try:
        yield lock.is_locked
    finally:
        lock.release()
