"""What identifies a user's demonstrations: the bytes that are read, wherever they lie."""

from pathlib import Path

from drasrl_bench.base import InputError, digest, file_digest
from drasrl_bench.base.transactions import LOCK
from drasrl_bench.episodes.formats import sources


def demos_digest(path: Path) -> str:
    """Other files in their folder do not count, and nor does an `--out` within it."""
    if path.is_file():
        return file_digest(path)
    try:
        read = [source for source, _ in sources(path)]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    ours = [lock.parent for source in read for lock in source.rglob(f"*/{LOCK}")]
    files = {
        file.relative_to(path).as_posix(): file
        for source in read
        for file in (source, *source.rglob("*"))
        if file.is_file() and not any(map(file.is_relative_to, ours))
    }
    return digest({name: file_digest(file) for name, file in files.items() if "/." not in f"/{name}"})
