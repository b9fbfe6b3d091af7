"""What submitit is handed. Nothing here may be slow to import."""

import pickle
from collections.abc import Callable
from typing import Any

from drasrl_bench.errors import require


class Requeueable:
    """submitit listens for Slurm's warning only once it has unpickled its task, and until then that signal kills.

    Unpickling the work imports torch, which takes seconds. So it waits until the call.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = pickle.dumps(work)

    def __call__(self) -> None:
        pickle.loads(self._work)()

    def checkpoint(self) -> Any:
        """submitit requeues what this returns, at the time limit or on pre-emption. The store holds the state."""
        return require("submitit", "slurm").helpers.DelayedSubmission(self)
