"""`policy`: a policy, by an RL backend, on the shaped learned reward or on a baseline's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from drasrl_bench.api.judged import Judged
from drasrl_bench.api.policy import Policy
from drasrl_bench.discovery.restoring import restore
from drasrl_bench.episodes import npz
from drasrl_bench.errors import InputError, JobError
from drasrl_bench.feedback.inquiry import Inquiry
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.pipeline.judging import check_judge, with_a_judge
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.stages.bc import Cloned
from drasrl_bench.pipeline.stages.demos import Demos
from drasrl_bench.pipeline.stages.ranked import Ranked
from drasrl_bench.pipeline.stages.reward import (
    RewardSettings,
    SavedReward,
    has_rounds,
    learner_sources,
    require_relabelling,
    save_reward,
)
from drasrl_bench.pipeline.task import Task
from drasrl_bench.reporting.results import Curve, Feedback
from drasrl_bench.training.agent import PolicySettings, train_agent
from drasrl_bench.training.caution import CautionSettings, cautious
from drasrl_bench.training.cloning import CloneSettings, imitate
from drasrl_bench.training.objectives import LearnedObjective, Objective, RuledObjective
from drasrl_bench.training.rounds import Rounds, sampled_shaping
from drasrl_bench.training.shaping import ShapingSettings, fixes_the_zero
from drasrl_bench.training.stage_run import PluginRun, StageRun

Judging = Callable[[], Judged | None]


class TrainedPolicy(Output):
    curve: Curve
    zero_known: bool = False
    feedback: Feedback | None = None

    @property
    def policy(self) -> Path:
        return self.folder / "policy.safetensors"

    @property
    def last_reward(self) -> SavedReward:
        """Of a learner that has an `update`."""
        return SavedReward(folder=self.folder, zero_known=self.zero_known)

    def reported(self) -> dict[str, Any]:
        answered = {"feedback": self.feedback.model_dump(exclude={"scored"})} if self.feedback else {}
        return {"curve": self.curve} | answered


@dataclass(frozen=True)
class PolicyStage(Stage):
    reports, learning, pays = False, True, True

    shaping: ShapingSettings | None
    settings: PolicySettings
    caution: CautionSettings | None
    learner: RewardSettings | None
    feedback: FeedbackSettings | None
    demos: Demos | None
    clone: Cloned | None
    ranked: Ranked | None
    reward: SavedReward | None

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        omitted = {"clone"} if setup.section(PolicySettings).init == "random" else set()
        if setup.method.reward:
            return omitted | {"shaping", "caution", "learner", "feedback", "demos"} | ({"ranked"} if omitted else set())
        learner, judge = setup.learner(RewardSettings), setup.section(FeedbackSettings).judge
        if judge and not ("judged" in learner.needs and has_rounds(setup)):
            raise InputError(
                f"the learner '{learner.name}' takes no feedback: it would need `judged` among its needs, and an"
                " update. Choose another, such as drasrl, or go without a judge."
            )
        if has_rounds(setup):
            require_relabelling(setup)
            return {"caution"} if judge else omitted | {"caution", "feedback"}
        caution = setup.section(CautionSettings)
        if (caution.doubt or caution.tether) and not setup.environment.spaces.frames:
            return {"learner", "feedback"}
        return omitted | {"caution", "learner", "feedback", "demos"}

    @classmethod
    def check(cls, setup: Setup) -> list[str]:
        return [] if setup.method.reward else check_judge(setup.section(FeedbackSettings), setup.environment)

    @classmethod
    def planned_steps(cls, setup: Setup) -> int:
        return setup.section(PolicySettings).steps

    def _start_from_the_clone(self, task: Task, policy: Policy, run: StageRun) -> None:
        assert self.clone and self.ranked
        clone, header = restore(self.clone.policy, task.registry)
        settings = CloneSettings.model_validate(header.config | {"standardize": True})
        # The policy will act on whole frames, so it is fitted on them. The clone masks what it is shown.
        imitate(policy, self.ranked.recording().episodes, settings, PluginRun(run, "init"), run.place(clone).act)

    def _objective(self, task: Task, model: Any, run: StageRun, inquiry: Inquiry | None) -> tuple[Objective, Judging]:
        if task.method.reward:
            return RuledObjective(task.environment, task.method.reward), lambda: None
        assert self.shaping and self.ranked and self.reward
        ranked, spaces, shaping = self.ranked, task.environment.spaces, self.reward.shaping(self.shaping, self.ranked)
        if not self.learner:
            if shaping.deviation < 1e-8:
                raise JobError(
                    "The learned reward is the same at every step, so RL would have nothing to go by. Check that the"
                    " learner trains, or choose the baseline constant-reward if that is what you want."
                )
            if not self.caution or self.reward.scored:
                return LearnedObjective(model, shaping, spaces), lambda: None
            assert self.clone and self.demos
            clone = task.load(self.clone.policy, run)
            seen = {"ranked": ranked.episodes(), "idle": ranked.probe("idle"), "demos": self.demos.episodes()}
            return cautious(model, shaping, self.caution, clone, task.rng("doubt"), **seen), lambda: None
        assert self.demos
        sources = learner_sources(task, self.demos, ranked)
        judged = inquiry.judged if inquiry else sources["judged"]
        rounds = Rounds(
            model,
            shaping,
            spaces,
            learner=task.learner(),
            sources=sources,
            reshape=sampled_shaping(self.shaping, ranked.ending_sign, ranked.noisy_episodes, judged),
            run=run,
            rng=task.rng("update"),
            replay=task.backend().replay != "none",
            answers=inquiry,
        )
        return rounds, judged

    def make(self, task: Task) -> TrainedPolicy:
        if not (self.feedback and self.demos and self.ranked):
            return self._train(task, None)
        measured = any((self.ranked.noise_returns or {}).values()) or self.ranked.clone.success_rate is not None
        demos, train = npz.load(self.demos.file), partial(self._train, task)
        return with_a_judge(task, self.feedback, demos, self.settings.steps, not measured, train)

    def _train(self, task: Task, inquiry: Inquiry | None) -> TrainedPolicy:
        backend, preparing = task.backend(), task.run("init")
        # Built first, so that its first weights are the same for every method.
        policy = backend.build(task.environment.spaces)
        if self.settings.init == "bc":
            self._start_from_the_clone(task, policy, preparing)
        model = task.load(self.reward.model, preparing) if self.reward else None
        run = task.run(steps=self.settings.steps)
        run.parts |= {"inquiry": inquiry} if inquiry else {}
        objective, judged = self._objective(task, model, run, inquiry)
        curve = train_agent(backend, policy, task.environment, objective, run)
        if inquiry and self.clone:
            inquiry.compare(policy, task.load(self.clone.policy, run), task.rng("order"))
        zero_known, feedback = fixes_the_zero(judged()), inquiry.report() if inquiry else None
        if inquiry and not judged():
            task.warn("the judge gave no two episodes different scores, so its answers taught nothing.")
        task.save("policy", policy, backend)
        if self.learner and self.ranked and model is not None:
            save_reward(task, model, task.learner(), self.ranked)
        return TrainedPolicy(curve=curve, zero_known=zero_known, feedback=feedback)
