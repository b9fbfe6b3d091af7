"""What the file alone shows. An environment, where there is one, can only clear it."""

from collections.abc import Iterator

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.checks.findings import Finding, place
from drasrl_bench.episodes.checks.probing import Probe, play
from drasrl_bench.episodes.naming import map_option
from drasrl_bench.episodes.reading import Demonstrations

LEAST_STEPS = 5
SAMPLED_EPISODES = 200
REPLAYED_STEPS = 200


def flags(demos: Demonstrations, environment: Environment | None, probe: Probe | None) -> Iterator[Finding]:
    held = demos.held
    if held and not (probe and (probe.episodes.terminated & (probe.episodes.lengths == 1)).any()):
        yield Finding(
            f"the flag '{held.name}' stays on for several steps, as while a goal is held, which makes"
            f" {held.episodes:,} one-step episodes, such as episode {demos.lengths.argmin() + 1:,}. If something else"
            f" marks the ends, leave it out with {map_option(held.role, [])}; otherwise save their lengths as"
            " episode_lengths.",
            refuses=held.episodes > 1,
        )


def still(demos: Demonstrations, environment: Environment | None, probe: Probe | None) -> Iterator[Finding]:
    episodes = demos.recording.episodes.exact
    long = np.flatnonzero(episodes.lengths >= LEAST_STEPS)
    if not len(chosen := long[:: len(long) // SAMPLED_EPISODES + 1]):
        return
    firsts = episodes.starts[chosen] + chosen * episodes.frame_stack
    parts = (episodes.storage[first : first + n + 1] for first, n in zip(firsts, episodes.lengths[chosen], strict=True))
    constant = np.array([np.ptp(rows, axis=0).ravel() == 0 for rows in parts])
    whole, column = np.asarray(constant.all(axis=1)), None
    step, length = (int(each[chosen[whole.argmax()]]) for each in (episodes.starts, episodes.lengths))
    if not whole.any():
        # A part of the state may be frozen alone. Only the environment can tell that from a goal, which stands still.
        if not probe:
            return
        moving = np.isclose(probe.episodes.storage[1:], probe.episodes.storage[:-1], atol=1e-5).mean(axis=0) < 0.05
        if not (frozen := constant[:, : len(moving)].all(axis=0) & moving).any():
            return
        column = int(frozen.argmax())
    elif environment:
        own = play(environment, episodes.actions[step : step + min(length, REPLAYED_STEPS)], 0, length, values=None)
        if (own.states(each := np.arange(own.step_count)) != own.states(each, reached=True)).any(axis=1).mean() < 0.3:
            return
    yield Finding(
        f"{'the state' if column is None else 'a value of the state'} never changes in {whole.sum() or len(whole):,} of"
        f" {len(whole):,} episodes (from {place(demos, step, column)} on)"
        f"{', while under the same actions that of the environment does' * bool(environment)}. Did the logger keep a"
        " reference to an array that the environment reuses? Save a copy of each observation.",
        refuses=bool(environment and whole.mean() > 0.5),
    )
