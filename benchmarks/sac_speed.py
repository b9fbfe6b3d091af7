"""Steps a second of `sac`, and of the SAC of Stable-Baselines3 and of SBX, on one core, at equal sizes.

pip install sbx-rl && python benchmarks/sac_speed.py
"""

import time
from collections.abc import Callable
from importlib.metadata import version
from statistics import median
from typing import Any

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
from measuring import Stopwatch, record, use_one_core

TASK, TURNS, STEPS = "HalfCheetah-v5", 3, 1600


def ours(actor_interval: int) -> float:
    env, config = open_environment(EnvSpec(id=TASK)), {"warm_up_steps": 4, "warm_up_updates": 0}
    backend, watch = SAC(SAC.Config(actor_interval=actor_interval, **config)), Stopwatch(lambda *_: False)
    run = StageRun(np.random.default_rng(0), prepare_machine("cpu", Compute(), 1), steps=STEPS)
    train_agent(backend, backend.build(env.spaces), Problem(env), run, lambda done: watch.mark(done, None))
    return watch.rate


def theirs(algorithm: Any) -> Callable[[], float]:
    """One update of actor and critics for each step of the four environments. Compiling is not timed."""
    config = SAC.Config()
    sizes = {"batch_size": config.batch_size, "policy_kwargs": {"net_arch": list(config.hidden)}, "buffer_size": 10**4}
    model = algorithm("MlpPolicy", make_vec_env(TASK, config.envs), learning_starts=0, device="cpu", **sizes).learn(64)

    def rate() -> float:
        began = time.perf_counter()
        model.learn(STEPS, reset_num_timesteps=False)
        return STEPS / (time.perf_counter() - began)

    return rate


if __name__ == "__main__":
    use_one_core()
    import sbx  # only now, so that its threads keep to that core

    rates = {"ours": lambda: ours(SAC.Config().actor_interval), "ours_every_actor_update": lambda: ours(1)}
    rates |= {"sb3": theirs(stable_baselines3.SAC), "sbx": theirs(sbx.SAC)}
    turns = [{name: rate() for name, rate in rates.items()} for _ in range(TURNS)]
    figures = {name: median(turn[name] for turn in turns) for name in rates}
    ratios = {name: median(turn[name] / turn["sb3"] for turn in turns) for name in rates}
    record("sac-rates", {"rates": figures, "times_sb3": ratios, "sbx": version("sbx-rl")})
