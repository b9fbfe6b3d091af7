"""`evaluation`: the true returns of the final policy, or of the clone."""

import shutil
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from drasrl_bench.api import Policy
from drasrl_bench.base.settings import Count, Paper, Section
from drasrl_bench.envs.base import Clip
from drasrl_bench.episodes.types import Recording
from drasrl_bench.pipeline.measures import clip_of, played
from drasrl_bench.pipeline.stage import Output, Setup, Stage
from drasrl_bench.pipeline.stages.bc import Cloned
from drasrl_bench.pipeline.stages.policy import TrainedPolicy
from drasrl_bench.pipeline.task import Task
from drasrl_bench.results.files import Played
from drasrl_bench.training.stage_run import StageRun

REPLAYS = 20
_FEW_STARTS = "A game has few first states, so without it a deterministic policy replays the same few games."


class EvaluationSettings(Section):
    section = "evaluation"

    episodes: Count = 20
    """Episodes of the final policy."""
    deterministic: bool = False
    """Take the most likely actions. The clone always does."""
    noise: float = Field(0.0, ge=0, le=1)
    """The chance that an action is replaced by a random one, in every episode."""
    replay_noise: Annotated[float, Paper(_FEW_STARTS, 0.0, 0.0)] = Field(0.0, ge=0, le=1)
    """On Atari, the noise in all games of a deterministic policy, and in a sampled game that repeats another."""
    clone: bool = False
    """Evaluate the clone in the same way, and keep it beside the policy. `learn` does, for its verdict."""


class Evaluation(Output):
    kept = ("policy.safetensors", "clone.safetensors", "reward.safetensors")

    policy: Played
    clone: Played | None
    timeouts: int
    clip: Clip | None

    def reported(self) -> dict[str, Any]:
        clone = self.model_dump(include={"clone"}) if self.clone else {}
        return self.policy.model_dump() | clone | {"timeouts": self.timeouts} | clip_of("policy", self.clip)


def _distinct_games(recording: Recording) -> np.ndarray:
    """(episodes,): False for one whose actions are those of an earlier one."""
    episodes = recording.episodes
    games = [actions.tobytes() for actions in np.split(episodes.actions, episodes.starts[1:])]
    return np.array([games.index(game) == index for index, game in enumerate(games)])


@dataclass(frozen=True)
class EvaluationStage(Stage):
    settings: EvaluationSettings
    clone: Cloned | None
    trained: TrainedPolicy | None

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        return {"clone"} if "policy" in setup.method.stages and not setup.section(EvaluationSettings).clone else set()

    def _played(self, task: Task, policy: Policy, run: StageRun, cloned: bool) -> Recording:
        settings, rng = self.settings, None if self.settings.deterministic else task.rng("actions")

        def more(count: int, noise: float) -> Recording:
            return task.play(
                lambda observations: policy.act(observations, rng),
                count,
                run.rng,
                noise_levels=np.full(count, noise) if noise else None,
                frames="dropped",
                keep_info="numbers",
                progress=lambda done, total: run.report(done, total, "episodes"),
            )

        if not task.environment.starts_repeat:
            return more(settings.episodes, settings.noise)
        replay_noise = max(settings.noise, settings.replay_noise)
        # A deterministic policy's games can differ in the wait at their start and in nothing else, so all get noise.
        recording = more(settings.episodes, replay_noise if cloned or settings.deterministic else settings.noise)
        for _ in range(REPLAYS if replay_noise else 0):
            if not (distinct := _distinct_games(recording)).all():
                recording = Recording.join([recording.select(distinct), more(int((~distinct).sum()), replay_noise)])
        if (different := _distinct_games(recording).sum()) < settings.episodes:
            task.warn(
                f"only {different} of the {settings.episodes} games are different. Raise evaluation.replay_noise."
            )
        return recording

    def make(self, task: Task) -> Evaluation:
        run, source, environment = task.run(), self.trained or self.clone, task.environment
        assert source
        # The job keeps the very file that was scored.
        shutil.copyfile(source.policy, task.folder / "policy.safetensors")
        if self.trained and self.trained.last_reward.model.exists():
            shutil.copyfile(self.trained.last_reward.model, task.folder / "reward.safetensors")
        recording = self._played(task, task.load(source.policy, run), run, cloned=not self.trained)
        timeouts = int((~recording.episodes.terminated).sum())
        if timeouts and not environment.time_limit_is_usual:
            task.warn(
                f"{timeouts} of {self.settings.episodes} games were stopped at the limit of {environment.time_limit:,}"
                " steps."
            )
        clone = None
        if self.clone and self.settings.clone:
            shutil.copyfile(self.clone.policy, task.folder / "clone.safetensors")
            run = task.run("clone")
            clone = played(self._played(task, task.load(self.clone.policy, run), run, cloned=True))
        return Evaluation(policy=played(recording), clone=clone, timeouts=timeouts, clip=task.clip(recording))
