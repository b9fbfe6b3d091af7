"""PPO on Pong beside Stable-Baselines3's, with the same settings and cores.

python benchmarks/atari_speed.py           # on one core
python benchmarks/atari_speed.py bfloat16  # on one core of a processor that has that type
python benchmarks/atari_speed.py cuda      # on a GPU, with the emulators on every core
"""

import multiprocessing
import sys
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack

from drasrl_bench.envs.atari import AtariEnvironment
from drasrl_bench.envs.base import EnvSpec, Simulator
from drasrl_bench.runner.devices import usable_cores
from drasrl_learners import Progress
from measuring import drasrl, our_config, record, sb3_settings, simulator_rate, train_ours, train_sb3, use_one_core

ROUNDS = 3
WIDE = {"envs": 64, "horizon": 64, "minibatch": 1024, "epochs": 4}
SMALL = {"encoder": "small", "envs": 32, "horizon": 32, "minibatch": 256, "epochs": 2}


class Pong(AtariEnvironment):
    """Its emulators serve one measurement after another, since each takes a tenth of a second to start."""

    started: dict[int, Simulator] = {}

    def _simulator(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator:
        if len(seeds) not in self.started:
            self.started[len(seeds)] = super()._simulator(seeds, threads, time_limit)
        return self.started[len(seeds)]


ENV = Pong(EnvSpec(id="ALE/Pong-v5"))


def ours(steps: int, device: str, **settings: Any) -> Callable[[], float]:
    threads = usable_cores()
    return lambda: (
        train_ours(ENV, 10**7, lambda done, _: done >= steps, device=device, threads=threads, **settings).rate
    )


def sb3(steps: int, device: str, **settings: Any) -> Callable[[], float]:
    config = our_config(ENV, **settings)
    spread: dict[str, Any] = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "forkserver"}}

    def rate() -> float:
        games = make_atari_env("ale_py:PongNoFrameskip-v4", config.envs, **(spread if usable_cores() > 1 else {}))
        model = PPO("CnnPolicy", VecFrameStack(games, 4), device=device, **sb3_settings(config))
        return train_sb3(model, 10**7, lambda done, _: done >= steps).rate

    return rate


def measure(name: str, rates: dict[str, Callable[[], float]], ratios: dict[str, tuple[str, str]]) -> None:
    """The rates take turns. A ratio is the median of the rounds' own."""
    rounds = [{key: rate() for key, rate in rates.items()} for _ in range(ROUNDS)]
    figures = {key: median(one[key] for one in rounds) for key in rates}
    record(name, figures | {key: median(one[a] / one[b] for one in rounds) for key, (a, b) in ratios.items()})


RATIOS = {"times_sb3": ("ours", "sb3_same_settings"), "drasrl_keeps": ("ours_on_drasrl", "ours")}


def on_a_gpu() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("No CUDA GPU is visible.")
    # A process that has started CUDA must not fork, so Stable-Baselines3's workers come from a server that has not.
    multiprocessing.set_forkserver_preload(["__main__", "stable_baselines3"])
    rates = {
        "simulator": lambda: simulator_rate(ENV, WIDE["envs"], 16_384, usable_cores()),
        "ours": ours(20_480, "cuda:0", **WIDE),
        "ours_on_drasrl": ours(20_480, "cuda:0", learner=drasrl(ENV), **WIDE),
        "sb3_same_settings": sb3(12_288, "cuda:0", **WIDE),
    }
    measure("atari-gpu", rates, RATIOS)


def on_one_core(bfloat16: bool) -> None:
    use_one_core()
    learners = {"drasrl": drasrl(ENV), "progress": Progress(Progress.Config(**Progress.defaults(ENV.spaces)))}
    here = partial(ours, device="cpu", bfloat16=bfloat16)
    rates = {
        "simulator": lambda: simulator_rate(ENV, 8, 2048),
        "ours": here(3072),
        "ours_on_drasrl": here(3072, learner=drasrl(ENV)),
        "sb3_same_settings": sb3(2048, "cpu"),
        "small": here(4096, **SMALL),
    } | {f"small_on_{name}": here(4096, learner=learner, **SMALL) for name, learner in learners.items()}
    ratios = {f"small_{name}_keeps": (f"small_on_{name}", "small") for name in learners}
    ratios["small_share"] = "small", "simulator"
    measure("atari-bfloat16" if bfloat16 else "atari-cpu", rates, RATIOS | ratios)


if __name__ == "__main__":
    on_a_gpu() if "cuda" in sys.argv else on_one_core("bfloat16" in sys.argv)
