"""The camera videos of a LeRobot dataset, whose frames follow its rows."""

import json
import math
from pathlib import Path

import numpy as np
from natsort import natsorted

from drasrl_bench.base import InputError, require
from drasrl_bench.episodes.errors import library_errors


def cameras(folder: Path) -> dict[str, int]:
    """The bytes of one frame, by the name of each camera that has videos."""
    with library_errors("its meta/info.json cannot be read"):
        features = json.loads((folder / "meta/info.json").read_bytes()).get("features", {})
        return {name: math.prod(one["shape"]) for name, one in features.items() if one.get("dtype") == "video"}


def read_frames(folder: Path, camera: str, rows: int) -> np.ndarray:
    """(rows, height, width, 3). A file holds one episode, or since LeRobot's format 3 several."""
    ffmpeg, frames, count = require("imageio_ffmpeg", "data"), None, 0
    for file in natsorted(file for file in folder.glob("videos/**/[!.]*.mp4") if camera in file.parts):
        with library_errors(f"{file.name} of '{camera}' cannot be decoded"):
            # Left to guess the format, ffmpeg would follow a playlist to other files.
            decoded = ffmpeg.read_frames(
                str(file.resolve()), input_params=["-f", "mov"], output_params=["-fps_mode", "passthrough"]
            )
            width, height = next(decoded)["size"]
            frames = np.empty((rows, height, width, 3), np.uint8) if frames is None else frames
            for frame in decoded:
                frames[min(count, rows - 1)] = np.frombuffer(frame, np.uint8).reshape(height, width, 3)
                count += 1
    if frames is None or count != rows:
        raise InputError(f"the videos of '{camera}' have {count:,} frames, and there are {rows:,} steps.")
    return frames
