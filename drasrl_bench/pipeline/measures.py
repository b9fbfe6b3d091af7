"""Played episodes, as a result file has them."""

from typing import Any

import numpy as np

from drasrl_bench.envs.base import Clip
from drasrl_bench.episodes.types import Recording
from drasrl_bench.results.files import Measure, Played

MOST_MEASURES = 32


def listed(values: np.ndarray | None) -> Any:
    return None if values is None else values.tolist()


def mean(values: np.ndarray | None) -> float | None:
    return None if values is None else float(values.mean())


def played(recording: Recording) -> Played:
    episodes, info = recording.info or [], {}
    for name in list(dict.fromkeys(name for numbers in episodes for name in numbers))[:MOST_MEASURES]:
        pairs = [[float(f"{value:.6g}") for value in numbers[name]] for numbers in episodes if name in numbers]
        info[name] = Measure(mean=[pair[0] for pair in pairs], last=[pair[1] for pair in pairs])
    lengths = listed(recording.episodes.lengths)
    return Played(returns=listed(recording.returns), lengths=lengths, success_rate=mean(recording.successes), info=info)


def clip_of(actor: str, clip: Clip | None) -> dict[str, Any]:
    """As the result file has it."""
    return {"clips": {actor: clip.model_dump(exclude_none=True)} if clip else {}}
