"""`policy`: a policy, by an RL backend, on the shaped learned reward or on a baseline's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drasrl_bench.api.policy import Policy
from drasrl_bench.discovery.restoring import restore
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.stages.bc import Cloned
from drasrl_bench.pipeline.stages.demos import Demos
from drasrl_bench.pipeline.stages.ranked import Ranked
from drasrl_bench.pipeline.stages.reward import (
    RewardSettings,
    SavedReward,
    learner_sources,
    require_relabelling,
    save_reward,
)
from drasrl_bench.pipeline.task import Task
from drasrl_bench.reporting.results import Curve
from drasrl_bench.training.agent import PolicySettings, train_agent
from drasrl_bench.training.cloning import CloneSettings, imitate
from drasrl_bench.training.objectives import LearnedObjective, Objective, RuledObjective
from drasrl_bench.training.rounds import Rounds, sampled_shaping
from drasrl_bench.training.shaping import ShapingSettings
from drasrl_bench.training.stage_run import PluginRun, StageRun


class TrainedPolicy(Output):
    curve: Curve

    @property
    def policy(self) -> Path:
        return self.folder / "policy.safetensors"

    @property
    def last_reward(self) -> SavedReward:
        """Of a learner that has an `update`."""
        return SavedReward(folder=self.folder)

    def reported(self) -> dict[str, Any]:
        return {"curve": self.curve}


@dataclass(frozen=True)
class PolicyStage(Stage):
    reports, learning, pays = False, True, True

    shaping: ShapingSettings | None
    settings: PolicySettings
    learner: RewardSettings | None
    demos: Demos | None
    clone: Cloned | None
    ranked: Ranked | None
    reward: SavedReward | None

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        omitted = {"clone"} if setup.section(PolicySettings).init == "random" else set()
        if setup.method.reward:
            return omitted | {"shaping", "learner", "demos"} | ({"ranked"} if omitted else set())
        if not setup.learner(RewardSettings).updates_in_rounds():
            return omitted | {"learner", "demos"}
        require_relabelling(setup)
        return omitted

    @classmethod
    def planned_steps(cls, setup: Setup) -> int:
        return setup.section(PolicySettings).steps

    def _start_from_the_clone(self, task: Task, policy: Policy, run: StageRun) -> None:
        assert self.clone and self.ranked
        clone, header = restore(self.clone.policy, task.registry)
        settings = CloneSettings.model_validate(header.config | {"standardize": True})
        # The policy will act on whole frames, so it is fitted on them. The clone masks what it is shown.
        imitate(policy, self.ranked.recording().episodes, settings, PluginRun(run, "init"), run.place(clone).act)

    def _objective(self, task: Task, model: Any, run: StageRun) -> Objective:
        if task.method.reward:
            return RuledObjective(task.environment, task.method.reward)
        assert self.shaping and self.ranked and self.reward
        ranked, spaces, shaping = self.ranked, task.environment.spaces, self.reward.shaping(self.shaping, self.ranked)
        if not self.demos:
            return LearnedObjective(model, shaping, spaces)
        return Rounds(
            model,
            shaping,
            spaces,
            learner=task.learner(),
            sources=learner_sources(task, self.demos, ranked),
            reshape=sampled_shaping(self.shaping, ranked.ending_sign, ranked.noisy_episodes),
            run=run,
            rng=task.rng("update"),
            replay=task.backend().replay != "none",
        )

    def make(self, task: Task) -> TrainedPolicy:
        backend, preparing = task.backend(), task.run("init")
        # Built first, so that its first weights are the same for every method.
        policy = backend.build(task.environment.spaces)
        if self.clone:
            self._start_from_the_clone(task, policy, preparing)
        model = task.load(self.reward.model, preparing) if self.reward else None
        run = task.run(steps=self.settings.steps)
        curve = train_agent(backend, policy, task.environment, self._objective(task, model, run), run)
        task.save("policy", policy, backend)
        if self.learner and self.ranked and model is not None:
            save_reward(task, model, task.learner(), self.ranked)
        return TrainedPolicy(curve=curve)
