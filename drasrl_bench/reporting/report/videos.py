"""The report's videos, from what a result holds."""

import base64
from collections.abc import Sequence
from typing import Any

from drasrl_bench.envs import filming
from drasrl_bench.envs.base import EnvSpec


def draw(env: dict[str, Any], clips: Sequence[Any]) -> list[bytes] | str:
    """An MP4 for each clip, or why there are none."""
    try:
        if all("video" in clip for clip in clips):
            return [base64.b64decode(clip["video"]) for clip in clips]
        spec = EnvSpec(**{key: env[key] for key in ("id", "kwargs", "mask_rows", "action_bounds") if key in env})
    except (ValueError, TypeError):
        return "their clips are damaged."
    if ":" in spec.id:
        return (
            "it was not drawn when it ran, and reading a result never imports code that the result names. Try"
            " `drasrl-bench play` on a job's folder."
        )
    return filming.draw(spec, clips)
