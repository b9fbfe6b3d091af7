"""`quality`: the last learned reward with its shaping, and how well it follows the true one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import Field
from threadpoolctl import threadpool_limits

from drasrl_bench.api import RewardModel, sample_windows
from drasrl_bench.base.settings import Section
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.models.restore import save_shaped, with_shaping
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.stages.demos import Demos
from drasrl_bench.pipeline.stages.policy import TrainedPolicy
from drasrl_bench.pipeline.stages.ranked import Ranked
from drasrl_bench.pipeline.stages.reward import SavedReward, has_rounds
from drasrl_bench.pipeline.stages.unseen import Unseen, UnseenSettings
from drasrl_bench.pipeline.task import Task
from drasrl_bench.results.files import Embedding, Points, Quality
from drasrl_bench.results.metrics import REWARD_METRICS, Labelled
from drasrl_bench.training.reward import TrainingReward, finite_rewards
from drasrl_bench.training.shaping import Shaping, ShapingSettings
from drasrl_bench.training.stage_run import StageRun


class QualitySettings(Section):
    section = "quality"

    embedding: int = Field(0, ge=0, le=1000)
    """Windows of each noise level to embed with t-SNE, for the report. The paper has 200."""


class MeasuredReward(Output):
    kept = ("reward.safetensors",)

    quality: Quality
    shaping_offset: float

    def reported(self) -> dict[str, Any]:
        return self.model_dump()


@torch.no_grad()
def _embedding(model: RewardModel, noisy: Episodes, count: int, rng: np.random.Generator) -> Embedding | None:
    """Figure 3: `count` windows of each noise level, placed in a plane by t-SNE. None for a model without features."""
    from sklearn.manifold import TSNE

    assert noisy.noise_levels is not None
    levels, features = np.unique(noisy.noise_levels), []
    for level in levels:
        chosen = rng.choice(np.flatnonzero(noisy.noise_levels == level), count)
        for windows in np.array_split(sample_windows(noisy, chosen, model.context, rng), -(-count // 20)):
            if (part := model.features(model.encode_steps(noisy, windows))) is None:
                return None
            features.append(part.cpu().numpy())
    with threadpool_limits(1):
        tsne = TSNE(perplexity=min(30, count * len(levels) - 1), max_iter=500, random_state=int(rng.integers(2**31)))
        points = tsne.fit_transform(np.concatenate(features))
    grid = np.rint(999 * (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)).astype(int)
    return Embedding(levels=levels.tolist(), x=grid[:, 0].tolist(), y=grid[:, 1].tolist())


def _shaped(shaping: Shaping, rewards: np.ndarray) -> np.ndarray:
    """Without the control cost, which is a part of the true reward that was given, not learned."""
    return shaping.model_copy(update={"control_cost": 0.0}).of(rewards, np.empty(0))


def _points(labelled: Labelled) -> dict[str, Points]:
    """Figure 2."""
    true, learned = labelled.totals(labelled.true), labelled.totals(labelled.learned)
    return {
        name: Points(true=true[part].round(2).tolist(), learned=[float(f"{value:.6g}") for value in learned[part]])
        for name, part in (("ranked", ~labelled.unseen), ("unseen", labelled.unseen))
    }


@dataclass(frozen=True)
class QualityStage(Stage):
    settings: QualitySettings
    shaping: ShapingSettings
    demos: Demos
    ranked: Ranked
    first: SavedReward
    unseen: Unseen | None
    trained: TrainedPolicy | None

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        used = {"unseen": setup.section(UnseenSettings).enabled, "trained": has_rounds(setup)}
        return {field for field in used if not used[field]}

    def _probe(self, task: Task, model: RewardModel, shaping: Shaping) -> dict[str, Any]:
        """What doing nothing, random play and the demonstrations earn. `probe` is in standard deviations a step."""
        probed = {
            "idle": self.ranked.probe("idle"),
            "random": self.ranked.probe("random"),
            "demos": self.demos.episodes(),
        }
        rewards = {name: finite_rewards(model, some) for name, some in probed.items()}
        probe = {name: float(shaping.standardized(some).mean()) for name, some in rewards.items()}
        if shaping.deviation < 1e-8:
            task.warn("the learned reward is the same at every step.")
        elif probe["idle"] > probe["demos"] and not self.trained:  # in rounds, a reward is put right where RL goes
            task.warn(
                f"the learned reward scores doing nothing above the demonstrations ({probe['idle']:.2f} against"
                f" {probe['demos']:.2f} standard deviations a step). Unless caution.tether holds it, RL may learn to do"
                " nothing. If the learner takes ranked episodes, try more ranked.idle_episodes."
            )
        idle, demos = (_shaped(shaping, rewards[name]).sum() / len(probed[name]) for name in ("idle", "demos"))
        return {"probe": probe, "idle_pay": float(idle / demos) if demos > 0 else None}

    def _labelled(
        self, task: Task, reward: SavedReward, model: RewardModel, shaping: Shaping, run: StageRun
    ) -> Labelled | None:
        """Episodes that keep still are left out: they are not among the paper's ranked episodes."""
        if (ranked_true := self.ranked.true_rewards()) is None:
            return None
        learned, true, lengths = [reward.ranked_rewards()], [ranked_true], [np.array(self.ranked.noisy_lengths)]
        for part in map(self.unseen.part, run.track(self.unseen.parts, "checkpoints")) if self.unseen else ():
            assert part.rewards is not None
            learned.append(finite_rewards(model, part.episodes))
            true.append(part.rewards)
            lengths.append(part.episodes.lengths)
        learned_steps, true_steps, length = map(np.concatenate, (learned, true, lengths))
        clipped, unseen = task.environment.training_rewards(true_steps), np.arange(len(length)) >= len(lengths[0])
        return Labelled(learned_steps, _shaped(shaping, learned_steps), true_steps, clipped, length, unseen)

    def make(self, task: Task) -> MeasuredReward:
        run, count, spaces = task.run(), self.settings.embedding, task.environment.spaces
        reward = self.trained.last_reward if self.trained else self.first
        model, shaping = task.load(reward.model, run), reward.shaping(self.shaping, self.ranked)
        kept = with_shaping(reward.model, model) if self.trained else TrainingReward(model, spaces, shaping)
        save_shaped(reward.model, task.folder / "reward.safetensors", kept)
        measured: dict[str, Any] = {
            "embedding": _embedding(model, self.ranked.noisy_episodes(), count, run.rng) if count else None,
            **self._probe(task, model, shaping),
        }
        if labelled := self._labelled(task, reward, model, shaping, run):
            measured |= {name: measure(labelled) for name, measure in REWARD_METRICS.items()}
            measured["points"] = _points(labelled)
        return MeasuredReward(quality=Quality(**measured), shaping_offset=shaping.offset)
