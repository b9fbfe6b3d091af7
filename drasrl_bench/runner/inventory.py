"""What a store holds, who uses it, and what may go."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from drasrl_bench.base import InputError, digest, write_text
from drasrl_bench.results.files import read_results
from drasrl_bench.runner.store import Store
from drasrl_bench.runner.submissions import Submissions


@dataclass(frozen=True)
class Item:
    folder: Path
    title: str
    key: str
    size: int
    state: Literal["in use", "unused", "unfinished", "damaged"]


@contextmanager
def in_use(root: Path, out: Path) -> Iterator[None]:
    """Keeps pruning away while a command runs, and notes its results' folder: several may share one store."""
    note = root / "users" / f"{digest(str(out))[:16]}.txt"
    if not note.exists():
        write_text(note, str(out))
    name = f"command-{uuid.uuid4().hex}"
    try:
        with Store(root).lock(name):
            yield
    finally:
        with suppress(OSError):
            (root / "locks" / f"{name}.lock").unlink()


def require_idle(root: Path) -> None:
    def refuse() -> None:
        raise InputError(f"{root}: a command is using this cache. Prune when it has ended.")

    for file in (root / "locks").glob("command-*.lock"):
        with Store(root).lock(file.stem, refuse):
            pass
    if Submissions(root).active():
        refuse()


def take_inventory(root: Path, out: Path) -> tuple[list[Item], list[str]]:
    """The store's items, and the problems of results that cannot be read."""
    if not (root / "locks").is_dir():
        raise InputError(
            f"{root}: there is no cache here. Name its results with --out, or the cache itself with --cache."
        )
    users = [out, *(Path(note.read_text(encoding="utf-8")) for note in (root / "users").glob("*.txt"))]
    results, problems = read_results([folder for folder in users if folder.is_dir()])
    used = {stage.key for result in results.values() for stage in result.stages.values()}
    items = []
    for folder in [*sorted(root.glob("artifacts/*-*")), *sorted(root.glob("partial/*-*"))]:
        stage, _, key = folder.name.partition("-")
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        if folder.parent.name == "partial":
            items.append(Item(folder, f"checkpoint of {stage}", key, size, "unfinished"))
        elif manifest := Store(root).manifest(stage, key):
            items.append(Item(folder, manifest.title, key, size, "in use" if key in used else "unused"))
        else:
            items.append(Item(folder, stage, key, size, "damaged"))
    return sorted(items, key=lambda item: item.title), problems


def delete(root: Path, items: Sequence[Item]) -> None:
    require_idle(root)
    for item in items:
        shutil.rmtree(item.folder)
        (root / "logs" / f"{item.folder.name}.log").unlink(missing_ok=True)
