"""Steps a second of `sac` and of Stable-Baselines3's SAC on one core, with the same sizes and updates for each step.

python benchmarks/sac_speed.py
"""

import time
from statistics import median

import numpy as np
import stable_baselines3
from stable_baselines3.common.env_util import make_vec_env

from drasrl_backends import SAC
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.runner.devices import prepare_machine
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.stage_run import StageRun
from measuring import record, use_one_core

TASK, TURNS, STEPS = "HalfCheetah-v5", 3, 2000


def ours(actor_interval: int) -> float:
    env, backend = (
        open_environment(EnvSpec(id=TASK)),
        SAC(SAC.Config(warm_up_steps=4, warm_up_updates=0, actor_interval=actor_interval)),
    )
    began = time.perf_counter()
    train_agent(
        backend,
        backend.build(env.spaces),
        Problem(env),
        StageRun(np.random.default_rng(0), prepare_machine("cpu", Compute(), 1), steps=STEPS),
    )
    return STEPS / (time.perf_counter() - began)


def theirs() -> float:
    config = SAC.Config()
    sizes = {"batch_size": config.batch_size, "policy_kwargs": {"net_arch": list(config.hidden)}, "buffer_size": STEPS}
    model = stable_baselines3.SAC(
        "MlpPolicy", make_vec_env(TASK, config.envs), learning_starts=0, device="cpu", **sizes
    )
    began = time.perf_counter()
    model.learn(STEPS)  # one update for each step of the four environments, as ours
    return STEPS / (time.perf_counter() - began)


if __name__ == "__main__":
    use_one_core()
    ours(1)  # warming up
    turns = [(ours(SAC.Config().actor_interval), ours(1), theirs()) for _ in range(TURNS)]
    rates = dict(zip(("ours", "ours_every_actor_update", "sb3"), map(median, zip(*turns, strict=True)), strict=True))
    ratios = {
        "times_sb3": median(a / c for a, _, c in turns),
        "with_every_actor_update": median(b / c for _, b, c in turns),
    }
    record("sac-rates", rates | ratios)
