"""Steps inside an episode at which the state jumps, as it does at a reset or where rows are missing."""

from collections.abc import Iterator

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.checks.findings import Finding, episode_of, how_to_mark, place
from drasrl_bench.episodes.checks.probing import Probe
from drasrl_bench.episodes.checks.regression import Model, spread_steps, transitions
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.types import Episodes

LEAST_STEPS = 20
SLICE_STEPS = 1000
LOG_ODDS = 6.0
"""How much likelier than an ordinary step a jump must be."""
ODD_VALUE = 0.01
"""How often one value may go anywhere in an ordinary step, as an angle that wraps or a speed in a collision does."""


def _log_odds(episodes: Episodes, probe: Probe, spaces: Spaces) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Slices of steps, each with (2, steps, values): the log odds of a reset, and of a gap, against an ordinary step.

    An ordinary step lands near the regression's prediction, a reset where episodes begin, and a gap anywhere else.
    """
    sample = spread_steps(episodes)
    before, after = transitions(episodes, sample)
    span = np.ptp(np.concatenate([after, probe.episodes.storage]), axis=0)
    rounding, width = 1e-5 * np.abs(after).max(axis=0) + 1e-9, 1.5 * np.ptp(probe.starts, axis=0)
    middle = (probe.starts.min(axis=0) + probe.starts.max(axis=0)) / 2

    def at_start(states: np.ndarray) -> np.ndarray:
        return np.abs(states - middle) <= width / 2 + rounding

    # The regression would learn a few resets by heart.
    fitted = sample[at_start(before).all(axis=1) | ~at_start(after).all(axis=1)]
    model = Model(spaces, probe.episodes, episodes, fitted, episodes.actions[fitted])
    stride = np.quantile(np.abs(after - before), 0.8, axis=0) + rounding
    miss = np.quantile(np.abs(after - model(before, episodes.actions[sample])), 0.8, axis=0) + 0.005 * stride + rounding
    moving = (stride > 2 * rounding) & (miss < span / 10)
    for first in range(0, episodes.step_count, SLICE_STEPS):
        steps = np.arange(first - 1, min(first + SLICE_STEPS, episodes.step_count) + 1) % episodes.step_count
        before, after = transitions(episodes, steps)
        misses = np.abs(after - model(before, episodes.actions[steps]))
        # Where the steps on both sides miss too, the regression is merely poor there.
        scale = miss + np.minimum(np.roll(misses, 1, axis=0), np.roll(misses, -1, axis=0))
        anywhere = 1 / (span + np.pi * scale)
        step = scale / np.pi / (scale**2 + misses**2) + ODD_VALUE * anywhere
        reset = at_start(after) / (width + np.pi * scale)
        # An impact changes velocities, which are about half of what moves, and leaves the positions where they were.
        leaps = ((np.abs(after - before) > 2 * stride) & (anywhere > step))[:, moving].sum(axis=1, keepdims=True)
        gap = np.where(moving, anywhere, step) * (leaps > 0.75 * moving.sum())
        yield steps[1:-1], np.log(np.stack([reset, gap]) / step + 1e-30)[:, 1:-1]


def _jumps(episodes: Episodes, probe: Probe, spaces: Spaces) -> tuple[dict[int, int], dict[int, int]]:
    """The resets and the gaps that outdo the environment's own steps: by step, the value that jumps most."""
    own = np.max([odds.sum(axis=2).max(axis=1) for _, odds in _log_odds(probe.episodes, probe, spaces)], axis=0)
    found = dict[int, int](), dict[int, int]()
    for steps, odds in _log_odds(episodes, probe, spaces):
        for kind, row in np.argwhere(odds.sum(axis=2) > np.maximum(LOG_ODDS, 1.5 * own)[:, None]):
            found[kind][int(steps[row])] = int(odds[kind, row].argmax())
    return found


def jumps(demos: Demonstrations, environment: Environment, probe: Probe | None) -> Iterator[Finding]:
    episodes, source = demos.recording.episodes, demos.ends_from
    if not probe or episodes.step_count < LEAST_STEPS:
        return
    resets, gaps = _jumps(episodes, probe, environment.spaces)
    if not (found := resets or gaps):
        return
    where = f"{place(demos, *next(iter(found.items())))}{f', and {len(found) - 1:,} more' * (len(found) > 1)}"
    episode = episode_of(episodes, steps := np.array(list(found)))
    within = steps - episodes.starts[episode]

    def misplaced(shift: int) -> bool:
        """Whether, in most episodes, the state runs on smoothly across the stated end that lies next to the jump."""
        rows, storage = (steps + episode + np.array([[0], [shift]])) % (len(episodes.storage) - 1), episodes.storage
        jump, seam = np.linalg.norm(storage[rows + 1] - storage[rows], axis=2)
        return bool((seam < jump / 2).sum() > max(1, len(episodes) / 2))

    if not resets:
        yield Finding(f"the state jumps inside an episode ({where}). Are rows missing there?", refuses=False)
    elif source and (within == episodes.lengths[episode] - 1).mean() > 0.5:
        yield Finding(
            f"the state jumps one step before each flag or end from {source} ({where}): an episode's last observation"
            " is already the next one's first. Move the marks one step earlier or, for a flag, read it with --map"
            " episode_starts=NAME. If a vector environment reset itself, leave out those last observations.",
            refuses=misplaced(1),
        )
    elif source and (within == 0).mean() > 0.5:
        yield Finding(
            f"the state jumps one step after each flag or end from {source} ({where}): an episode's first observation"
            " is still the last one's. Move the marks one step later.",
            refuses=misplaced(-1),
        )
    else:
        # A task may put its agent back at the start, so stated ends are believed, unless no episode can be so long.
        limit = environment.imposed_limit or environment.time_limit
        marked = f"{source} marks no end there" if source else "nothing in the file marks where episodes end"
        yield Finding(
            f"the state jumps as it does at a reset ({where}), and {marked}. {how_to_mark(demos)}",
            refuses=not source or bool((episodes.lengths[episode] > limit).any()),
        )
