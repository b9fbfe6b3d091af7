"""What a check reports, and how it names a place in the file."""

from dataclasses import dataclass

import numpy as np

from drasrl_bench.episodes.naming import listing, map_option
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.types import Episodes


@dataclass(frozen=True)
class Finding:
    text: str
    refuses: bool
    """False where the environment may have made these steps after all."""


def episode_of(episodes: Episodes, steps: np.ndarray | int) -> np.ndarray:
    """As `Episodes.episode_of[steps]`, without an array as long as all the steps."""
    return np.searchsorted(episodes.starts, steps, side="right") - 1


def place(demos: Demonstrations, step: int, column: int | None = None, role: str = "observations") -> str:
    """As in `episode 2, step 60, column 0 of 'obs'`. Episodes and steps count from 1, and columns from 0."""
    episodes = demos.recording.episodes
    episode = demos.kept[own := episode_of(episodes, step)]
    label = f" ('{demos.labels[episode]}')" if demos.labels else ""
    words = f"episode {episode + 1:,}{label}, step {step - episodes.starts[own] + 1:,}"
    if column is None:
        return words
    names = [name for key, found in demos.names.items() if key.startswith(role) for name in found]
    if len(names) == (episodes.actions if role == "actions" else episodes.storage)[0].size:
        return f"{words}, column '{names[column]}'"
    return f"{words}, column {column} of '{listing(names)}'"


def how_to_mark(demos: Demonstrations) -> str:
    spare = demos.unused
    if not spare:
        return "Save the episodes' lengths as episode_lengths, or their numbers as episode."
    example = map_option("episode", spare if len(spare) == 1 else ["NAME"])
    return f"Name what marks the episodes, as in {example}; the names with no role are {listing(spare)}."
