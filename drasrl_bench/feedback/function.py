"""A judge's function, with the files that it reads: its scores hold only while those are as they were."""

import inspect
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from drasrl_bench.base import TransientError, digest, write_text
from drasrl_bench.base.locks import locked
from drasrl_bench.sources.modules import named_function
from drasrl_bench.sources.opened import edited, hash_now, note_inputs, watching


def takes_infos(name: str, folders: Sequence[str]) -> bool:
    function = named_function(name, folders)
    with suppress(ValueError):  # a function written in C may have no signature
        return "infos" in inspect.signature(function).parameters
    return False


class WatchedFunction:
    def __init__(self, name: str, folders: Sequence[str], ledger: Path, files: dict[str, str], env: str | None) -> None:
        """`ledger` has the hash of each file as this code first read it, and `files` is kept up to date with them now.

        What the module `env` has read counts too: the two may share code that reads a file only once.
        """
        self._function, self._folders, self._ledger, self._files = named_function(name, folders), folders, ledger, files
        self._owners = [name.rpartition(":")[0].removesuffix(".py"), *filter(None, [env])]
        first = self._first()
        now = {file: hash_now(file, folders) for file in first}
        edits = {file: sha for file, sha in now.items() if sha != first[file]}
        self.edits = digest(edits)[:8] if edits else ""
        """Tells apart the states of those files, and is empty for the first."""
        files |= {file: sha for file, sha in now.items() if sha}

    def _first(self) -> dict[str, str]:
        return json.loads(self._ledger.read_bytes()) if self._ledger.exists() else {}

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        with watching(self._owners[0]):
            answer = self._function(*arguments, **named)
        before = set(self._files)
        for owner in self._owners:
            note_inputs(self._files, owner, self._folders)
        for file in edited(self._files, self._folders):
            raise TransientError(f"{file} was changed after this command began. Run the command again.")
        with locked(self._ledger.with_name(".lock")):
            first, written = self._first(), before - self._files.keys()
            if first != (inputs := {file: sha for file, sha in (self._files | first).items() if file not in written}):
                write_text(self._ledger, json.dumps(inputs))
        return answer
