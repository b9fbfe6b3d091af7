"""The built-in reward learners. Subclass one for a variant of it."""

from drasrl_bench.api import RewardLearner, hookimpl
from drasrl_learners.airl import AIRL
from drasrl_learners.drasrl import DRASRL
from drasrl_learners.drex import DREX
from drasrl_learners.gail import GAIL
from drasrl_learners.order import Order
from drasrl_learners.progress import Progress
from drasrl_learners.ssrr import SSRR
from drasrl_learners.transformer import TransformerReward
from drasrl_learners.trex import TREX

__all__ = ["AIRL", "DRASRL", "DREX", "GAIL", "SSRR", "TREX", "Order", "Progress", "TransformerReward"]


@hookimpl
def drasrl_bench_reward_learners() -> list[type[RewardLearner]]:
    return [DRASRL, DREX, SSRR, TREX, GAIL, AIRL, Progress, Order]
