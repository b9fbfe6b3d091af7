"""The built-in RL backends."""

from drasrl_backends.ppo.backend import CleanPPO
from drasrl_backends.sac.backend import SAC
from drasrl_backends.sb3 import SB3PPO, SB3SAC
from drasrl_bench.api import Backend, hookimpl


@hookimpl
def drasrl_bench_backends() -> list[type[Backend]]:
    return [CleanPPO, SAC, SB3PPO, SB3SAC]
