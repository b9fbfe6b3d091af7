"""Calling a function in a new Python process, so that a crash or an audit hook there leaves this one as it was."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

T = TypeVar("T")


def call_in_subprocess(function: Callable[..., T], *arguments: Any) -> T:
    """Raises ChildProcessError if it gives no result. Unlike multiprocessing, this does not rerun the user's script."""
    with TemporaryDirectory() as folder:
        result = Path(folder, "result")
        child = subprocess.run(
            [sys.executable, "-B", "-P", "-m", __name__, result],
            input=pickle.dumps((function, arguments)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            capture_output=True,
            check=False,
        )
        if not result.exists():
            output = child.stderr.decode(errors="replace").strip()[-300:]
            raise ChildProcessError(f"ended its process, with status {child.returncode}. {output}".strip())
        return pickle.loads(result.read_bytes())


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    Path(sys.argv[1]).write_bytes(pickle.dumps(function(*arguments)))
