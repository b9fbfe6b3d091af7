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


def ranked_steps(env: str, folder: str) -> int:
    with np.load(next(Path(folder, env).glob(".cache/artifacts/ranked-*/episodes.npz"))) as ranked:
        return len(ranked["actions"])


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        # Beam Rider's games are long even under an untrained clone.
        untrained = ["demos.target_return=null", "demos.steps=1024", "unseen.steps=1024", "unseen.checkpoints=1"]
        jobs = {
            "HalfCheetah": ["policy.steps=8000", "unseen.steps=8000"],
            "BeamRider": [*untrained, "policy.steps=1024"],
        }
        record(
            "memory",
            {
                env: {"megabytes": peak(env, folder, *settings), "ranked_steps": ranked_steps(env, folder)}
                for env, settings in jobs.items()
            },
        )
