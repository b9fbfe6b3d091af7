"""Each fault is caused for real, in worker processes."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

from drasrl_bench.runner import devices
from drasrl_bench.runner.failures import explain
from drasrl_bench.training.stage_run import Observer
from support import interrupt_rl, run_here, start, tiny_suite, wait_until, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX signals and /dev/full")

FAULTY = """
import os, signal, time
from pathlib import Path
import numpy, threadpoolctl, torch
from drasrl_bench import api
from drasrl_learners import DRASRL

class Faulty(DRASRL):
    name = "faulty"

    class Config(DRASRL.Config):
        fault: str = ""

    def loss(self, batch):
        return super().loss(batch) * (float("nan") if self.config.fault == "nan" else 1)

    def fit(self, model, data, run):
        fault = self.config.fault
        assert {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())} == {1}
        if fault == "raise":
            raise KeyError("the author's slip")
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "full":
            Path("/dev/full").write_text("weights")
        if fault in ("hang", "slow"):
            with open("fitting", "a") as file:
                file.write("x")
            time.sleep(600 if fault == "hang" else 4)
        super().fit(model, data, run)

@api.hookimpl
def drasrl_bench_reward_learners():
    return [Faulty]
"""


def faulty_suite(*faults):
    write("faulty.py", FAULTY)
    methods = ", ".join(f"{fault}: {{reward: {{learner: faulty, fault: {fault}}}}}" for fault in faults)
    return tiny_suite(f"plugins: [faulty.py]\nmethods: {{{methods}}}")


def test_a_failing_job_is_reported_and_stored_nowhere_and_the_others_finish(cli):
    run_here(tiny_suite())
    earlier = Path("results/tiny/Cart/DRASRL/seed-0.json").read_bytes()
    status, out, err = cli("run", faulty_suite("nan", "raise", "die", "full", "sound"), "--jobs", 1)
    assert status == 1 and "sound" in out and "Traceback" not in err
    for method, cause in (
        ("nan", "loss is NaN"),
        ("raise", "the author's slip\" (at "),
        ("die", "SIGKILL"),
        ("full", "disk is full"),
    ):
        assert any(f"{method} · seed 0: " in line and cause in line for line in err.splitlines())
    logs = [Path(line.partition("Its log is ")[2]) for line in err.splitlines() if "Its log is" in line]
    assert len(logs) == 4 and "faulty.py" in logs[1].read_text()
    assert sorted(path.parent.name for path in Path("results").glob("tiny/*/*/*.json")) == ["DRASRL", "sound"]
    assert len(list(Path("results/.cache/artifacts").glob("reward-*"))) == 2
    assert Path("results/tiny/Cart/DRASRL/seed-0.json").read_bytes() == earlier


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_command(sent):
    # A shell's background job inherits an ignored SIGINT; a terminal's does not.
    as_in_a_terminal = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    command = start("run", faulty_suite("hang"), "--method", "hang", "--jobs", 1, **as_in_a_terminal)
    wait_until(Path("fitting").exists)
    workers = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(sent)
    _, err = command.communicate(timeout=60)
    wait_until(
        lambda: all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers), 20
    )
    assert workers and "Traceback" not in err and (sent == signal.SIGKILL or command.returncode == 130)


def test_two_commands_on_one_cache_make_each_artifact_once():
    suite = faulty_suite("slow")
    commands = [start("run", suite, "--method", "slow", "--out", out, "--cache", "shared", "--jobs", 1) for out in "ab"]
    assert [(command.communicate(), command.returncode)[1] for command in commands] == [0, 0]
    assert Path("fitting").read_text() == "x"
    one, other = (json.loads(Path(out, "tiny/Cart/slow/seed-0.json").read_text()) for out in "ab")
    assert one["returns"] == other["returns"]


def test_a_run_killed_three_times_ends_bit_for_bit_as_one_never_stopped():
    suite = tiny_suite(
        """
        envs: {Cart: false, Hopper-v5: }
        demos: {target_return: 150, tolerance: 0.2, steps: 40_000}
        policy: {steps: 5000}
        unseen: {steps: 5000}
        """
    )
    expected, rng, said = run_here(suite, out="calm")["DRASRL"], random.Random(0), ""
    for stage, jobs in (("demos", 1), ("unseen", 1), ("policy", 2), (None, 1)):
        command = start("run", suite, "--set", "compute.checkpoint_seconds=0", "--jobs", jobs, start_new_session=True)
        if stage:
            wait_until(lambda stage=stage: list(Path("results/.cache/partial").glob(f"{stage}-*/checkpoint*")))
            time.sleep(rng.uniform(0, 0.1))
            os.killpg(command.pid, signal.SIGKILL)
        said += command.communicate()[1]
    result = json.loads(Path("results/tiny/Hopper-v5/DRASRL/seed-0.json").read_text())
    assert all(f"{stage}: going on from its checkpoint" in said for stage in ("demos", "unseen", "policy"))
    for name in ("returns", "demos_sha256", "curve", "quality"):
        assert result[name] == expected.model_dump(mode="json")[name]


class Notes(Observer):
    def __init__(self):
        self.notes = []

    def note(self, text):
        self.notes.append(text)


def test_atari_goes_on_from_its_checkpoint(monkeypatch):
    suite = tiny_suite(
        """
        envs: {Cart: false, ALE/Pong-v5: {kwargs: {max_episode_steps: 20}}}
        demos: {steps: 16}
        demonstrator: {encoder: small, envs: 2, horizon: 8}
        bc: {encoder: small, updates: 2, batch_size: 4}
        ranked: {noise_levels: [0, 1], episodes: 1}
        reward: {iterations: 1, context: 3}
        policy: {encoder: small, envs: 2, horizon: 8, steps: 48}
        evaluation: {episodes: 1}
        compute: {checkpoint_seconds: 0}
        unseen: false
        """
    )
    observer = Notes()
    interrupt_rl(monkeypatch, lambda done: done == 32)
    with pytest.raises(KeyboardInterrupt):
        run_here(suite)
    result = run_here(suite, observer=observer)["DRASRL"]
    assert "going on from its checkpoint at 32 steps" in observer.notes
    assert any("resumed at 32 steps, and not exactly" in warning for warning in result.warnings)
    assert result.timeouts == 1 and "stopped at the limit of 20 steps" in result.warnings[-1]


def test_a_gpu_out_of_memory_or_absent_gets_a_clear_message(cli, monkeypatch):
    assert "GPU ran out of memory" in explain(torch.OutOfMemoryError("CUDA out of memory"))
    assert "GPU ran out of memory" in explain(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    status, _, err = cli("run", tiny_suite(), "--device", "cuda")
    assert status == 2 and "Use --device cpu" in err


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(devices, "gpu_count", lambda: 2)
    monkeypatch.setattr(devices, "usable_cores", lambda: 64)
    assert [devices.default_jobs("auto", frames, 1) for frames in (True, False)] == [8, 64]
    assert [devices.choose_device("auto", True, worker) for worker in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert (devices.choose_device("auto", False), devices.choose_device("cuda:1", False)) == ("cpu", "cuda:1")
