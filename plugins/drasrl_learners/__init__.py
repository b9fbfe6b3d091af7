"""The built-in reward learners. Subclass one for a variant of it."""

from drasrl_bench.api import RewardLearner, hookimpl
from drasrl_learners.drasrl import DRASRL
from drasrl_learners.drex import DREX
from drasrl_learners.ssrr import SSRR

__all__ = ["DRASRL", "DREX", "SSRR"]


@hookimpl
def drasrl_bench_reward_learners() -> list[type[RewardLearner]]:
    return [DRASRL, DREX, SSRR]
