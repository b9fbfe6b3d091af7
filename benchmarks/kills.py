"""A MuJoCo run, killed at 20 random moments and restarted each time, must end exactly as one never stopped.

python benchmarks/kills.py
"""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from measuring import COMMAND, record

KILLS = 20
SUITE = """
name: s
seeds: [0, 1]
compute: {checkpoint_seconds: 0}
demos: {count: 2, target_return: 200, tolerance: 0.1}
bc: {updates: 100}
ranked: {episodes: 1}
reward: {iterations: 3}
policy: {steps: 100_000}
unseen: {steps: 40_000, episodes: 2}
envs: {Hopper-v5: }
methods: {DRASRL: }
"""


def outcome(out: Path) -> list[Any]:
    results = [json.loads(path.read_text()) for path in sorted(out.glob("s/*/*/*.json"))]
    weights = [path.read_bytes() for path in sorted(out.glob("s/*/*/*/*.safetensors"))]
    return [weights, *([result[key] for key in ("returns", "curve", "quality", "demos_sha256")] for result in results)]


def main(folder: Path) -> None:
    (folder / "s.yaml").write_text(SUITE)
    rng, run = random.Random(0), [*COMMAND, "run", str(folder / "s.yaml"), "--out"]
    subprocess.run([*run, str(folder / "calm"), "--jobs", "1"], check=True, capture_output=True)
    stormy, kills, resumed = folder / "stormy", 0, 0

    def written() -> set[tuple[str, int]]:
        try:
            return {(path.name, path.stat().st_mtime_ns) for path in stormy.glob(".cache/partial/*")}
        except FileNotFoundError:
            return set()

    while True:
        before = written()
        command = subprocess.Popen(
            [*run, str(stormy), "--jobs", str(rng.randint(1, 2))],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        if kills < KILLS:
            # The clock starts once a worker is at work, so that no kill is wasted on starting up.
            while command.poll() is None and written() == before:
                time.sleep(0.01)
            time.sleep(rng.uniform(0.1, 2.5))
            if command.poll() is None:
                os.killpg(command.pid, signal.SIGKILL)
        resumed += command.communicate()[1].count("going on from its checkpoint")
        if command.returncode != -signal.SIGKILL:
            break
        kills += 1
    same = command.returncode == 0 and outcome(stormy) == outcome(folder / "calm")
    record("kills", {"kills": kills, "checkpoints_resumed": resumed, "equal_bit_for_bit": same})
    raise SystemExit(not same or kills < KILLS)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
