"""The README's two commands on Meta-World's hammer: what `learn` costs, what it reaches, and the picture of it.

python benchmarks/hammer.py
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw

from committed import ROOT
from drasrl_bench import load_policy
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Clip, EnvSpec
from drasrl_bench.envs.filming import prepare_opengl
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from drasrl_bench.results.summary import Summary
from measuring import record, timed_command
from sloppy_demos import demonstrations

TASK, SHOWN_STEPS, EVERY, COLOURS = "Meta-World/hammer-v3", 150, 4, 32
TITLES = {"clone": "Behaviour cloning", "policy": "After 100 answers"}


def panels(folder: Path, name: str) -> list[np.ndarray]:
    """Of the first episode from seed 0, whatever becomes of it."""
    env, policy = open_environment(EnvSpec(id=TASK)), load_policy(folder / f"{name}.safetensors").model
    played, frames = play(env, policy.act, 1, np.random.default_rng(0)), []
    for frame in env.render(
        Clip(seed=played.seed, actions=played.episodes.actions[:SHOWN_STEPS].tolist(), every=EVERY)
    ):
        panel = Image.new("RGB", (frame.shape[1] + 4, frame.shape[0] + 22), "white")
        panel.paste(Image.fromarray(frame), (2, 22))
        ImageDraw.Draw(panel).text((4, 3), TITLES[name], "black", font_size=14)
        frames.append(np.asarray(panel))
    return frames


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Constant")
    prepare_opengl()
    with TemporaryDirectory() as temporary:
        npz.save(demos := Path(temporary, "hammer.npz"), demonstrations("hammer"))
        arguments = "--env", TASK, "--demos", demos, "--judge", "simulated", "--answers", 100
        seconds, megabytes = timed_command("learn", *arguments, "--out", out := Path(temporary, "out"))
        rates = {line.name: line.success_rate for line in Summary.of(out).rows}
        record("hammer", {"seconds": seconds, "megabytes": megabytes, "success": rates})
        pairs = [Image.fromarray(np.hstack(pair)) for pair in zip(*(panels(out, name) for name in TITLES), strict=True)]
    palette = pairs[-1].quantize(COLOURS)
    first, *rest = (pair.quantize(palette=palette, dither=Image.Dither.NONE) for pair in pairs)
    first.save(ROOT / "docs/hammer.gif", save_all=True, append_images=rest, duration=80, loop=0)
