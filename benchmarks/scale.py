"""Start-up, and 10,000 jobs.

python benchmarks/scale.py
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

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


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        start = {"help_seconds": median(timed_command("--help")[0] for _ in range(5))}
        record("scale", start | many_jobs(Path(name)))
