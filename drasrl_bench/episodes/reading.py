"""Users' demonstrations, from any format to episodes that fit an environment's spaces."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.formats import minari
from drasrl_bench.episodes.formats.arrays import read_hdf5, read_npz
from drasrl_bench.episodes.formats.csv import read_csv
from drasrl_bench.episodes.formats.raw import PICKLE_ADVICE, Misleading, RawEpisode, check_size
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.errors import InputError
from drasrl_bench.spaces import Spaces

_READERS = {".npz": read_npz, ".h5": read_hdf5, ".hdf5": read_hdf5, ".csv": read_csv, ".tsv": read_csv}
_PICKLES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")


@dataclass(frozen=True)
class Demonstrations:
    recording: Recording
    clipped: float
    """The share of action values that lay beyond the bounds."""


def _read_file(path: Path) -> list[RawEpisode]:
    try:
        with path.open("rb") as file:
            pickled = re.match(rb"\x80[\x02-\x05]", file.read(2))
        if pickled or path.suffix.lower() in _PICKLES:
            raise InputError(f"{path}: this is a pickle. {PICKLE_ADVICE}")
        if path.suffix.lower() not in _READERS:
            raise InputError(
                f"{path}: demonstrations are read from {', '.join(_READERS)}, a folder of those, or a Minari dataset."
            )
        return _READERS[path.suffix.lower()](path)
    except OSError as error:
        raise InputError(f"{path}: cannot read this file: {error.strerror}.") from error


def _natural(path: Path) -> list[Any]:
    """episode-2 before episode-10."""
    return [
        *(int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"(\d+)", path.name))),
        path.name,
    ]


def _read_all(path: Path) -> list[tuple[Path, RawEpisode]]:
    if folder := minari.data_folder(path):
        return [(path, episode) for episode in minari.read_minari(folder)]
    files = [path]
    if path.is_dir():
        files = [
            file
            for file in path.iterdir()
            if file.suffix.lower() in (*_READERS, *_PICKLES) and not file.name.startswith((".", "~$"))
        ]
        check_size(path, sum(file.stat().st_size for file in files))
    episodes, size = [], 0
    for file in sorted(files, key=_natural):
        for episode in _read_file(file):
            episodes.append((file, episode))
            check_size(path, size := size + episode.observations.nbytes)
    return episodes


def _observations(raw: RawEpisode, spaces: Spaces) -> np.ndarray:
    """In the form that models see: a row for each observation, or for each single frame."""
    layout, wanted, found = spaces.layout, spaces.observation_shape, raw.observations
    if isinstance(found, dict):
        try:
            found = layout.convert(found)
        except (KeyError, ValueError, TypeError) as error:
            raise Misleading(
                f"observations have the parts {sorted(found)}, which do not fit the environment's,"
                f" {sorted(layout.fields) or wanted}."
            ) from error
    found = np.asarray(found)
    shape = found.shape[1:]
    if not np.isfinite(found).all():
        raise Misleading(f"observation {np.argwhere(~np.isfinite(found))[0, 0]:,} holds NaN or infinity.")
    if spaces.frames:
        if found.dtype != np.uint8 and ((found % 1).any() or found.min() < 0 or found.max() > 255):
            raise Misleading("frames must hold whole numbers from 0 to 255.")
        if shape == wanted[1:] if raw.single_frames else shape == wanted:
            return found.astype(np.uint8, copy=False)
        if shape == (*wanted[1:], wanted[0]):
            return np.moveaxis(found, -1, 1).astype(np.uint8)
    elif layout.kind == "discrete" and math.prod(shape) == 1:
        return np.eye(wanted[0], dtype=np.float32)[_indices(found, layout.start, wanted[0], "observation")]
    elif math.prod(shape) == wanted[0] and shape in (wanted, layout.shape, ()):
        if np.abs(found).max() > np.finfo(np.float32).max:
            raise Misleading("an observation is too large for 32-bit floats.")
        return found.reshape(len(found), -1).astype(np.float32, copy=False)
    cause = "Were they recorded in another environment, another version of it, or with other keyword arguments?"
    if len(shape) == len(wanted) == 1 and shape[0] - wanted[0] in (1, 2):
        cause += (
            " On MuJoCo, seals' tasks and any made with exclude_current_positions_from_observation=False put the"
            " position first: drop those columns."
        )
    raise Misleading(f"observations have the shape {shape}, and the environment's have {wanted}. {cause}")


def _indices(values: np.ndarray, start: int, count: int, noun: str) -> np.ndarray:
    values = values.ravel().astype(np.float64)
    if (wrong := (values % 1 != 0) | (values < start) | (values >= start + count)).any():
        raise Misleading(
            f"{noun} {wrong.argmax():,} is {values[wrong][0]:g}; it must be a whole number from {start} to"
            f" {start + count - 1}."
        )
    return values.astype(np.int64) - start


def _actions(raw: RawEpisode, spaces: Spaces) -> np.ndarray:
    actions, width = raw.actions, 1 if spaces.discrete else spaces.action_size
    if not len(actions):
        raise Misleading("it has no steps.")
    if actions.size != len(actions) * width:
        wanted = (
            f"one whole number below {spaces.action_count}"
            if spaces.discrete
            else f"of the shape {spaces.action_shape}"
        )
        raise Misleading(f"actions have the shape {actions.shape[1:]}, and each of the environment's is {wanted}.")
    if not np.isfinite(actions).all():
        raise Misleading(f"action {np.argwhere(~np.isfinite(actions))[0, 0]:,} holds NaN or infinity.")
    if spaces.discrete:
        return _indices(actions, 0 if raw.from_zero else spaces.action_start, spaces.action_count, "action")
    return actions.reshape(len(actions), width).astype(np.float32)


def _rows(raw: RawEpisode, spaces: Spaces) -> np.ndarray:
    rows = _observations(raw, spaces)
    if raw.single_frames:
        if len(rows) != len(raw.actions) + spaces.frame_stack:
            raise Misleading(f"its frame_stack is not the environment's, {spaces.frame_stack}.")
        return rows
    if spaces.frame_stack > 1:
        if (rows[1:, :-1] != rows[:-1, 1:]).any():
            raise Misleading("consecutive observations do not overlap as stacks of frames do.")
        rows = np.concatenate([rows[0], rows[1:, -1]])
    # Where the file lacks the state that the last action reached, the last one that it has stands in.
    return rows if len(rows) == len(raw.actions) + spaces.frame_stack else np.concatenate([rows, rows[-1:]])


def read_demos(path: Path, environment: Environment) -> Demonstrations:
    """Raises InputError for a file that cannot be read, and its subclass Misleading for data that does not fit."""
    spaces, found = environment.spaces, _read_all(path)
    if not found:
        raise InputError(f"{path}: there are no episodes here. A folder's files must end in {', '.join(_READERS)}.")
    rows, actions = [], []
    for index, (file, raw) in enumerate(found):
        try:
            actions.append(_actions(raw, spaces))
            rows.append(_rows(raw, spaces))
            if raw.rewards is not None and not np.isfinite(raw.rewards).all():
                raise Misleading("a reward is NaN or infinite. Leave out the rewards if they are not known.")
        except Misleading as error:
            raise Misleading(f"{file}: in episode {index + 1:,}, {error}") from error
    taken, lengths = np.concatenate(actions), np.array([len(part) for part in actions], dtype=np.int64)
    terminated = np.array([raw.terminated for _, raw in found]) & (lengths != environment.time_limit)
    episodes = Episodes(spaces.mask(np.concatenate(rows)), spaces.clip(taken), lengths, terminated, spaces.frame_stack)
    rewards = [raw.rewards for _, raw in found if raw.rewards is not None]
    recording = Recording(episodes, np.concatenate(rewards, dtype=np.float64) if len(rewards) == len(found) else None)
    return Demonstrations(recording, float((episodes.actions != taken).mean()))
