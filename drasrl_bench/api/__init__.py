"""All that a plugin imports. `docs/api.md` describes each name."""

from drasrl_bench.api.backend import Backend
from drasrl_bench.api.judged import Judged
from drasrl_bench.api.learner import LearnerData, Recent, RewardLearner, Trained, Trainer
from drasrl_bench.api.networks import Encoder, FrameEncoder, Normalizer, StepEncoder, Whitener, mlp, observation_encoder
from drasrl_bench.api.plugin import hookimpl
from drasrl_bench.api.plugin_run import Run
from drasrl_bench.api.policy import Policy
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.api.sampling import Snippets, bradley_terry, ranked_pairs, sample_snippets, sample_windows
from drasrl_bench.api.stepping import BatchedEnv, CloningPenalty, Replay, RewardFreeEnv, TrainingEnv, Transition
from drasrl_bench.api.trend import linearity
from drasrl_bench.base import JobError
from drasrl_bench.base.settings import Paper, Settings
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes

__all__ = [
    "Backend",
    "BatchedEnv",
    "CloningPenalty",
    "Encoder",
    "Episodes",
    "FrameEncoder",
    "JobError",
    "Judged",
    "LearnerData",
    "Normalizer",
    "Paper",
    "Policy",
    "Recent",
    "Replay",
    "RewardFreeEnv",
    "RewardLearner",
    "RewardModel",
    "Run",
    "Settings",
    "Snippets",
    "Spaces",
    "StepEncoder",
    "Trained",
    "Trainer",
    "TrainingEnv",
    "Transition",
    "Whitener",
    "bradley_terry",
    "hookimpl",
    "linearity",
    "mlp",
    "observation_encoder",
    "ranked_pairs",
    "sample_snippets",
    "sample_windows",
]
