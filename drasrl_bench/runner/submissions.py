"""Which work has been handed to Slurm, and is still in its queue."""

import shutil
import subprocess
from pathlib import Path

from drasrl_bench.base import InputError, write_text


class Submissions:
    """For each piece of work, a file with its task's id and, once it has failed, a file with the reason."""

    def __init__(self, cache: Path) -> None:
        self.folder = cache / "slurm"
        self.logs = self.folder / "logs"

    def failure(self, name: str) -> Path:
        return self.folder / f"{name}.failed"

    def reason(self, name: str) -> str:
        if self.failure(name).exists():
            return self.failure(name).read_text(encoding="utf-8")
        return "Slurm ended its task: it was cancelled, ran out of memory, or reached its time limit too often."

    def record(self, name: str, task_id: str) -> None:
        write_text(self.folder / f"{name}.id", task_id)

    def ids(self) -> dict[str, str]:
        return {file.stem: file.read_text(encoding="utf-8") for file in self.folder.glob("*.id")}

    def active(self) -> dict[str, str]:
        """The task's id for each piece of work that is waiting or running."""
        ids = self.ids()
        queue = queued() if ids and shutil.which("squeue") else {}
        return {name: task_id for name, task_id in ids.items() if task_id in queue}


def queued() -> dict[str, str]:
    """The state of each of this user's tasks."""
    command = ["squeue", "--me", "--all", "--noheader", "--array", "--format=%i %T"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise InputError(f"Slurm does not answer: {answer.stderr.strip()}")
    return {line.split()[0]: line.split()[1] for line in answer.stdout.splitlines()}
