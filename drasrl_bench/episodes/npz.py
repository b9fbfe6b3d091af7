"""Our own `.npz` layout, in which stages store episodes and `demos export` writes them."""

from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.base import writing
from drasrl_bench.episodes.types import Episodes, Recording

FORMAT = 1


def save(path: Path, recording: Recording) -> None:
    episodes = recording.episodes.exact
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "observations": episodes.storage,
        "actions": episodes.actions,
        "episode_lengths": episodes.lengths,
        "terminated": episodes.terminated,
        "frame_stack": episodes.frame_stack,
        "noise_levels": episodes.noise_levels,
        "still": episodes.still,
        "rewards": recording.rewards,
        "episode_successes": recording.successes,
        "episode_scores": recording.scores,
    }
    with writing(path), path.open("wb") as file:
        np.savez_compressed(file, **{name: array for name, array in arrays.items() if array is not None})


def load(path: Path) -> Recording:
    """Read what `save` wrote. Users' files go through `reading.read_demos`, which trusts nothing."""
    with np.load(path) as file:
        episodes = Episodes(
            file["observations"],
            file["actions"],
            file["episode_lengths"],
            file["terminated"],
            int(file["frame_stack"]),
            file.get("noise_levels"),
            file.get("still"),
        )
        return Recording(
            episodes, file.get("rewards"), file.get("episode_successes"), scores=file.get("episode_scores")
        )
