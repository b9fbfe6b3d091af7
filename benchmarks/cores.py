"""RL in a user's environment, on one core and on two.

python benchmarks/cores.py
"""

import json
import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from measuring import record, timed_command

TURNS = 3
ENVIRONMENT = """
import time
import gymnasium as gym
from gymnasium.envs.classic_control import PendulumEnv

class Busy(PendulumEnv):
    def __init__(self, seconds):
        super().__init__()
        self.seconds = seconds

    def step(self, action):
        end = time.thread_time() + self.seconds if self.seconds else 0
        while end and time.thread_time() < end:
            pass
        return super().step(action)

gym.register("Busy-v0", entry_point=Busy, max_episode_steps=20)
"""


def policy_stage(folder: Path, step_seconds: float, steps: int) -> tuple[float, list[float]]:
    """The seconds that the result gives it, and the returns."""
    (folder / "busy.py").write_text(ENVIRONMENT)
    (folder / "s.yaml").write_text(
        f"demos: {{steps: 64, count: 1}}\npolicy: {{steps: {steps}}}\nevaluation: {{episodes: 4}}\n"
        f"envs: {{E: {{id: 'busy:Busy-v0', kwargs: {{seconds: {step_seconds}}}}}}}\n"
        "methods: {A: {baseline: true-reward}}"
    )
    with TemporaryDirectory() as out:
        timed_command("run", folder / "s.yaml", "--out", out)
        result = json.loads(Path(out, "s/E/A/seed-0.json").read_bytes())
    return result["stages"]["policy"]["seconds"], result["returns"]


def measure(folder: Path, step_seconds: float, steps: int) -> dict[str, float]:
    cores, turns = sorted(os.sched_getaffinity(0)), []
    for _ in range(TURNS):
        os.sched_setaffinity(0, cores[:1])
        one, returns = policy_stage(folder, step_seconds, steps)
        os.sched_setaffinity(0, cores[:2])
        two, others = policy_stage(folder, step_seconds, steps)
        if not np.array_equal(returns, others):
            raise SystemExit("The number of cores changed the result.")
        turns.append({"one": one, "two": two, "gain": one / two})
    os.sched_setaffinity(0, cores)
    return {key: median(turn[key] for turn in turns) for key in turns[0]}


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        tasks = {"2 ms a step": (0.002, 8_000), "Pendulum as it is": (0, 60_000)}
        record("cores", {title: measure(Path(name), *task) for title, task in tasks.items()})
