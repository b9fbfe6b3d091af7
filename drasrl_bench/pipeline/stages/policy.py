"""`policy`: a policy, by an RL backend, on the shaped learned reward or on a baseline's."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from drasrl_bench.api import Backend, Policy, RewardModel, linearity
from drasrl_bench.base import InputError, JobError
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.types import Recording
from drasrl_bench.feedback.queries import QuerySchedule
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.models.restore import restore, save_shaped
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
from drasrl_bench.results.files import Curve, Feedback
from drasrl_bench.training.agent import PolicySettings, train_agent
from drasrl_bench.training.caution import CautionSettings, add_caution
from drasrl_bench.training.clones import CloneSettings
from drasrl_bench.training.cloning import imitate
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.rounds import Rounds, sampled_shaping
from drasrl_bench.training.shaping import ShapingSettings, fixes_the_zero
from drasrl_bench.training.shifting import Shifted, shift_spaces
from drasrl_bench.training.stage_run import PluginRun, StageRun


class TrainedPolicy(Output):
    curve: Curve
    zero_known: bool = False
    feedback: Feedback | None = None

    @property
    def policy(self) -> Path:
        return self.folder / "policy.safetensors"

    @property
    def last_reward(self) -> SavedReward:
        """As the policy was trained on it. It has ranked rewards only where the learner has an `update`."""
        return SavedReward(folder=self.folder, zero_known=self.zero_known)

    def reported(self) -> dict[str, Any]:
        answered = {"feedback": self.feedback.model_dump(exclude={"scored"})} if self.feedback else {}
        return {"curve": self.curve} | answered


@dataclass(frozen=True)
class PolicyStage(Stage):
    reports, learning, uses_baseline = False, True, True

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
        needs, from_the_clone = setup.backend.needs, setup.section(PolicySettings).init == "bc"
        chunked = setup.section(CloneSettings).action_chunk > 1
        if chunked and not from_the_clone:
            raise InputError("with action chunks, RL shifts the clone's. Set policy.init to bc, or action_chunk to 1.")
        used = {*needs, *["clone", "ranked"] * from_the_clone}
        if not setup.method.reward:
            learner, judge = setup.learner, setup.section(FeedbackSettings).judge
            if judge and not ("judged" in learner.needs and has_rounds(setup)):
                raise InputError(
                    f"the learner '{learner.name}' takes no feedback: it would need `judged` among its needs, and an"
                    " update. Choose another, such as drasrl, or go without a judge."
                )
            used |= {"shaping", "ranked", *["feedback", "clone"] * bool(judge)}
            if has_rounds(setup):
                require_relabelling(setup)
                used |= {"learner", "demos"}
            cautious = any(setup.section(CautionSettings).weights(has_rounds(setup)))
            if cautious and not (setup.environment.spaces.image_shapes or chunked):
                used |= {"caution", "clone"}
        return cls.slots().keys() - used - {"settings", "reward"}

    @classmethod
    def check(cls, setup: Setup) -> list[str]:
        return [] if setup.method.reward else check_judge(setup.section(FeedbackSettings), setup.environment)

    @classmethod
    def planned_steps(cls, setup: Setup) -> int:
        return setup.section(PolicySettings).steps

    def _first_policy(self, task: Task, backend: Backend, run: StageRun) -> Policy:
        spaces = task.environment.spaces
        if self.settings.init == "random":
            return backend.build(spaces)
        assert self.clone and self.ranked
        with torch.random.fork_rng(devices=[]):
            clone, header = restore(self.clone.policy, task.registry)
        # The policy will act on whole frames, so it is fitted on them. The clone masks what it is shown.
        episodes, fitting = self.ranked.recording().episodes, PluginRun(run, "init")
        if clone.chunk > 1:
            shift = backend.build(shifts := shift_spaces(spaces))
            imitate(shift, episodes, CloneSettings(updates=200), fitting, lambda seen: shifts.idle_actions(len(seen)))
            return Shifted(clone, shift)
        settings = CloneSettings.model_validate(header.config | {"standardize": True})
        imitate(policy := backend.build(spaces), episodes, settings, fitting, run.place(clone).act)
        return policy

    def _recordings(self, task: Task, policy: Policy) -> dict[str, Recording]:
        needs, recordings = task.backend().needs * (policy.chunk == 1), {}
        if self.demos and "demos" in needs:
            recordings["demos"] = npz.load(self.demos.file)
        if self.ranked and "ranked" in needs:
            recordings["ranked"] = self.ranked.recording()
        return recordings

    def _learned(self, task: Task, model: RewardModel, run: StageRun, queries: QuerySchedule | None) -> Problem:
        assert self.shaping and self.ranked and self.reward
        corrected = (
            bool(self.learner or self.reward.scored) or self.reward.shaping(self.shaping, self.ranked).offset < 0
        )
        weights = self.caution.weights(corrected) if self.caution else (0, 0)
        # Running statistics would move the scale that a penalty's weight is on.
        settings, ranked = self.shaping.steady() if any(weights) else self.shaping, self.ranked
        reward = TrainingReward(model, task.environment.spaces, self.reward.shaping(settings, ranked))
        problem = Problem(task.environment, reward)
        if self.caution and self.clone and any(weights):
            clone, episodes = task.load(self.clone.policy, run), ranked.episodes()
            PluginRun(run).log(linearity=(linear := linearity(episodes)))
            cloning = add_caution(reward, self.caution.weights(corrected, linear), clone, episodes, task.rng("doubt"))
            problem = replace(problem, cloning=cloning)
        if self.learner and self.demos:
            sources = learner_sources(task, self.demos, ranked)
            judged = queries.judged if queries else sources["judged"]
            reshape = sampled_shaping(settings, ranked.ending_sign, ranked.noisy_episodes, judged)
            return replace(problem, rounds=Rounds(task.learner(), sources, reshape, run, task.rng("update"), queries))
        if reward.shaping.deviation < 1e-8:
            raise JobError(
                "The learned reward is the same at every step, so RL would have nothing to go by. Check that the"
                " learner trains, or choose the baseline constant-reward if that is what you want."
            )
        return problem

    def make(self, task: Task) -> TrainedPolicy:
        if not (self.feedback and self.demos and self.ranked):
            return self._train(task, None)
        measured = any((self.ranked.noise_returns or {}).values()) or self.ranked.clone.success_rate is not None
        demos, train = npz.load(self.demos.file), partial(self._train, task)
        return with_a_judge(task, self.feedback, demos, self.settings.steps, not measured, train)

    def _train(self, task: Task, queries: QuerySchedule | None) -> TrainedPolicy:
        backend, preparing = task.backend(), task.run("init")
        # Built first, so that its first weights are the same for every method.
        policy = self._first_policy(task, backend, preparing)
        model: Any = self.reward and task.load(self.reward.model, preparing)
        run = task.run(steps=self.settings.steps)
        run.parts |= {"queries": queries} if queries else {}
        if task.baseline_reward:
            problem = Problem(task.environment, task.baseline_reward)
        else:
            problem = self._learned(task, model, run, queries)
        curve = train_agent(backend, policy, replace(problem, recordings=self._recordings(task, policy)), run)
        if queries and self.clone:
            queries.compare(policy, task.load(self.clone.policy, run), task.rng("order"))
        zero_known = fixes_the_zero(queries.judged()) if queries else bool(self.reward and self.reward.zero_known)
        feedback = queries.report() if queries else None
        if queries and not queries.judged():
            task.warn("the judge gave no two episodes different scores, so its answers taught nothing.")
        task.save("policy", policy, backend)
        if self.reward and self.ranked and isinstance(problem.reward, TrainingReward):
            if self.learner and self.demos:
                save_reward(task, model, task.learner(), self.demos, self.ranked)
            saved = task.folder / "reward.safetensors"
            save_shaped(saved if self.learner else self.reward.model, saved, problem.reward)
        return TrainedPolicy(curve=curve, zero_known=zero_known, feedback=feedback)
