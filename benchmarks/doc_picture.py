"""Redraws the README's picture from the poses in the committed result of `quick`.

python benchmarks/doc_picture.py
"""

import numpy as np
from PIL import Image, ImageDraw

from committed import ROOT, committed
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Clip, EnvSpec
from drasrl_bench.envs.filming import prepare_opengl

TITLES = {"demonstrator": "Demonstration", "policy": "Learned policy"}
SECONDS, ROWS, COLOURS = 2.4, slice(88, 222), 16


def panels(env: str, title: str, poses: list[list[float]]) -> tuple[list[np.ndarray], float]:
    """The frames, each with the distance run so far, and how many make a second."""
    environment, frames = open_environment(EnvSpec(id=env)), []
    prepare_opengl()
    poses = poses[: int(SECONDS * environment.frames_per_second)]
    for pose, frame in zip(poses, environment.render(Clip(poses=poses)), strict=True):
        panel = Image.new("RGB", (frame.shape[1] + 4, ROWS.stop - ROWS.start + 22), "white")
        panel.paste(Image.fromarray(frame[ROWS]), (2, 22))
        ImageDraw.Draw(panel).text((4, 3), f"{title}: {pose[0] - poses[0][0]:z.1f} m", "black", font_size=14)
        frames.append(np.asarray(panel))
    return frames, environment.frames_per_second


if __name__ == "__main__":
    result = next(found for found in committed("results/reference/quick") if found.method == "DRASRL").first
    (left, rate), (right, _) = (
        panels(result.env, title, result.clips[role]["poses"]) for role, title in TITLES.items()
    )
    pairs = [Image.fromarray(np.hstack(pair)) for pair in zip(left, right, strict=True)]
    palette = pairs[len(pairs) // 2].quantize(COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (pair.quantize(palette=palette, dither=Image.Dither.NONE) for pair in pairs)
    first.save(ROOT / "docs/cheetah.gif", save_all=True, append_images=rest, duration=1000 / rate, loop=0)
