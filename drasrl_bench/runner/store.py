"""The content-addressed store: get the artifact for a key, or make it."""

import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from drasrl_bench.base import JobError, TransientError, file_digest, write_text
from drasrl_bench.base.locks import locked
from drasrl_bench.pipeline.late_inputs import LateInputs
from drasrl_bench.results.files import Series


class StageLog(BaseModel):
    """How an artifact's making went."""

    title: str
    seconds: float = 0.0
    device: str = "cpu"
    warnings: list[str] = []
    env_steps: int = 0
    logged: dict[str, Series] = {}
    inputs: dict[str, str] = {}
    """A hash of each input's files. One that is made again on another device may differ, under the same key."""
    late_inputs: LateInputs = LateInputs()
    """Those of its inputs too."""


class Manifest(StageLog):
    created: float
    files: dict[str, str]
    """The SHA-256 of each."""


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def folder(self, stage: str, key: str) -> Path:
        return self.root / "artifacts" / f"{stage}-{key}"

    def scratch(self, stage: str, key: str) -> Path:
        """The checkpoints of an artifact that is not finished."""
        return self.root / "partial" / f"{stage}-{key}"

    def log(self, stage: str, key: str) -> Path:
        return self.root / "logs" / f"{stage}-{key}.log"

    def listed(self) -> set[tuple[str, str]]:
        """The stage and key of each artifact."""
        return {folder.name.rpartition("-")[::2] for folder in self.root.glob("artifacts/*")}

    def manifest(self, stage: str, key: str) -> Manifest | None:
        try:
            return Manifest.model_validate_json((self.folder(stage, key) / "manifest.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def intact(self, stage: str, key: str, current: Callable[[Manifest], bool] = lambda manifest: True) -> bool:
        folder, manifest = self.folder(stage, key), self.manifest(stage, key)
        if manifest is None or not current(manifest):
            return False
        return all(
            (folder / name).is_file() and file_digest(folder / name) == sha for name, sha in manifest.files.items()
        )

    def lock(self, name: str, waiting: Callable[[], None] = lambda: None) -> AbstractContextManager[bool]:
        return locked(self.root / "locks" / f"{name}.lock", waiting)

    def get(
        self,
        stage: str,
        key: str,
        make: Callable[[Path, Path], StageLog],
        note: Callable[[str], None] = lambda text: None,
        current: Callable[[Manifest], bool] = lambda manifest: True,
    ) -> Path:
        """The artifact's folder. `make(folder, scratch)` fills a new one."""
        folder, scratch = self.folder(stage, key), self.scratch(stage, key)
        with self.lock(f"{stage}-{key}", lambda: note("waiting for another command that is making it")) as alone:
            if self.intact(stage, key, current):
                return folder
            if folder.exists():
                note(f"the stored {stage} was damaged or out of date, and it is made again")
                shutil.rmtree(folder, ignore_errors=True)
            for abandoned in scratch.glob("new-*") if alone else ():
                shutil.rmtree(abandoned, ignore_errors=True)
            new = scratch / f"new-{uuid.uuid4().hex[:8]}"
            new.mkdir(parents=True)
            try:
                log = make(new, scratch)
                files = {file.name: file_digest(file) for file in new.iterdir()}
                manifest = Manifest(created=time.time(), files=files, **dict(log))
                write_text(new / "manifest.json", manifest.model_dump_json())
                folder.parent.mkdir(exist_ok=True)
                try:
                    new.rename(folder)
                except OSError:
                    if not self.intact(stage, key):  # else another command, with no lock to stop it, finished first
                        raise
            except TransientError:
                raise
            except JobError:
                # The same checkpoint would lead to the same failure.
                shutil.rmtree(scratch, ignore_errors=True)
                raise
            finally:
                shutil.rmtree(new, ignore_errors=True)
                with suppress(OSError):
                    scratch.rmdir()
            if alone or not any(scratch.glob("new-*")):
                shutil.rmtree(scratch, ignore_errors=True)
        return folder
