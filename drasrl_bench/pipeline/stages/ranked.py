"""`ranked`: the clone's episodes under each noise level, and episodes that keep still below them all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from drasrl_bench.base.settings import Count, Paper, Section
from drasrl_bench.envs.base import Act, Clip
from drasrl_bench.envs.spaces import Spaces, blank
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import Noise, holding_actor, idle_actor, random_actor
from drasrl_bench.episodes.resting import find_rest
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.pipeline.measures import clip_of, played
from drasrl_bench.pipeline.stage import Output, Stage
from drasrl_bench.pipeline.stages.bc import Cloned
from drasrl_bench.pipeline.task import Task
from drasrl_bench.results.files import Played
from drasrl_bench.results.statistics import spearman

PROBE_EPISODES = 5
WEAKEST_RANKING = 0.2
_STILL = "Standing still is not in the noisy data, so a reward may prefer it. D-REX's code adds such episodes on Atari."
_POSES = "Doing nothing shows the reward one still pose. An ant can stand in many, and RL exploits the others."
_BELOW = "DRASRL's distance loss needs a level for idle episodes. On Atari they must rank below the noisiest play."


class RankedSettings(Section):
    section = "ranked"

    noise_levels: tuple[Annotated[float, Field(ge=0, le=1)], ...] = tuple(level / 20 for level in range(20))
    """The values of epsilon, the amount of noise."""
    episodes: Annotated[Count, Paper("More episodes give steadier statistics, and fewer save time.", 5, 20)] = 5
    """Episodes at each level."""
    noise: Annotated[Noise, Paper("For tasks that one random action ruins.", "uniform", "uniform")] = "uniform"
    """`uniform` takes a random action with probability epsilon. `gaussian` has deviation epsilon times the range."""
    idle_episodes: Annotated[int, Paper(_STILL, 0, 4)] = Field(5, ge=0, le=10_000)
    """Do-nothing episodes, added as the lowest rank. 0 turns them off."""
    held_episodes: Annotated[int, Paper(_POSES, 0, 0)] = Field(0, ge=0, le=10_000)
    """Further lowest-ranked episodes, which hold each random action for about 100 steps."""
    idle_level: Annotated[float, Paper(_BELOW, atari="none")] = Field(1.0, gt=0)
    """The noise level given to idle and held episodes."""
    idle_steps: int | None = Field(None, ge=1)
    """The most steps of an idle or held episode. None outlasts the longest noisy episode."""

    @field_validator("noise_levels")
    @classmethod
    def _distinct(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(levels)) < max(2, len(levels)):
            raise ValueError("should be two or more levels, none of them twice")
        return tuple(sorted(levels))

    def problems(self, spaces: Spaces) -> Iterator[tuple[str, str]]:
        if self.noise == "gaussian" and spaces.discrete:
            yield "noise", "needs continuous actions, and these are discrete"
        if (self.idle_episodes or self.held_episodes) and self.idle_level < max(self.noise_levels):
            yield "idle_level", "is below the highest noise level, so it would not be the lowest rank"


class Ranked(Output):
    """The clone's noisy episodes come first, and those that keep still after them."""

    noise: Noise
    mask_rows: tuple[tuple[int, int], ...]
    noisy_lengths: list[int]
    ending_sign: int
    noise_returns: dict[str, float] | None
    clone: Played
    clip: Clip | None

    @property
    def noisy_steps(self) -> int:
        return sum(self.noisy_lengths)

    def recording(self) -> Recording:
        """With whole frames, which show the score: not for a learner."""
        return npz.load(self.folder / "episodes.npz")

    def true_rewards(self) -> np.ndarray | None:
        """Of the noisy episodes."""
        with np.load(self.folder / "episodes.npz") as file:
            return file["rewards"][: self.noisy_steps] if "rewards" in file else None

    def episodes(self) -> Episodes:
        episodes = self.recording().episodes
        blank(episodes.storage, self.mask_rows)
        return episodes

    def noisy_episodes(self) -> Episodes:
        return self.episodes().first(len(self.noisy_lengths))

    def probe(self, name: Literal["idle", "random"]) -> Episodes:
        """Episodes that no learner is shown."""
        return npz.load(self.folder / f"{name}.npz").episodes

    def reported(self) -> dict[str, Any]:
        return self.model_dump(include={"noise_returns", "clone"}) | clip_of("clone", self.clip)


