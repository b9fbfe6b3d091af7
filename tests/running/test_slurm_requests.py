"""What is asked of Slurm, seen by stand-ins for its commands."""

import os
import pickle
from pathlib import Path

from support import tiny_suite, write


def test_tasks_may_be_requeued_as_often_as_is_set_and_keep_their_cores(cli, monkeypatch):
    write("bin/sbatch", '#!/bin/sh\ncat "$1" >> scripts\necho "Submitted batch job $$"').chmod(0o755)
    write("bin/squeue", '#!/bin/sh\necho "$@" >> asked').chmod(0o755)
    write("bin/srun", "#!/bin/sh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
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
