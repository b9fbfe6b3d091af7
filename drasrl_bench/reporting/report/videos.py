"""Videos, drawn again from the poses or actions that a result holds.

They are drawn in another process: OpenGL is chosen once for each process, and a missing library can crash it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from drasrl_bench.errors import describe, require

NO_OPENGL = "MuJoCo found no display or OpenGL library. On Debian or Ubuntu: sudo apt install libosmesa6"


def draw(env: dict[str, Any], clips: Sequence[Any]) -> list[bytes] | str:
    """An MP4 for each clip, or why there are none."""
    if ":" in env["id"]:
        return "its environment is a module of its own, and reading a result never imports code that the result names."
    choices = (
        [os.environ["MUJOCO_GL"]]
        if "MUJOCO_GL" in os.environ
        else ["egl", "osmesa", "glfw"]
        if sys.platform == "linux"
        else ["glfw"]
    )
    with TemporaryDirectory() as folder:
        order = json.dumps({"env": {"id": env["id"], "kwargs": env.get("kwargs", {})}, "clips": list(clips)})
        for library in choices:
            command = [sys.executable, "-m", __name__, folder]
            child = subprocess.run(
                command,
                input=order,
                env=os.environ | {"MUJOCO_GL": library},
                capture_output=True,
                text=True,
                check=False,
            )
            if child.returncode == 0:
                return [Path(folder, f"{index}.mp4").read_bytes() for index in range(len(clips))]
            if Path(folder, "reason").exists():
                return Path(folder, "reason").read_text(encoding="utf-8")
    return NO_OPENGL


def _main(folder: Path) -> None:
    import numpy as np

    from drasrl_bench.envs import open_environment
    from drasrl_bench.envs.base import Clip, EnvSpec

    order = json.load(sys.stdin)
    try:
        environment = open_environment(EnvSpec(**order["env"]))
        for index, clip in enumerate(order["clips"]):
            writer = None
            for frame in environment.render(Clip(**clip)):
                if writer is None:
                    options = {
                        "fps": environment.frames_per_second,
                        "macro_block_size": 2,
                        "quality": None,
                        "output_params": ["-crf", "28", "-movflags", "+faststart"],
                    }
                    writer = require("imageio_ffmpeg", "report").write_frames(
                        str(folder / f"{index}.mp4"), frame.shape[1::-1], **options
                    )
                    writer.send(None)
                writer.send(np.ascontiguousarray(frame))
            assert writer is not None, "the clip is empty"
            writer.close()
    except Exception as error:
        import gymnasium

        spec = gymnasium.registry.get(order["env"]["id"])
        if "mujoco" not in str(spec and spec.entry_point):  # MuJoCo's failures call for another OpenGL library
            (folder / "reason").write_text(describe(error), encoding="utf-8")
        raise


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
