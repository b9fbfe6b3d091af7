"""The most memory that a job's process holds, at the paper's data sizes. Training is cut short; the data is not.

python benchmarks/memory.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from measuring import record, timed_command

SHORT = [
    "reward.iterations=1",
    "bc.updates=5",
    "quality.embedding=0",
    "evaluation.episodes=1",
]


def peak(env: str, folder: str, *assignments: str) -> float:
    flags = [word for assignment in (*SHORT, *assignments) for word in ("--set", assignment)]
    return timed_command(
        "run", "paper", "--env", env, "--method", "DRASRL", "--seed", 0, "--out", Path(folder, env), "--jobs", 1, *flags
    )[1]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        # An untrained clone loses Pong in about 900 steps, so the 104 ranked games hold some 95,000 frames.
        figures = {
            "halfcheetah_megabytes": peak("HalfCheetah", folder, "policy.steps=8000", "unseen.steps=8000"),
            "pong_megabytes": peak(
                "Pong",
                folder,
                "demos.target_return=null",
                "demos.steps=1024",
                "policy.steps=1024",
                "unseen.steps=1024",
                "unseen.checkpoints=1",
            ),
        }
        with np.load(next(Path(folder).glob("Pong/.cache/artifacts/ranked-*/episodes.npz"))) as ranked:
            record("memory", figures | {"pong_ranked_steps": len(ranked["actions"])})
