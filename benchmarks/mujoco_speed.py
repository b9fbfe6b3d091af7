"""Our PPO beside the simulator alone and Stable-Baselines3's, on one core.

python benchmarks/mujoco_speed.py [rates] [learning] [jobs]
"""

import json
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment, EnvSpec
from measuring import (
    drasrl,
    our_config,
    record,
    sb3_settings,
    simulator_rate,
    timed_command,
    train_ours,
    train_sb3,
    use_one_core,
)

ROUNDS, TARGET, BUDGET = 3, 4000, 1_500_000
PLAIN: dict[str, Any] = {"foresight": (1, 1), "least_log_std": None}
"""Without what Stable-Baselines3 lacks."""
# Tried for Stable-Baselines3 on seed 100; the fastest to the target is then timed on seeds 0 to 2.
CANDIDATES: list[dict[str, Any]] = [
    {},
    {"epochs": 10, "minibatch": 500},
    {"epochs": 6, "minibatch": 500, "learning_rate": 2e-3},
]


def sb3(env: Environment, seed: int = 0, **settings: Any) -> PPO:
    config = our_config(env, **PLAIN, **settings)
    envs = VecNormalize(make_vec_env(env.make, config.envs, seed=1000 * seed))
    return PPO("MlpPolicy", envs, seed=1000 * seed, device="cpu", **sb3_settings(config))


def rates() -> dict[str, Any]:
    """Steps a second: medians of rounds in which the contestants take turns, so that a slow spell hits them all."""
    figures = {}
    for name in ("HalfCheetah-v5", "Hopper-v5"):
        env, rounds = open_environment(EnvSpec(id=name)), []
        for _ in range(ROUNDS):
            defaults = PPO("MlpPolicy", make_vec_env(env.make, 1), device="cpu")
            rounds.append(
                {
                    "simulator": simulator_rate(env, 32, 32_000),
                    "ours": train_ours(env, BUDGET, lambda done, _: done >= 36_000).rate,
                    "ours_on_drasrl": train_ours(env, BUDGET, lambda done, _: done >= 36_000, learner=drasrl(env)).rate,
                    "sb3_same_settings": train_sb3(sb3(env), BUDGET, lambda done, _: done >= 16_000).rate,
                    "sb3_defaults": train_sb3(defaults, BUDGET, lambda done, _: done >= 4096).rate,
                }
            )
        figures[name] = {key: median(one[key] for one in rounds) for key in rounds[0]} | {
            "times_sb3": median(one["ours"] / one["sb3_same_settings"] for one in rounds),
            "share_of_simulator": median(one["ours"] / one["simulator"] for one in rounds),
            "drasrl_adds": median(one["ours"] / one["ours_on_drasrl"] - 1 for one in rounds),
        }
    return figures


def learning() -> dict[str, Any]:
    """Seconds and steps until the latest 32 training episodes on HalfCheetah average 4,000."""
    env = open_environment(EnvSpec(id="HalfCheetah-v5"))

    def there(done: int, true_return: float | None) -> bool:
        return (true_return or 0) >= TARGET

    def outcome(watch: Any) -> dict[str, Any]:
        return {"seconds": watch.seconds, "steps": watch.marks[-1][1], "reached": watch.marks[-1][1] < BUDGET - 4000}

    tried: list[dict[str, Any]] = []
    for settings in CANDIDATES:
        # One that is already slower than the best so far need not finish.
        limit = min((one["steps"] for one in tried), default=BUDGET) * 1.3
        watch = train_sb3(
            sb3(env, 100, **settings), BUDGET, lambda done, mean, limit=limit: there(done, mean) or done > limit
        )
        print(f"Stable-Baselines3 with {settings}: {outcome(watch)}", file=sys.stderr, flush=True)
        tried.append(
            {"settings": settings} | outcome(watch) | ({"reached": False} if watch.marks[-1][1] > limit else {})
        )
    best = min(tried, key=lambda one: (not one["reached"], one["seconds"]))["settings"]
    ours, theirs = [], []
    for seed in range(3):
        ours.append(outcome(train_ours(env, BUDGET, there, seed, **PLAIN)))
        theirs.append(outcome(train_sb3(sb3(env, seed, **best), BUDGET, there)))
    ratio = median(one["seconds"] for one in ours) / median(one["seconds"] for one in theirs)
    return {"sb3_tried": tried, "sb3_best": best, "ours": ours, "sb3": theirs, "share_of_sb3s_time": ratio}


def jobs() -> dict[str, Any]:
    """Two whole commands: one job on one core, then two on two. Their rates are from the results' own clocks."""
    steps, cores, figures = 300_000, sorted(os.sched_getaffinity(0)), {}
    with TemporaryDirectory() as folder:
        suite = Path(folder, "s.yaml")
        suite.write_text(
            f"demos: {{steps: 4000}}\npolicy: {{steps: {steps}}}\nenvs: {{HalfCheetah-v5: }}\nmethods: {{A: {{baseline:"
            " true-reward}}"
        )
        for count in (1, 2):
            os.sched_setaffinity(0, cores[:count])
            out = Path(folder, str(count))
            timed_command("run", suite, "--out", out, "--set", f"seeds={list(range(count))}")
            seconds = [json.loads(file.read_text())["stages"]["policy"]["seconds"] for file in out.glob("s/*/A/*.json")]
            figures[f"steps_a_second_on_{count}"] = sum(steps / some for some in seconds)
    os.sched_setaffinity(0, cores)
    return figures | {"gain": figures["steps_a_second_on_2"] / figures["steps_a_second_on_1"]}


if __name__ == "__main__":
    for part in (jobs, rates, learning):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            if part is not jobs:
                use_one_core()
            record(f"mujoco-{part.__name__}", part())
