"""PPO on Pong beside Stable-Baselines3's, with the same settings and cores.

python benchmarks/atari_speed.py         # on one core
python benchmarks/atari_speed.py cuda    # on a GPU, with the simulators on every core
"""

import sys
from statistics import median

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.running.devices import usable_cores
from measuring import our_config, record, sb3_settings, simulator_rate, train_ours, train_sb3, use_one_core


def main(gpu: bool) -> None:
    if gpu and not torch.cuda.is_available():
        print("Skipped: no CUDA GPU is visible.")
        return
    if not gpu:
        use_one_core()
    env, device, steps = (
        open_environment(EnvSpec(id="ALE/Pong-v5")),
        "cuda:0" if gpu else "cpu",
        20_480 if gpu else 2048,
    )
    config, threads, rounds = our_config(env), usable_cores(), []

    def enough(done: int, true_return: float | None) -> bool:
        return done >= steps

    for _ in range(3):
        rates = {
            "simulator": simulator_rate(env, config.envs, steps, threads),
            "ours": train_ours(env, 10**7, enough, device=device, threads=threads).rate,
            "ours_on_drasrl": train_ours(env, 10**7, enough, learned=True, device=device, threads=threads).rate,
        }
        if gpu:
            rates["ours_float32"] = train_ours(env, 10**7, enough, device=device, threads=threads, bfloat16=False).rate
        kind = SubprocVecEnv if threads > 1 else DummyVecEnv
        games = VecFrameStack(make_atari_env("ale_py:PongNoFrameskip-v4", config.envs, vec_env_cls=kind), 4)
        rounds.append(
            rates
            | {
                "sb3_same_settings": train_sb3(
                    PPO("CnnPolicy", games, device=device, **sb3_settings(config)), 10**7, enough
                ).rate
            }
        )
    ratios = {
        "times_sb3": median(one["ours"] / one["sb3_same_settings"] for one in rounds),
        "drasrl_adds": median(one["ours"] / one["ours_on_drasrl"] - 1 for one in rounds),
    }
    record("atari-gpu" if gpu else "atari-cpu", {key: median(one[key] for one in rounds) for key in rounds[0]} | ratios)


if __name__ == "__main__":
    main("cuda" in sys.argv)
