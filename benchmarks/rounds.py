"""What rounds cost by themselves: RL on DRASRL's reward, with and without an `update` that does nothing.

python benchmarks/rounds.py
"""

import time
from statistics import median
from typing import Any

import numpy as np

from drasrl_backends import SB3PPO, CleanPPO
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.rounds import Rounds
from drasrl_bench.training.shaping import Shaping
from drasrl_bench.training.stage_run import StageRun
from drasrl_learners import DRASRL
from measuring import record, use_one_core

TURNS, STEPS = 9, 16_000


class Idle(DRASRL):
    name = "idle"

    def update(self, model: Any, data: Any, run: Any) -> None:
        pass


class Timed(Rounds):
    seconds = 0.0

    def update(self, *arguments: Any) -> None:
        began = time.perf_counter()
        super().update(*arguments)
        self.seconds += time.perf_counter() - began


def seconds(kind: Any, with_update: bool) -> tuple[float, float]:
    """In all, and within the rounds. HalfCheetah is the cheapest task, on which rounds weigh most."""
    env, backend = open_environment(EnvSpec(id="HalfCheetah-v5")), kind()
    run, shaping = StageRun(np.random.default_rng(0), steps=STEPS), Shaping(normalize="running")
    rounds = Timed(Idle(), {}, lambda model: shaping, run, np.random.default_rng(0))
    problem = Problem(
        env, TrainingReward(Idle().build(env.spaces), env.spaces, shaping), rounds if with_update else None
    )
    policy, began = backend.build(env.spaces), time.perf_counter()
    train_agent(backend, policy, problem, run)
    return time.perf_counter() - began, rounds.seconds


def measure(kind: Any) -> dict[str, float]:
    seconds(kind, True)  # warming up
    turns = [{side: seconds(kind, side) for side in (turn % 2 == 0, turn % 2 == 1)} for turn in range(TURNS)]
    return {
        "without": median(turn[False][0] for turn in turns),
        "with_update": median(turn[True][0] for turn in turns),
        "ratio": median(turn[True][0] / turn[False][0] for turn in turns),
        "share_in_rounds": median(turn[True][1] / turn[True][0] for turn in turns),
    }


if __name__ == "__main__":
    use_one_core()
    record("rounds", {kind.name: measure(kind) for kind in (CleanPPO, SB3PPO)})
