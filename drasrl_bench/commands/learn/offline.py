"""`learn` with no simulator, or with `--until reward`: a clone and a reward from the file alone."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from drasrl_bench.api import LearnerData, RewardLearner
from drasrl_bench.api.judged import judged_by
from drasrl_bench.base import InputError, counted, digest, say
from drasrl_bench.commands.learn.recipe import learn_recipe, mapped
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.checks import read_sound
from drasrl_bench.episodes.checks.findings import how_to_mark
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import locate
from drasrl_bench.episodes.selection import Selected, selected
from drasrl_bench.models.restore import save_model
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.pipeline.measures import listed, mean
from drasrl_bench.plugins.registry import PluginEntry, Registry
from drasrl_bench.results.files import Played
from drasrl_bench.results.statistics import spearman
from drasrl_bench.results.summary import Summary, summarize_untried
from drasrl_bench.runner.devices import callers_state_kept, choose_device, prepare_machine
from drasrl_bench.suite.auto_settings import with_a_chunk
from drasrl_bench.suite.loading import spelled_out
from drasrl_bench.suite.located import Assignments, Located, read_assignments
from drasrl_bench.suite.validation import validate
from drasrl_bench.training.clones import CloneSettings, clone_for
from drasrl_bench.training.cloning import imitate
from drasrl_bench.training.stage_run import PluginRun, StageRun

SECTIONS, LEARNER = ("demos", "action_chunk", "bc", "reward"), "order"


def _made_up_steps(spaces: Spaces, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For a model's reference outputs. A model that is passed on must hold none of the demonstrations."""
    shape = (3, *spaces.observation_shape)
    states = rng.integers(256, size=shape, dtype=np.uint8) if spaces.frames else rng.random(shape, dtype=np.float32)
    return states, spaces.random_actions(3, rng)


@dataclass(frozen=True)
class OfflineJob:
    environment: Environment | None
    spaces: Spaces
    demos: Selected
    cloning: CloneSettings
    entry: PluginEntry
    learner: RewardLearner
    seed: int
    notes: list[str]

    @property
    def recipe(self) -> str:
        recording, env = self.demos.recording, self.environment and self.environment.spec
        settings = [one and one.model_dump_json() for one in (self.cloning, self.learner.config, self.spaces, env)]
        return digest([recording.episodes.sha256(), listed(recording.scores), self.entry.source, settings])[:32]

    def _trained(self, folder: Path, device: str) -> None:
        recording, machine = (
            self.demos.recording,
            prepare_machine(choose_device(device, bool(self.spaces.image_shapes)), Compute(), 1),
        )
        run, episodes = StageRun(np.random.default_rng(self.seed), machine), recording.episodes
        steps, env = _made_up_steps(self.spaces, run.rng), self.environment and self.environment.spec
        say(f"Cloning {counted(len(episodes), 'demonstration')}.")
        imitate(
            clone := clone_for(self.spaces, self.cloning),
            episodes,
            self.cloning,
            PluginRun(run),
            scores=recording.scores,
        )
        save_model(folder / "clone.safetensors", clone, self.cloning, steps, spaces=self.spaces, env=env)
        say("Learning a reward.")
        judged = None if recording.scores is None else judged_by([(episodes, recording.scores)])
        data = LearnerData(self.learner.needs, demos=lambda: episodes, judged=lambda: judged)
        self.learner.fit(model := run.place(self.learner.build(self.spaces)).train(), data, PluginRun(run))
        described: dict[str, Any] = {"fingerprint": self.entry.fingerprint, "demonstrations": episodes.hashes()}
        save_model(folder / "reward.safetensors", model, self.learner, steps, spaces=self.spaces, env=env, **described)

    def run(self, device: str) -> tuple[Summary, dict[str, bytes]]:
        """The summary, and the models by the names of their files."""
        with TemporaryDirectory() as folder, callers_state_kept(), torch.enable_grad():
            self._trained(Path(folder), device)
            models = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        recording, returns, lengths = self.demos
        shown = Played(returns=listed(returns), lengths=listed(lengths), success_rate=mean(recording.successes))
        env = self.environment.spec.id if self.environment else "No environment"
        summary = summarize_untried(env, shown, self.seed, self.recipe, self.notes)
        return summary, models | {"policy.safetensors": models["clone.safetensors"]}


def _with_scores(demos: Selected) -> tuple[Selected, list[str]]:
    """The first of its scores and its flags of success that orders any two episodes, and a note on which."""
    recording = demos.recording
    for values, name in ((recording.scores, "scores"), (recording.successes, "flags of success")):
        if values is not None and len(np.unique(known := values[~np.isnan(values)])) > 1:
            note = f"The {name} of {len(known):,} demonstrations were used."
            return demos._replace(recording=replace(recording, scores=values.astype(float))), [note]
    return demos._replace(recording=replace(recording, scores=None)), []


def _require_ends_to_be_goals(demos: Selected) -> None:
    recording, returns, lengths = demos
    succeeded = recording.successes is not None and recording.successes.any()
    if (
        returns is not None
        and recording.episodes.terminated.any()
        and not succeeded
        and (spearman(lengths, returns) or 0) > 0.5
    ):
        raise InputError(
            "the longer demonstrations have the higher returns, so an end seems to be a failure, and the order of time"
            " would teach the reward to seek it. Give --scores, such as --scores returns."
        )


def offline_job(
    environment: Environment | None,
    demos: str,
    maps: Assignments,
    assignments: Assignments,
    scores: str | None,
    exclude: str | None,
    learner: str | None,
    seed: int,
    registry: Registry,
) -> OfflineJob:
    """With all of its input read and checked."""
    entry, asked = registry.get("learner", learner or LEARNER), mapped(maps).over(learn_recipe().only(["bc"]))
    if not set(entry.cls.needs) <= {"demos", "judged"}:
        raise InputError(
            f"the learner '{entry.name}' needs episodes that are played in an environment. Give --env and no --until,"
            f" or leave out --learner, for '{LEARNER}'."
        )
    for assignment in read_assignments("--set", assignments):
        asked = spelled_out(assignment).over(asked)
    read, warnings = read_sound(
        locate(demos, Path()), environment, validate(ReadOptions, asked.section("demos"), "demos")
    )
    cloning = validate(
        CloneSettings, with_a_chunk(asked.section("bc"), read.spaces, lambda: read.recording.episodes), "bc"
    )
    for key, reason in cloning.problems(read.spaces):
        raise InputError(f"--set: bc.{key} {reason}.")
    config = validate(
        entry.cls.Config, asked.section("reward").over(Located(entry.cls.defaults(read.spaces))), "reward"
    )
    if what := entry.unsupported(read.spaces):
        raise InputError(f"the learner '{entry.name}' does not support {what}, which these demonstrations have.")
    if not (read.ends_from or environment):
        raise InputError(f"{demos}: nothing marks where its episodes end. {how_to_mark(read)}")
    chosen, notes = _with_scores(selected(read, scores, exclude))
    if chosen.recording.scores is None:
        if "demos" not in entry.cls.needs:
            raise InputError(f"the learner '{entry.name}' learns from the order of episodes alone. Give --scores.")
        if entry.name == LEARNER:
            _require_ends_to_be_goals(chosen)
            notes.append("With no scores, the reward takes the end of each demonstration for the goal.")
    notes += [f"Warning: {warning}" for warning in warnings]
    return OfflineJob(environment, read.spaces, chosen, cloning, entry, entry.cls(config), seed, notes)
