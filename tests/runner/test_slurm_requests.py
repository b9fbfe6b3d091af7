"""What is asked of Slurm, seen by stand-ins for its commands."""

import os
import pickle
from pathlib import Path

import pytest

from drasrl_bench.base import InputError
from support import tiny_suite, write


@pytest.fixture(autouse=True)
def _stand_ins(_in_an_empty_folder, monkeypatch):
    write(
        "bin/sbatch",
        '#!/bin/sh\ncat "$1" >> scripts\nenv | grep -E "^(SLURM|SBATCH)_" >> variables\necho "Submitted batch job $$"',
    ).chmod(0o755)
    write("bin/squeue", '#!/bin/sh\necho "$@" >> asked').chmod(0o755)
    write("bin/srun", "#!/bin/sh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")


def test_tasks_may_be_requeued_as_often_as_is_set_and_keep_their_cores(cli):
    status, _, err = cli("run", tiny_suite("slurm: {cpus: 3, requeues: 2}"), "--executor", "slurm")
    assert status == 1 and "Slurm ended its task" in err
    lines = Path("scripts").read_text().splitlines()
    assert "#SBATCH --requeue" in lines and any(
        line.startswith("srun") and "--cpus-per-task=3" in line for line in lines
    )
    assert "--all" in Path("asked").read_text().split()
    # submitit takes one off at each time limit, and requeues unless that leaves less than none.
    (task,) = Path("results/.cache/slurm/logs").glob("*_submitted.pkl")
    assert pickle.loads(task.read_bytes())._timeout_countdown == 2


def test_the_allocation_that_the_command_runs_in_is_not_handed_on(cli, monkeypatch):
    for name in ("SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SLURM_CPU_BIND", "SLURM_CONF", "SBATCH_ACCOUNT"):
        monkeypatch.setenv(name, "7")
    cli("run", tiny_suite(), "--executor", "slurm")
    given = {line for line in Path("variables").read_text().split() if line.endswith("=7")}
    assert given == {"SLURM_CONF=7", "SBATCH_ACCOUNT=7"} and os.environ["SLURM_JOB_ID"] == "7"


def test_a_gpu_that_vectors_will_leave_idle_is_announced(cli):
    assert "the CPU will run 1 job" in cli("run", tiny_suite(), "--executor", "slurm", "--gpus", 1)[2]


def test_frames_do_not_fall_back_to_the_cpu_on_a_node_whose_gpu_is_unusable(cli, monkeypatch):
    err = cli("run", tiny_suite(), "--set", "kwargs.frames=true", "--executor", "slurm", "--gpus", 1)[2]
    (task,) = Path("results/.cache/slurm/logs").glob("*_submitted.pkl")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match="--device cuda"):
        pickle.loads(task.read_bytes()).function()
    assert "the CPU will run" not in err
