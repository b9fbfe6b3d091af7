"""The report's videos, from what a result holds."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from drasrl_bench.base import digest
from drasrl_bench.envs import filming
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.results.groups import Group

MOST_VIDEOS = 12


def clips_of(row: Sequence[Group]) -> tuple[dict[str, Any], list[str]]:
    """The clips of one environment by caption, and notes of who has none."""
    clips, without = dict[str, Any](), []
    for group in row:
        recorded = next((result.clips for result in group.results if result.clips), {})
        own = "Clone" if group.first.baseline == "bc" else f"Policy: {group.method}"
        if len(clips) >= MOST_VIDEOS or "policy" not in recorded:
            without.append(group.method)
        for role, caption in (("demonstrator", "Demonstrator"), ("clone", "Clone"), ("policy", own)):
            if role in recorded and len(clips) < MOST_VIDEOS:
                clips.setdefault(caption, recorded[role])
    without = ["the demonstrations"] * ("Demonstrator" not in clips) + without
    return clips, [f"{row[0].env}: there is no video of {', '.join(without)}."] * bool(without)


def kept(env: dict[str, Any], clips: dict[str, Any], folder: Path) -> dict[str, tuple[Path, bytes]] | str:
    """Each clip's file in `folder` and its content, or why there are none. Only those that it lacks are drawn."""
    files = {name: folder / f"video-{digest([env, clip])[:16]}.mp4" for name, clip in clips.items()}
    new = [name for name, file in files.items() if not file.is_file()]
    if isinstance(drawn := draw(env, [clips[name] for name in new]) if clips else "these results hold no clips.", str):
        return drawn
    made = dict(zip(new, drawn, strict=True))
    return {name: (file, made.get(name) or file.read_bytes()) for name, file in files.items()}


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
