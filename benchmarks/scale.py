"""Start-up, and 10,000 jobs.

python benchmarks/scale.py
"""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import record, timed_command

SAMPLE = Path(__file__).parents[1] / "results/reference/literal/HalfCheetah-v5/all_additions/seed-0.json"


def many_jobs(folder: Path) -> dict[str, list[object]]:
    """The two commands, on 1,000 variants of 10 seeds each. The results are copies of a real one."""
    sweep = f"{{reward.context: {list(range(1, 41))}, reward.queue: {list(range(1, 26))}}}"
    (folder / "s.yaml").write_text(
        f"seeds: {list(range(10))}\nenvs: {{HalfCheetah-v5: }}\nmethods: {{A: {{sweep: {sweep}}}}}"
    )
    sample = json.loads(SAMPLE.read_bytes())
    for variant in range(1000):
        (place := folder / "made" / str(variant)).mkdir(parents=True)
        for seed in range(10):
            own = {"method": f"A {variant}", "seed": seed, "clips": {} if seed else sample["clips"]}
            (place / f"seed-{seed}.json").write_text(json.dumps(sample | own, separators=(",", ":")))
    return {
        "dry_run_seconds": ["run", folder / "s.yaml", "--out", folder / "out", "--dry-run"],
        "table_seconds": ["table", folder / "made"],
    }


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        commands = {"help_seconds": ["--help"]} | many_jobs(Path(name))
        record("scale", {key: median(timed_command(*words)[0] for _ in range(3)) for key, words in commands.items()})
