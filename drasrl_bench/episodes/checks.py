"""Whether demonstrations that fit the spaces also fit the environment."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.formats.raw import Misleading
from drasrl_bench.episodes.reading import Demonstrations, read_demos
from drasrl_bench.episodes.types import Episodes

REPLAYED_STEPS = 200


@dataclass(frozen=True)
class Replay:
    """Median distances between a recorded next state and the simulator's."""

    stored: float
    late: float
    """With each observation taken to follow its row's action."""
    early: float
    """With each action taken to belong to the next row."""
    motion: float
    """How far a state moves in one step, for scale."""


def replay(episodes: Episodes, environment: Environment) -> Replay | None:
    steps = np.setdiff1d(np.arange(episodes.step_count), [episodes.starts, episodes.starts + episodes.lengths - 1])
    if not len(steps) or environment.spaces.frames:
        return None
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, REPLAYED_STEPS).astype(int))]
    before, after = episodes.states(steps), episodes.states(steps, reached=True)
    guesses = [environment.replay(before, episodes.actions[steps + shift]) for shift in (0, 1, -1)]
    if guesses[0] is None:
        return None
    return Replay(*(float(np.median(np.linalg.norm(guess - after, axis=1))) for guess in (*guesses, before)))


def examine(demos: Demonstrations, environment: Environment, replayed: Replay | None) -> tuple[list[str], list[str]]:
    """Faults that would mislead, and warnings."""
    faults, warnings, episodes = list[str](), list[str](), demos.recording.episodes
    if replayed and replayed.stored > 0.02 * replayed.motion:
        figures = f"replaying one step misses by {replayed.stored:.2g} as stored"
        if replayed.late < replayed.stored / 3:
            faults.append(
                "observations are shifted by one step against actions: each was recorded after its row's action"
                f" ({figures}, and by {replayed.late:.2g} when shifted). Pair observations[:-1] with actions[1:] in"
                " each episode."
            )
        elif replayed.early < replayed.stored / 3:
            faults.append(
                f"observations are shifted by one step against actions: each action belongs to the next row ({figures},"
                f" and by {replayed.early:.2g} when shifted). Pair observations[1:] with actions[:-1] in each episode."
            )
        elif replayed.stored > 0.2 * replayed.motion:
            (faults if replayed.stored > 0.5 * replayed.motion else warnings).append(
                f"these steps do not follow {environment.spec.id}'s physics: {figures}, where a step moves by "
                f"{replayed.motion:.2g}. Are they from another environment, or are observations or actions rescaled?"
            )
    if episodes.lengths.max() > environment.time_limit:
        warnings.append(
            f"an episode has {episodes.lengths.max():,} steps, and the time limit is {environment.time_limit:,}. "
            "Are the boundaries between episodes missing?"
        )
    if demos.clipped > 0.6:
        warnings.append(
            f"{demos.clipped:.0%} of the action values lie beyond the bounds, and are clipped. Are they in other units?"
        )
    return faults, warnings


def require_sound(path: Path, environment: Environment) -> list[str]:
    """Raises for demonstrations that `demos check` would fail, and returns its warnings."""
    demos = read_demos(path, environment)
    faults, warnings = examine(demos, environment, replay(demos.recording.episodes, environment))
    if faults:
        raise Misleading(f"{path}: {' '.join(faults)}")
    return [f"{path.name}: {warning}" for warning in warnings]
