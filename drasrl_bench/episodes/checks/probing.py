"""The environment's own play. What it shows too is no fault in a file."""

import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from drasrl_bench.base import InputError, describe
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import PartialEpisode, pack
from drasrl_bench.episodes.types import Episodes

RESETS = 40
STEPS = 1500
EPISODE_STEPS = 100
SECONDS = 2.0
"""A slow environment plays a set of actions for about this long. Gymnasium's own need a tenth of it."""
LEAST_STEPS = 50
WIDEST = 64
"""How many of an observation's values are looked at. Simulators put positions and velocities first."""


@dataclass(frozen=True)
class Probe:
    starts: np.ndarray
    """(resets, values): states in which episodes begin."""
    episodes: Episodes
    """Played with the file's first actions, and with random ones."""


def play(environment: Environment, actions: np.ndarray, seed: int, limit: int, values: int | None = WIDEST) -> Episodes:
    """Episodes of at most `limit` steps, with the first `values` of each flattened observation."""
    played, limit = list[PartialEpisode](), min(limit, environment.time_limit)
    deadline, ended = time.monotonic() + SECONDS, True
    try:
        with closing(environment.simulator([seed], time_limit=limit, exact=True)) as simulator:
            for step, action in enumerate(environment.spaces.clip(actions)[:, None]):
                if step >= LEAST_STEPS and time.monotonic() > deadline:
                    break
                if ended:
                    played.append(PartialEpisode([simulator.observations[0].ravel()[:values].copy()]))
                outcome = simulator.step(action)
                played[-1].rows.append(outcome.next_observations[0].ravel()[:values].copy())
                ended = played[-1].add(action, outcome, 0)
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{environment.spec.id} failed in a trial of its steps: {describe(error)}") from error
    return pack(played, 1, seed).episodes.exact


def probe(environment: Environment, demonstrated: Episodes) -> Probe | None:
    """None where observations are not vectors of quantities, or the environment's own are not finite."""
    if environment.spaces.image_shapes or environment.spaces.layout.only_choices:
        return None
    rng, theirs = np.random.default_rng(0), demonstrated.actions[: STEPS // 3]
    drawn = environment.spaces.random_actions(count := STEPS - len(theirs), rng)
    # Each action is held for a random while, which reaches more states than a new one at every step does.
    held = drawn[np.cumsum(rng.random(count) < np.where(np.arange(count) // 200 % 2, 0.15, 0.8)) % count]
    starts = play(environment, drawn[:RESETS], 1, limit=1).storage[::2]
    played = Episodes.join([play(environment, theirs, 2, EPISODE_STEPS), play(environment, held, 0, EPISODE_STEPS)])
    played = played.exact
    return Probe(starts, played) if np.isfinite(starts).all() and np.isfinite(played.storage).all() else None
