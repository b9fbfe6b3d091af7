"""The judge of the suite `pusht`."""

from typing import Any


def coverage(observations: Any, actions: Any, infos: list[dict[str, Any]]) -> float:
    """Push-T's published score: the most of the target that the block covered, of which 95% is enough.

    The true return would not do. It is highest for an episode that stays just short of success, and so does not end.
    """
    return min(max(info["coverage"] for info in infos) / 0.95, 1.0)
