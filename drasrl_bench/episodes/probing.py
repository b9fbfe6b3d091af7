"""A few seeded steps of the environment itself, to hold demonstrations against."""

import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import InputError, describe

RESETS = 40
STEPS = 1500
EPISODE_STEPS = 100
SECONDS = 4.0
"""A slow environment is stepped for about this long, if that gives the least numbers of resets and steps.

Gymnasium's own need a tenth of it, so a busy machine does not change what the checks find."""
LEAST_RESETS = 8
LEAST_STEPS = 100
WIDEST = 64
"""How many of an observation's values are looked at. Simulators put positions and velocities first."""


@dataclass(frozen=True)
class Probe:
    """Only the first `WIDEST` values of each observation are kept."""

    starts: np.ndarray
    """(resets, values): states in which episodes begin."""
    episodes: Episodes
    """Random play."""


def _starts(environment: Environment, rng: np.random.Generator) -> np.ndarray:
    deadline = time.monotonic() + SECONDS / 4
    with closing(environment.simulator([1], time_limit=1)) as simulator:
        starts = [simulator.observations[0, :WIDEST].copy()]
        while len(starts) < RESETS and (len(starts) < LEAST_RESETS or time.monotonic() < deadline):
            starts.append(simulator.step(environment.spaces.random_actions(1, rng)).observations[0, :WIDEST].copy())
    return np.array(starts)


def _random_play(environment: Environment, rng: np.random.Generator) -> Episodes:
    # Each action is held for a random while, which reaches more states than a new one at every step does.
    drawn = environment.spaces.random_actions(STEPS, rng)
    actions = drawn[np.cumsum(rng.random(STEPS) < np.where(np.arange(STEPS) // 200 % 2, 0.15, 0.8)) % STEPS]
    rows, lengths, terminated = list[np.ndarray](), list[int](), list[bool]()
    deadline, ended = time.monotonic() + SECONDS, True
    with closing(environment.simulator([0], time_limit=min(EPISODE_STEPS, environment.time_limit))) as simulator:
        for step in range(STEPS):
            if step >= LEAST_STEPS and time.monotonic() > deadline:
                break
            if ended:
                rows.append(simulator.observations[0, :WIDEST].copy())
                lengths.append(0)
                terminated.append(False)
            outcome = simulator.step(actions[step : step + 1].copy())
            rows.append(outcome.reached[0, :WIDEST].copy())
            lengths[-1] += 1
            terminated[-1] = bool(outcome.terminated[0])
            ended = terminated[-1] or bool(outcome.truncated[0])
    return Episodes(np.array(rows), actions[: sum(lengths)], np.array(lengths), np.array(terminated))


def probe(environment: Environment) -> Probe | None:
    """None where observations are not vectors of quantities, or the environment's own are not finite."""
    if environment.spaces.frames or environment.spaces.layout.only_choices:
        return None
    rng = np.random.default_rng(0)
    try:
        found = Probe(_starts(environment, rng), _random_play(environment, rng))
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{environment.spec.id} failed under random actions: {describe(error)}") from error
    return found if np.isfinite(found.starts).all() and np.isfinite(found.episodes.storage).all() else None
