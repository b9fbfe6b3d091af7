"""Whether `learn` beats its demonstrations where it takes both a camera and a vector: `python camera.py [SEED]`."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import torch

import camera_task
import drasrl_bench
from measuring import COMMAND, record

ENV, STEPS, DEMONSTRATIONS, EPISODES = "camera_task:Ferry-v0", 30_000, 20, 100
JUDGES = {"with a judge": "camera_task:judge", "without a judge": None}
SCRIPTED = {"demonstrator": camera_task.dawdle, "best": camera_task.best}


def mean_return(policy) -> float:
    """Every policy meets the same starts."""
    env, total = gym.make(ENV), 0.0
    for episode in range(EPISODES):
        observation, _ = env.reset(seed=10_000 + episode)
        for _ in range(camera_task.STEPS):
            observation, reward, *_ = env.step(policy(observation))
            total += float(reward)
    return total / EPISODES


def measure(seed: int, out: Path, judges: dict[str, str | None]) -> dict:
    recording = f"demos record --env {ENV} --policy camera_task:dawdle --episodes {DEMONSTRATIONS} --seed {seed}"
    subprocess.run([*COMMAND, *recording.split(), "--out", out / "demos.npz"], check=True)
    returns = {name: mean_return(policy) for name, policy in SCRIPTED.items()}
    verdicts = {}
    for name, judge in judges.items():
        learned = drasrl_bench.learn(
            env=ENV,
            demos=out / "demos.npz",
            out=out / name,
            seed=seed,
            judge=judge,
            set={"policy.steps": STEPS},
        )
        verdicts[name] = learned.verdict
        returns |= {"clone": mean_return(learned.clone), name: mean_return(learned.policy)}
    return {"seed": seed, "steps": STEPS, "episodes": EPISODES, "verdicts": verdicts, "returns": returns}


if __name__ == "__main__":
    torch.set_num_threads(1)
    os.chdir(Path(__file__).parent)
    with TemporaryDirectory() as folder:
        record("camera", measure(int(sys.argv[1]) if sys.argv[1:] else 0, Path(folder), JUDGES))
