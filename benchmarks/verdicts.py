"""Whether `learn`'s verdict can be trusted: each policy that it calls better plays fresh episodes, as does its clone.

drasrl-bench run tasks --out DIR && python benchmarks/verdicts.py DIR
"""

import sys
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from committed import read_all
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.collect import play
from drasrl_bench.models.saved import load_policy
from drasrl_bench.results.files import Result
from drasrl_bench.results.groups import group
from drasrl_bench.results.verdict import verdict_on
from gains import by_task, gain
from measuring import record, use_one_core

EPISODES, SEED = 200, 200_000


def main(folders: list[Path]) -> dict[str, Any]:
    results = read_all(folders)
    tasks = by_task(group(results.values()))
    runs = {path: result for path, result in results.items() if result.suite == "tasks" and not result.baseline}
    files = {sha: path.with_suffix("") / name for path, one in runs.items() for name, sha in one.files.items()}

    @cache
    def fresh(env_id: str, sha: str) -> float:
        env, act = open_environment(EnvSpec(id=env_id)), load_policy(files[sha]).model.act
        return float(play(env, act, EPISODES, np.random.default_rng(SEED)).returns.mean())

    def checked(result: Result) -> dict[str, Any]:
        verdict = verdict_on(result.played, result.clone, {}).verdict
        row = {"verdict": verdict, "gain": gain(fmean(result.returns), tasks[result.env])}
        for name in ("policy", "clone") if verdict == "better" else ():
            row[name] = fresh(result.setting("env.id"), result.files[f"{name}.safetensors"])
        return row

    return {"runs": dict(sorted((f"{one.env}, {one.method}, {one.seed}", checked(one)) for one in runs.values()))}


if __name__ == "__main__":
    use_one_core()
    record("verdicts", main([Path(folder) for folder in sys.argv[1:]]))
