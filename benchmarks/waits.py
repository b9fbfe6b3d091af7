"""How long `learn` takes on Pendulum with 60 answers, and how long a person waits between rounds.

python benchmarks/waits.py
"""

import json
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import Request, urlopen

from drasrl_bench.episodes import npz
from measuring import COMMAND, record, timed_command

ENV, ANSWERS = "Pendulum-v1", 60


def waits(learn: list[str], out: Path) -> list[float]:
    """The seconds before each round, for somebody who gives the true return at once. Each episode is filmed."""
    found, since, answered = [], time.perf_counter(), 0
    command = [*COMMAND, *learn, "--out", str(out), "--judge", "person"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout:
            if not (address := re.search(r"waiting for your scores at (\S+)", line)):
                continue
            found.append(time.perf_counter() - since)
            for episode in json.load(urlopen(f"{address[1]}state"))["episodes"]:
                if episode["open"]:
                    assert episode["file"].endswith(".mp4"), "the episodes were not filmed"
                    (score,) = npz.load((out / "answers" / episode["file"]).with_suffix(".npz")).returns
                    body, kind = json.dumps(float(score)).encode(), {"Content-Type": "application/json"}
                    urlopen(Request(f"{address[1]}answer/{episode['number']}", body, kind)).close()
                    answered += 1
            since = time.perf_counter()
    if process.returncode or answered != ANSWERS:
        raise SystemExit(f"learn ended with status {process.returncode}, after {answered} answers")
    return found


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        timed_command("demos", "export", "tasks", "--env", ENV, "--out", folder, "--cache", folder / "demos")
        learn = ["learn", "--env", ENV, "--demos", str(folder / f"{ENV}.npz"), "--answers", str(ANSWERS)]
        seconds, _ = timed_command(*learn, "--judge", "simulated", "--out", folder / "alone")
        first, *between = waits(learn, folder / "person")
    record("waits", {"seconds": seconds, "first_wait": first, "longest_wait": max(between), "waits": between})
