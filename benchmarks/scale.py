"""Start-up, 10,000 jobs, and a million steps of demonstrations.

python benchmarks/scale.py
"""

import time
import tracemalloc
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.reporting.results import read_result, result_path, write_result
from measuring import record, timed_command

SAMPLE = Path(__file__).parents[1] / "results/reference/quick/HalfCheetah-v5/D-REX/seed-0.json"


def many_jobs(folder: Path) -> dict[str, float]:
    """1,000 variants of 10 seeds each. The results are copies of a real one."""
    sweep = f"{{reward.context: {list(range(1, 41))}, reward.queue: {list(range(1, 26))}}}"
    (folder / "s.yaml").write_text(
        f"seeds: {list(range(10))}\nenvs: {{HalfCheetah-v5: }}\nmethods: {{A: {{sweep: {sweep}}}}}"
    )
    sample = read_result(SAMPLE)
    for variant in range(1000):
        for seed in range(10):
            result = sample.model_copy(
                update={"method": f"A {variant}", "seed": seed, "clips": {} if seed else sample.clips}
            )
            write_result(result_path(folder / "made", result.suite, result.env, result.method, seed), result)
    return {
        "dry_run_seconds": timed_command("run", folder / "s.yaml", "--out", folder / "out", "--dry-run")[0],
        "table_seconds": timed_command("table", folder / "made")[0],
    }


def loading(folder: Path) -> dict[str, dict[str, float]]:
    env, rng, figures = open_environment(EnvSpec(id="Pendulum-v1")), np.random.default_rng(0), dict[str, list]()
    for steps in (100_000, 1_000_000):
        states, actions, ends = (
            rng.random((steps, 3)).round(5),
            rng.random(steps).round(5),
            np.arange(steps) % 200 == 199,
        )
        np.savez(folder / "d.npz", observations=states, actions=actions, timeouts=ends)
        with h5py.File(folder / "d.hdf5", "w") as file:
            file.update(observations=states, actions=actions, timeouts=ends)
        pd.DataFrame({**{f"obs_{i}": states[:, i] for i in range(3)}, "action": actions, "timeout": ends}).to_csv(
            folder / "d.csv", index=False
        )
        for kind in ("npz", "hdf5", "csv"):
            began = time.perf_counter()
            read_demos(folder / f"d.{kind}", env)
            seconds = time.perf_counter() - began
            tracemalloc.start()
            read_demos(folder / f"d.{kind}", env)
            figures.setdefault(kind, []).append((seconds, tracemalloc.get_traced_memory()[1] / 2**20))
            tracemalloc.stop()
    return {
        kind: {
            "million_seconds": large[0],
            "million_megabytes": large[1],
            "time_ratio": large[0] / small[0],
            "memory_ratio": large[1] / small[1],
        }
        for kind, (small, large) in figures.items()
    }


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        start = {"help_seconds": median(timed_command("--help")[0] for _ in range(5))}
        record("scale", start | many_jobs(Path(name)) | {"loading": loading(Path(name))})
