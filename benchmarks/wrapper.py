"""What `LearnedReward` costs: HalfCheetah's steps a second, bare and wrapped.

python benchmarks/wrapper.py
"""

import time
from statistics import median
from typing import Any

import gymnasium as gym

from drasrl_bench import LearnedReward
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.models.saved import Reward
from drasrl_bench.training.disagreement import Disagreement
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.shaping import Shaping
from drasrl_learners import DRASRL
from measuring import record, use_one_core

TASK, TURNS, STEPS = "HalfCheetah-v5", 7, 3200


def rate(env: Any, count: int) -> float:
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(min(STEPS // count, 900))]
    began = time.perf_counter()
    for action in actions:
        env.step(action)
    return count * len(actions) / (time.perf_counter() - began)


def measure(count: int, reward: Reward) -> dict[str, float]:
    bare = gym.make(TASK) if count == 1 else gym.make_vec(TASK, count, "sync")
    turns = [(rate(bare, count), rate(LearnedReward(bare, reward), count)) for _ in range(TURNS)]
    bare_rates, wrapped_rates = zip(*turns, strict=True)
    return {"bare": median(bare_rates), "wrapped": median(wrapped_rates), "keeps": median(b / a for a, b in turns)}


if __name__ == "__main__":
    use_one_core()
    # An untrained model costs what a trained one does.
    spaces = open_environment(EnvSpec(id=TASK)).spaces
    shaping, penalty = Shaping(normalize="ranked", penalty=1), Disagreement(spaces.observation_shape[0])
    rewards = {
        "The paper's DRASRL": TrainingReward(DRASRL().build(spaces), spaces, shaping),
        "The reward of learn": TrainingReward(
            DRASRL(DRASRL.Config(actions=True)).build(spaces), spaces, shaping, penalty
        ),
    }
    record("wrapper", {name: {f"of_{n}": measure(n, Reward(one)) for n in (1, 32)} for name, one in rewards.items()})
