"""What the benchmarks share. Run them on an idle machine, and trust their ratios more than their rates."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from stable_baselines3.common.callbacks import BaseCallback
from threadpoolctl import threadpool_limits

from drasrl_backends import CleanPPO
from drasrl_bench.api import RewardLearner
from drasrl_bench.envs.base import Environment
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.runner.devices import prepare_machine
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.shaping import Shaping
from drasrl_bench.training.stage_run import StageRun, StopTraining
from drasrl_learners import DRASRL

COMMAND = [sys.executable, "-m", "drasrl_bench"]
Stop = Callable[[int, float | None], bool]
"""From the steps done and the latest training episodes' mean true return."""


def use_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    threadpool_limits(1)


class Stopwatch:
    """Sees the end of each update. Rates leave out the first, which pays for warming up."""

    def __init__(self, stop: Stop) -> None:
        self.began, self.marks, self._stop = time.perf_counter(), list[tuple[float, int]](), stop

    def mark(self, done: int, true_return: float | None) -> bool:
        self.marks.append((time.perf_counter(), done))
        return self._stop(done, true_return)

    @property
    def rate(self) -> float:
        (start, first), (end, last) = self.marks[0], self.marks[-1]
        return (last - first) / (end - start)

    @property
    def seconds(self) -> float:
        return self.marks[-1][0] - self.began


def our_config(env: Environment, **settings: Any) -> Any:
    return CleanPPO.Config(**(CleanPPO.defaults(env.spaces) | settings))


def drasrl(env: Environment, **settings: Any) -> DRASRL:
    return DRASRL(DRASRL.Config(**(DRASRL.defaults(env.spaces) | settings)))


def train_ours(
    env: Environment,
    steps: int,
    stop: Stop,
    seed: int = 0,
    learner: RewardLearner | None = None,
    device: str = "cpu",
    threads: int = 1,
    bfloat16: bool = False,
    **settings: Any,
) -> Stopwatch:
    """With `learner`, on its untrained model, which costs what a trained one does."""
    machine = prepare_machine(device, Compute(bfloat16=bfloat16), threads)
    run, backend, watch = (
        StageRun(np.random.default_rng(seed), machine, steps=steps),
        CleanPPO(our_config(env, **settings)),
        Stopwatch(stop),
    )

    def after_update(done: int) -> None:
        if watch.mark(done, run.shown.get("true_return")):
            raise StopTraining

    problem = Problem(env)
    if learner:
        problem = Problem(
            env, TrainingReward(run.place(learner.build(env.spaces)), env.spaces, Shaping(normalize="running"))
        )
    train_agent(backend, backend.build(env.spaces), problem, run, after_update)
    return watch


def sb3_settings(config: Any) -> dict[str, Any]:
    """Ours, in Stable-Baselines3's words."""
    same = config.model_dump(include={"gamma", "gae_lambda"})
    return same | {
        "n_steps": config.horizon,
        "batch_size": config.minibatch,
        "n_epochs": config.epochs,
        "learning_rate": lambda left: config.learning_rate * left,
        "clip_range": config.clip,
        "ent_coef": config.entropy_weight,
        "policy_kwargs": {"log_std_init": config.log_std},
    }


def train_sb3(model: Any, steps: int, stop: Stop) -> Stopwatch:
    watch = Stopwatch(stop)

    class Callback(BaseCallback):
        going = True

        def _on_rollout_start(self) -> None:
            if model.num_timesteps:
                latest = [episode["r"] for episode in model.ep_info_buffer][-model.n_envs :]
                self.going = not watch.mark(model.num_timesteps, float(np.mean(latest)) if latest else None)

        def _on_step(self) -> bool:
            return self.going

    model.learn(steps, Callback())
    model.env.close()
    return watch


def simulator_rate(env: Environment, count: int, steps: int, threads: int = 1) -> float:
    simulator, rng = env.simulator(range(count), threads), np.random.default_rng(0)
    actions = [env.spaces.random_actions(count, rng) for _ in range(steps // count)]
    began = time.perf_counter()
    for action in actions:
        simulator.step(action)
    return len(actions) * count / (time.perf_counter() - began)


def timed_command(*arguments: Any) -> tuple[float, float]:
    """The seconds that a command of ours takes, and the most megabytes that any one of its processes held."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.05):
                raise SystemExit(f"failed: drasrl-bench {' '.join(map(str, arguments))}")
            return time.perf_counter() - began, peak / 2**20
        except psutil.TimeoutExpired:
            try:
                peak = max(peak, *(member.memory_info().rss for member in (process, *process.children(True))))
            except psutil.NoSuchProcess:
                continue


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value


def record(name: str, figures: dict[str, Any]) -> None:
    """Print the figures, and keep them in `results/` with the machine that gave them."""
    cpuinfo = Path("/proc/cpuinfo")
    models = (
        [line.partition(": ")[2] for line in cpuinfo.read_text().splitlines() if line.startswith("model name")]
        if cpuinfo.exists()
        else []
    )
    machine = {
        "processor": models[0] if models else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "cores": os.cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        **{package: version(package) for package in ("torch", "mujoco", "stable-baselines3")},
    }
    text = json.dumps(_rounded(figures) | {"machine": machine}, indent=1) + "\n"
    print(text, end="", flush=True)
    Path(__file__).with_name("results").mkdir(exist_ok=True)
    (Path(__file__).with_name("results") / f"{name}.json").write_text(text)
