"""A write that fails names its file."""

import signal
from pathlib import Path

import numpy as np
import pytest

from drasrl_bench.base import write_text
from drasrl_bench.base.transactions import publish
from drasrl_bench.episodes import npz
from drasrl_bench.runner.failures import explain
from drasrl_bench.training.checkpoints import save_state
from support import environment, random_play

resource = pytest.importorskip("resource")

WRITERS = {
    "text": lambda path: write_text(path, "x" * 9999),
    "checkpoint": lambda path: save_state(path, np.zeros(9999)),
    "episodes": lambda path: npz.save(path, random_play(environment(), 9)),
    "published": lambda path: publish(path.parent, {path: bytes(9999)}, force=False),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_that_finds_no_room_names_its_file(writer):
    path, limits = Path("out", "wanted.bin"), resource.getrlimit(resource.RLIMIT_FSIZE)
    path.parent.mkdir()
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as failure:
            WRITERS[writer](path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert failure.value.filename == str(path) and f"{path} cannot be written" in explain(failure.value)
