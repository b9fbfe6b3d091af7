"""Against a real Slurm: `tox -e slurm` starts one with `.ci/with-slurm`."""

import subprocess
from pathlib import Path

import pytest

from drasrl_bench.runner.submissions import Submissions, queued
from support import start, tiny_suite, wait_until

pytestmark = pytest.mark.slurm


def figures(cli, out):
    return [line for line in cli("table", out, "--format", "csv")[1].splitlines() if ",seconds," not in line]


def test_smoke_gives_the_same_table_as_locally_with_a_task_requeued_at_its_time_limit(cli):
    arguments = ["run", "smoke", "--set", "compute.checkpoint_seconds=0"]
    assert cli(*arguments, "--out", "local")[0] == 0
    on_slurm = [
        *arguments,
        "--out",
        "cluster",
        "--executor",
        "slurm",
        "--minutes",
        "10",
        "--setup",
        "echo set-up line",
        "--jobs",
        "2",
    ]
    submissions, first = Submissions(Path("cluster/.cache")), start(*on_slurm)
    assert next(line for line in first.stderr if "Submitted" in line).startswith("Submitted 14 tasks; 0 were")
    ids = submissions.ids()
    first.kill()
    first.communicate()
    second = start(*on_slurm)

    # Slurm sends this signal shortly before a task's time limit. Sending it now spares the wait.
    wait_until(lambda: list(Path("cluster/.cache/partial").glob("policy-*/checkpoint")), 900)
    running = [task for task, state in queued().items() if state == "RUNNING"]
    subprocess.run(["scancel", "--signal=USR2", *running], check=True)

    _, err = second.communicate(timeout=1500)
    assert second.returncode == 0 and "Submitted 0 tasks" in err and submissions.ids() == ids, err
    logs = "".join(path.read_text() for path in submissions.folder.glob("logs/*.out"))
    assert "Requeued job" in logs and "going on from its checkpoint" in logs and "set-up line" in logs
    assert "waiting for another command" not in logs
    assert figures(cli, "cluster") == figures(cli, "local")


def test_a_shared_stage_that_fails_is_not_tried_again_by_each_job(cli):
    status, _, err = cli(
        "run", tiny_suite("seeds: [0, 1]\nunseen: false"), "--set", "demos.target_return=999", "--executor", "slurm"
    )
    assert status == 1 and err.count("Cart · demos failed. No demonstrator") == 2


def test_slurms_refusal_is_passed_on(cli):
    status, _, err = cli("run", tiny_suite(), "--executor", "slurm", "--partition", "nowhere")
    assert status == 2 and "partition" in err
