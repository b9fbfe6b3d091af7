"""`reward`: a reward model, by a reward learner."""

import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from drasrl_bench.api import LearnerData, RewardLearner, RewardModel
from drasrl_bench.api.learner import Sources
from drasrl_bench.base import InputError, replacing
from drasrl_bench.base.settings import Section
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.stages.demos import Demos, DemosSettings
from drasrl_bench.pipeline.stages.ranked import Ranked
from drasrl_bench.pipeline.task import Task
from drasrl_bench.training.agent import PolicySettings
from drasrl_bench.training.learner_access import BackendTrainer, LearnerEnv
from drasrl_bench.training.reward import finite_rewards
from drasrl_bench.training.rounds import sampled_shaping
from drasrl_bench.training.shaping import Shaping, ShapingSettings, fixes_the_zero
from drasrl_bench.training.stage_run import PluginRun

_NO_SCORES = "the learner '{}' takes no scores, so it goes without those of the demonstrations."


class RewardSettings(Section):
    section, plugin_kind = "reward", "learner"

    learner: str = "drasrl"
    """The reward learner. Further keys are its own."""


class SavedReward(Output):
    """A reward model, and its rewards for the clone's noisy episodes."""

    zero_known: bool = False
    scored: int = 0
    """The demonstrations whose scores it was given."""

    @property
    def model(self) -> Path:
        return self.folder / "reward.safetensors"

    def ranked_rewards(self) -> np.ndarray:
        return np.load(self.folder / "ranked-rewards.npy")

    def shaping(self, settings: ShapingSettings, ranked: Ranked) -> Shaping:
        return settings.shaping(ranked.ending_sign, self.ranked_rewards(), self.zero_known)

    def reported(self) -> dict:
        return {"feedback": {"scored": self.scored}} if self.scored else {}


def save_reward(task: Task, model: RewardModel, learner: RewardLearner, demos: Demos, ranked: Ranked) -> None:
    """Write the files of a `SavedReward`."""
    for parameter in model.parameters():
        parameter.data[parameter.abs() < 1e-20] = 0  # denormal weights would slow all labelling
    # It is measured as loaded again, which is how every later stage sees it.
    file = task.save("reward", model, learner, demonstrations=demos.episodes().hashes())
    saved = task.load(file, task.run("measuring"))
    np.save(body := io.BytesIO(), finite_rewards(saved, ranked.episodes())[: ranked.noisy_steps])
    with replacing(task.folder / "ranked-rewards.npy") as temporary:
        temporary.write_bytes(body.getvalue())


def learner_sources(task: Task, demos: Demos, ranked: Ranked) -> Sources:
    """What `fit` and `update` may both ask for."""
    env = LearnerEnv(task.environment, task.rng("env"), task.machine.simulator_threads, ranked.noise)
    judged = cache(demos.judged) if "judged" in task.learner().needs else lambda: None
    return Sources(demos=cache(demos.episodes), ranked=cache(ranked.episodes), env=lambda: env, judged=judged)


def has_rounds(setup: Setup) -> bool:
    return setup.learner.updates_in_rounds(with_a_judge=bool(setup.section(FeedbackSettings).judge))


def require_relabelling(setup: Setup) -> None:
    if setup.backend.replay == "fixed":
        raise InputError(
            f"the learner '{setup.learner.name}' changes its reward during RL, and the backend"
            f" '{setup.backend.name}' would go on replaying the old rewards. Choose another policy.backend."
        )


def _require_an_order(setup: Setup) -> None:
    learner, demos = setup.learner, setup.section(DemosSettings)
    if set(learner.needs) != {"judged"} or demos.scores or setup.section(FeedbackSettings).judge:
        return
    read = read_demos(Path(demos.path), setup.environment, demos) if demos.path else None
    if read is None or read.scores is None or not np.nanmax(read.scores) > np.nanmin(read.scores):
        raise InputError(
            f"the learner '{learner.name}' learns from the order of episodes alone. Give demos.scores (--scores) or"
            " feedback.judge (--judge)."
        )


@dataclass(frozen=True)
class RewardStage(Stage):
    reports, learning = False, True

    settings: RewardSettings
    shaping: ShapingSettings | None
    backend: PolicySettings | None
    demos: Demos
    ranked: Ranked

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        _require_an_order(setup)
        if "trainer" not in setup.learner.needs:
            return {"shaping", "backend"}
        require_relabelling(setup)
        return set()

    @classmethod
    def check(cls, setup: Setup) -> list[str]:
        unused = setup.section(DemosSettings).scores and "judged" not in setup.learner.needs
        return [_NO_SCORES.format(setup.learner.name)] if unused else []

    def make(self, task: Task) -> SavedReward:
        learner, run, ranked = task.learner(), task.run(), self.ranked
        if "judged" not in learner.needs and self.demos.judged():
            task.warn(_NO_SCORES.format(learner.name))
        sources = learner_sources(task, self.demos, ranked)
        if self.shaping:
            reshape = sampled_shaping(self.shaping, ranked.ending_sign, ranked.noisy_episodes)
            trainer = BackendTrainer(task.environment, task.backend(), sources, reshape, run)
            sources = sources | Sources(trainer=lambda: trainer)
        model = run.place(learner.build(task.environment.spaces))
        # Weight decay drives unused weights into the denormal range, where a processor is many times slower.
        torch.set_flush_denormal(True)
        try:
            learner.fit(model.train(), LearnerData(learner.needs, **sources), PluginRun(run, "fit"))
        finally:
            torch.set_flush_denormal(False)
        save_reward(task, model, learner, self.demos, ranked)
        judged = sources["judged"]()
        return SavedReward(zero_known=fixes_the_zero(judged), scored=len(judged.episodes) if judged else 0)
