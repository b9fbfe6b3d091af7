"""All that a plugin imports. `docs/api.md` describes each name."""

from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import JobError
from drasrl_bench.interface.envs import BatchedEnv, RewardFreeEnv, TrainingEnv, Transition
from drasrl_bench.interface.networks import FrameEncoder, Normalizer, StepEncoder, mlp
from drasrl_bench.interface.plugins import Backend, LearnerData, RewardLearner, hookimpl
from drasrl_bench.interface.policy import Policy
from drasrl_bench.interface.reward_model import RewardModel
from drasrl_bench.interface.run import Run
from drasrl_bench.interface.sampling import Snippets, bradley_terry, ranked_pairs, sample_snippets, sample_windows
from drasrl_bench.settings import Settings
from drasrl_bench.spaces import Spaces

__all__ = [
    "Backend",
    "BatchedEnv",
    "Episodes",
    "FrameEncoder",
    "JobError",
    "LearnerData",
    "Normalizer",
    "Policy",
    "RewardFreeEnv",
    "RewardLearner",
    "RewardModel",
    "Run",
    "Settings",
    "Snippets",
    "Spaces",
    "StepEncoder",
    "TrainingEnv",
    "Transition",
    "bradley_terry",
    "hookimpl",
    "mlp",
    "ranked_pairs",
    "sample_snippets",
    "sample_windows",
]
