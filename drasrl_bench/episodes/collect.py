"""Playing whole episodes."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

import numpy as np

from drasrl_bench.base.seeds import draw_seeds
from drasrl_bench.envs.base import Act, Environment, KeptInfo, Outcome
from drasrl_bench.envs.spaces import Spaces, rounded
from drasrl_bench.episodes.chunks import Unrolled
from drasrl_bench.episodes.types import Episodes, Recording

Noise = Literal["uniform", "gaussian"]
HELD_STEPS = 100


@dataclass
class PartialEpisode:
    """An episode as it is played."""

    rows: list[np.ndarray]
    actions: list[np.ndarray] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    success: float = np.nan
    infos: list[dict[str, Any]] = field(default_factory=list)

    def add(self, actions: np.ndarray, outcome: Outcome, slot: int) -> bool:
        """All of a step but its row. True if it was the last."""
        self.actions.append(actions[slot])
        self.rewards.append(outcome.rewards[slot])
        if outcome.info:
            self.infos.append(outcome.info[slot])
        self.terminated = outcome.terminated[slot]
        self.success = np.nan if outcome.success is None else outcome.success[slot]
        return self.terminated or outcome.truncated[slot]

    def summary(self) -> dict[str, tuple[float, float]]:
        """The mean and the last value of each number in `infos`."""
        names = dict.fromkeys(name for info in self.infos for name in info)
        series = {name: [info[name] for info in self.infos if name in info] for name in names}
        return {name: (fmean(values), values[-1]) for name, values in series.items()}


def add_noise(
    spaces: Spaces, actions: np.ndarray, levels: np.ndarray, kind: Noise, rng: np.random.Generator
) -> np.ndarray:
    """`uniform` takes a random action with probability ε. `gaussian` has a standard deviation of ε action ranges."""
    if kind == "gaussian":
        return spaces.from_unit(spaces.to_unit(actions) + 2 * levels[:, None] * rng.standard_normal(actions.shape))
    replaced = rng.random(len(actions)) < levels
    return np.where(
        replaced if spaces.discrete else replaced[:, None], spaces.random_actions(len(actions), rng), actions
    )


def play(
    env: Environment,
    act: Act,
    count: int,
    rng: np.random.Generator,
    *,
    seeds: Sequence[int] | None = None,
    noise_levels: np.ndarray | None = None,
    noise: Noise = "uniform",
    threads: int = 1,
    time_limit: int | None = None,
    frames: Literal["masked", "whole", "dropped"] = "masked",
    sees: Literal["latest", "first"] = "latest",
    keep_info: KeptInfo = None,
    exact: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Recording:
    """Play `count` episodes, each under its noise level if given.

    `act` sees whole observations: each episode's latest, or all along its first. It may give chunks.
    Each simulator has its episodes assigned beforehand. Taking the first `count` to finish would favour short ones.
    `frames` says what is kept of observations with images. With `exact`, so is `Episodes.exact`.
    """
    spaces, width = env.spaces, min(count, env.parallel_episodes)
    seeds, act = seeds or draw_seeds(rng, width), Unrolled(act)
    stacked, dropped = spaces.frame_stack > 1, bool(spaces.image_shapes) and frames == "dropped"

    def rows_of(observations: np.ndarray) -> np.ndarray:
        if dropped:
            return observations[..., :0]
        return observations if frames == "whole" else spaces.mask(observations)

    def begin(observation: np.ndarray) -> PartialEpisode:
        rows = rows_of(observation).copy()
        return PartialEpisode(list(rows) if stacked else [rows])

    with closing(env.simulator(seeds, threads, time_limit, exact, keep_info)) as simulator:
        playing = np.arange(width)
        episodes = {slot: begin(simulator.observations[slot]) for slot in range(width)}
        finished, firsts = 0, simulator.observations.copy()
        while finished < count:
            actions = act(rounded(firsts if sees == "first" else simulator.observations))
            if noise_levels is not None:
                actions = add_noise(spaces, actions, noise_levels[np.minimum(playing, count - 1)], noise, rng)
            actions = spaces.clip(actions)
            outcome = simulator.step(actions)
            rows = rows_of(outcome.next_observations[:, -1] if stacked else outcome.next_observations)
            for slot in np.flatnonzero(playing < count).tolist():
                episode = episodes[int(playing[slot])]
                episode.rows.append(rows[slot].copy())
                if episode.add(actions, outcome, slot):
                    act.reset(slot)
                    finished += 1
                    playing[slot] += width
                    firsts[slot] = outcome.observations[slot]
                    if playing[slot] < count:
                        episodes[int(playing[slot])] = begin(outcome.observations[slot])
                    if progress:
                        progress(finished, count)
    played = [episodes[index] for index in range(count)]
    recording = pack(played, spaces.frame_stack, seeds[0])
    if keep_info == "whole":
        recording = replace(recording, infos=[info for episode in played for info in episode.infos])
    elif any(summaries := [episode.summary() for episode in played]):
        recording = replace(recording, info=summaries)
    return replace(recording, episodes=replace(recording.episodes, noise_levels=noise_levels))


def pack(played: list[PartialEpisode], frame_stack: int, seed: int) -> Recording:
    episodes = Episodes(
        storage=np.array([row for episode in played for row in episode.rows]),
        actions=np.array([action for episode in played for action in episode.actions]),
        lengths=np.array([len(episode.actions) for episode in played], dtype=np.int64),
        terminated=np.array([episode.terminated for episode in played]),
        frame_stack=frame_stack,
    )
    rewards = np.array([reward for episode in played for reward in episode.rewards])
    successes = np.array([episode.success for episode in played])
    return Recording(
        episodes,
        rewards if np.isfinite(rewards).all() else None,
        None if np.isnan(successes).all() else successes == 1,
        seed,
    )


def random_actor(spaces: Spaces, rng: np.random.Generator) -> Act:
    return lambda observations: spaces.random_actions(len(observations), rng)


def idle_actor(spaces: Spaces) -> Act:
    return lambda observations: spaces.idle_actions(len(observations))


def holding_actor(spaces: Spaces, rng: np.random.Generator, rest: Act | None = None) -> Act:
    """Holds a random action for `HELD_STEPS` on average, then another.

    Continuous ones lie mostly near `rest`, since a strong one only pins each joint at an end of its range.
    """
    held: np.ndarray | None = None

    def act(observations: np.ndarray) -> np.ndarray:
        nonlocal held
        count = len(observations)
        actions, idle = spaces.random_actions(count, rng), (rest or idle_actor(spaces))(observations)
        if not spaces.discrete:
            actions = idle + (actions - idle) * rng.random((count, 1)) ** 2
        if held is not None:
            kept = rng.random(count) >= 1 / HELD_STEPS
            actions[kept] = held[kept]
        held = actions
        return actions

    return act