def ending_sign(episodes: Episodes) -> int:
    """+1 where an early ending looks like failure, −1 where it looks like success, 0 where there is no telling.

    It uses no reward: only whether less noise gives longer episodes or shorter ones.
    """
    assert episodes.noise_levels is not None
    trend = spearman(episodes.noise_levels, episodes.lengths)
    # A trend within two standard errors of nothing would give each seed a sign of its own.
    clear = trend is not None and abs(trend) > min(2 / np.sqrt(len(episodes)), 0.6)
    return -int(np.sign(trend or 0)) if clear and episodes.terminated.any() else 0


def _mean_states(episodes: Episodes) -> np.ndarray:
    """(episodes, values): the mean of a few values of the observations, evenly spread over them."""
    rows, counts = episodes.storage.reshape(len(episodes.storage), -1), episodes.lengths + episodes.frame_stack
    return (
        np.add.reduceat(rows[:, :: 1 + rows.shape[1] // 64], np.cumsum(counts) - counts, dtype=float) / counts[:, None]
    )


def premise_warning(noisy: Recording) -> str | None:
    """Why the ranking may mean nothing, as far as can be told."""
    episodes, returns = noisy.episodes, noisy.returns
    assert episodes.noise_levels is not None
    if returns is not None and np.ptp(returns):
        trend = spearman(episodes.noise_levels, returns) or 0.0
        if trend < -WEAKEST_RANKING:
            return None
        found = f"noise does not make the clone worse (rank correlation of noise and true return: {trend:.2f})"
    else:
        # With no reward to go by, noise should at least change something: lengths, successes or the states visited.
        signs = [episodes.lengths, *_mean_states(episodes).T]
        signs += [] if noisy.successes is None else [noisy.successes]
        by_chance = 3.5 / np.sqrt(len(episodes))  # standard errors, allowing for how many signs are tried
        if any(abs(spearman(episodes.noise_levels, sign) or 0) > min(by_chance, 0.8) for sign in signs):
            return None
        found = "noise does not seem to make the clone worse: it changes neither episode lengths nor the states visited"
    return f"{found}, so the ranking may teach nothing. Try more or better demonstrations, or more bc.updates."


@dataclass(frozen=True)
class RankedStage(Stage):
    shared_by, on_demand, reports, learning = "methods", True, False, True

    settings: RankedSettings
    clone: Cloned

    def _keeping_still(self, task: Task, rest: Act, limit: int) -> Iterator[Recording]:
        settings, spaces = self.settings, task.environment.spaces
        for name, act, count in (
            ("idle", rest, settings.idle_episodes),
            ("held", holding_actor(spaces, task.rng("holding"), rest), settings.held_episodes),
        ):
            if count:
                kept = task.play(act, count, task.rng(name), time_limit=limit, frames="whole", sees="first")
                levels, still = np.full(count, settings.idle_level), np.ones(count, dtype=bool)
                yield replace(kept, episodes=replace(kept.episodes, noise_levels=levels, still=still))

    def make(self, task: Task) -> Ranked:
        settings, environment, run = self.settings, task.environment, task.run()
        spaces, levels = environment.spaces, np.repeat(settings.noise_levels, settings.episodes)
        noisy = task.play(
            task.load(self.clone.policy, run).act,
            len(levels),
            run.rng,
            noise_levels=levels,
            noise=settings.noise,
            frames="whole",
            progress=lambda done, total: run.report(done, total, "episodes"),
        )
        noisy = replace(noisy, episodes=replace(noisy.episodes, still=np.zeros(len(levels), dtype=bool)))
        if warning := premise_warning(noisy):
            task.warn(warning)

        found = find_rest(environment, noisy.episodes, int(task.rng("rest").integers(2**32)))
        if found:
            task.observer.note("actions of zero move the agent, so doing nothing is the action that holds it in place")
        rest = found or idle_actor(spaces)
        # Doing nothing may never end a game.
        longest = int(noisy.episodes.lengths.max())
        limit, rng = min(longest, settings.idle_steps or longest), task.rng("probe")
        npz.save(task.folder / "episodes.npz", Recording.join([noisy, *self._keeping_still(task, rest, limit)]))
        for name, act in (("idle", rest), ("random", random_actor(spaces, rng))):
            with environment.counter.paused():
                probe = task.play(act, PROBE_EPISODES, rng, time_limit=longest, sees="first")
            npz.save(task.folder / f"{name}.npz", probe)

        returns = noisy.returns
        return Ranked(
            noise=settings.noise,
            mask_rows=spaces.mask_rows,
            noisy_lengths=noisy.episodes.lengths.tolist(),
            ending_sign=ending_sign(noisy.episodes),
            noise_returns=None
            if returns is None
            else {f"{level:g}": float(returns[levels == level].mean()) for level in settings.noise_levels},
            clone=played(noisy.select(levels == levels[0])),
            clip=task.clip(noisy),
        )
