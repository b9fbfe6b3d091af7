import sys
from contextlib import nullcontext

import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from drasrl_bench import cli as command_line
from simulated_gpu import simulated_gpu

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
threadpool_limits(1)


@pytest.fixture(autouse=True)
def _on_a_gpu(request):
    """Tests marked `cuda` run on a simulated one where there is none."""
    simulate = "cuda" in request.keywords and not torch.cuda.is_available()
    with simulated_gpu() if simulate else nullcontext():
        yield


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process, and gives its exit status, standard output and standard error."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["drasrl-bench", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            command_line.main()
        return (stop.value.code, *capsys.readouterr())

    return call
