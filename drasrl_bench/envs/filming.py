"""Videos of episodes.

Clips are drawn in another process, since a missing graphics library can crash the one that asks for it.
"""

import base64
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from drasrl_bench.base import InputError, describe_with_line, require
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Clip, EnvSpec
from drasrl_bench.envs.isolated import call_in_subprocess

NO_OPENGL = "MuJoCo found no display or OpenGL library. On Debian or Ubuntu: sudo apt install libosmesa6"
DRAWING_SECONDS = 15
"""A clip ends where it has taken this long to draw."""
_TRY_OPENGL = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).render()"


@cache
def _working_opengl(libraries: tuple[str, ...]) -> str | None:
    for library in libraries:
        command, env = [sys.executable, "-P", "-c", _TRY_OPENGL], os.environ | {"MUJOCO_GL": library}
        if subprocess.run(command, env=env, capture_output=True, check=False).returncode == 0:
            return library
    return None


def prepare_opengl() -> None:
    """After an environment was opened and before it draws: if it is MuJoCo's, choose a library that works here."""
    if "gymnasium.envs.mujoco" in sys.modules:
        usual = ("egl", "osmesa", "glfw") if sys.platform == "linux" else ("glfw",)
        if not (library := _working_opengl((os.environ["MUJOCO_GL"],) if "MUJOCO_GL" in os.environ else usual)):
            raise InputError(NO_OPENGL)
        os.environ["MUJOCO_GL"] = library


def write_video(path: Path, images: Iterable[np.ndarray], per_second: float) -> None:
    """An MP4, whatever the path's suffix."""
    writer = None
    try:
        for image in images:
            if writer is None:
                options = ["-crf", "28", "-preset", "veryfast", "-movflags", "+faststart", "-f", "mp4"]
                writer = require("imageio_ffmpeg", "report").write_frames(
                    str(path.resolve()),
                    image.shape[1::-1],
                    fps=per_second,
                    macro_block_size=1,
                    quality=None,
                    output_params=[*options, "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2"],
                )
                writer.send(None)
            writer.send(np.ascontiguousarray(image[..., :3], dtype=np.uint8))
    finally:
        if writer:
            writer.close()


def _for_a_while(images: Iterable[np.ndarray]) -> Iterable[np.ndarray]:
    end = time.monotonic() + DRAWING_SECONDS
    return takewhile(lambda _: time.monotonic() < end, images)


def _draw(spec: EnvSpec, clips: Sequence[Any]) -> list[bytes] | str:
    try:
        environment = open_environment(spec)
        prepare_opengl()
        with TemporaryDirectory() as folder:
            files = [Path(folder, f"{index}.mp4") for index in range(len(clips))]
            for file, clip in zip(files, map(Clip.model_validate, clips), strict=True):
                images = _for_a_while(environment.render(clip))
                write_video(file, images, clip.per_second or environment.frames_per_second)
            return [file.read_bytes() for file in files] if all(map(Path.exists, files)) else "it gave no images."
    except Exception as error:
        return describe_with_line(error)


def draw(spec: EnvSpec, clips: Sequence[Any]) -> list[bytes] | str:
    """An MP4 for each clip, or why there are none. This imports the module that `spec` names."""
    try:
        return call_in_subprocess(_draw, spec, clips)
    except ChildProcessError as error:
        return f"drawing it {error}"


def filmed(spec: EnvSpec, clips: dict[str, Any]) -> dict[str, Any] | str:
    """The clips with videos in place of their actions, or why not."""
    if isinstance(drawn := draw(spec, list(clips.values())), str):
        return drawn
    return {name: {"video": base64.b64encode(video).decode()} for name, video in zip(clips, drawn, strict=True)}
