"""Whether the file keeps to what the environment declares: its spaces, its time limit and its first states."""

from collections.abc import Iterator
from typing import cast

import gymnasium as gym
import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.checks.findings import Finding, how_to_mark, place
from drasrl_bench.episodes.checks.probing import WIDEST, Probe
from drasrl_bench.episodes.checks.regression import spread_steps, transitions
from drasrl_bench.episodes.reading import Demonstrations

SAMPLED_VALUES = 2**20
ROUNDING = 1e-3
"""How far beyond a bound, as a share of the range, a value may lie and still count as on it."""
RESCALED = "Were they normalised, or saved in other units or another order? Save them as the environment gives them."


def _outside(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    slack = ROUNDING * np.nan_to_num(high.astype(float) - low, posinf=1)
    return (values < low - slack) | (values > high + slack)


def _worst(outside: np.ndarray) -> tuple[int, int]:
    """The column that is outside most often, and its first such row."""
    return (column := int(outside.sum(axis=0).argmax())), int(outside[:, column].argmax())


def beyond_bounds(demos: Demonstrations, environment: Environment) -> tuple[np.ndarray, np.ndarray]:
    """A sample of steps, and for each value of their actions whether it was clipped."""
    spaces = environment.spaces
    steps = spread_steps(demos.recording.episodes, SAMPLED_VALUES // spaces.action_size)
    if spaces.discrete:
        return steps, np.zeros((len(steps), 1), dtype=bool)
    return steps, _outside(demos.written_actions[steps], np.array(spaces.action_low), np.array(spaces.action_high))


def actions(demos: Demonstrations, environment: Environment, probe: Probe | None) -> Iterator[Finding]:
    steps, outside = beyond_bounds(demos, environment)
    column, row = _worst(outside)
    if (share := outside[:, column].mean()) > 0.75 or outside.mean() > 0.5:
        spaces = environment.spaces
        yield Finding(
            f"a value of the action lies beyond its bounds, {spaces.action_low[column]:g} to"
            f" {spaces.action_high[column]:g}, in {share:.0%} of the steps"
            f" ({demos.written_actions[steps[row], column]:g} in {place(demos, steps[row], column, 'actions')}). If"
            " they are in other units, rescale them. If the environment did clip them so, save them clipped.",
            refuses=bool(outside.mean() > 0.5),
        )


def observations(demos: Demonstrations, environment: Environment, probe: Probe | None) -> Iterator[Finding]:
    if not probe:
        return
    with environment.gymnasium_env() as env:
        space = cast(gym.spaces.Box, gym.spaces.flatten_space(env.observation_space))
    episodes, low, high = demos.recording.episodes, space.low[:WIDEST], space.high[:WIDEST]
    states = transitions(episodes, steps := spread_steps(episodes, SAMPLED_VALUES // len(low)))[0]
    # Many environments do not keep to their own space.
    outside = _outside(states, low, high) & ~_outside(probe.episodes.storage, low, high).any(axis=0)
    if share := outside.any(axis=1).mean():
        column, row = _worst(outside)
        yield Finding(
            f"{share:.1%} of the observations lie outside the observation space ({states[row, column]:.4g} in"
            f" {place(demos, steps[row], column)}, whose bounds are {low[column]:g} and {high[column]:g}). {RESCALED}",
            refuses=bool(share > 0.25),
        )
        return
    # Without bounds, the first states tell. They may have been logged a step late.
    before, after = transitions(probe.episodes, np.arange(probe.episodes.step_count))
    slack = np.ptp(probe.starts, axis=0) + np.abs(after - before).max(axis=0) + ROUNDING * (1 + np.abs(before[0]))
    low, high, firsts = probe.starts.min(axis=0), probe.starts.max(axis=0), transitions(episodes, episodes.starts)[0]
    if (outside := _outside(firsts, low - slack, high + slack)).any(axis=1).mean() > 0.5:
        column, row = _worst(outside)
        yield Finding(
            f"most episodes begin far from where the environment's do ({firsts[row, column]:.4g} in"
            f" {place(demos, episodes.starts[row], column)}, against {low[column]:.4g} to {high[column]:.4g})."
            f" {RESCALED}",
            refuses=False,
        )


def length(demos: Demonstrations, environment: Environment, probe: Probe | None) -> Iterator[Finding]:
    if (longest := demos.lengths.max()) > (limit := environment.imposed_limit or environment.time_limit):
        yield Finding(
            f"episode {demos.lengths.argmax() + 1:,} has {longest:,} steps, and the time limit is"
            f" {limit:,}. Are boundaries between episodes missing? {how_to_mark(demos)} If it is one"
            " episode, raise the environment's max_episode_steps.",
            refuses=not demos.ends_from,
        )
