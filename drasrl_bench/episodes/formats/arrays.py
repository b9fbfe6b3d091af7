"""Flat arrays in `.npz` or HDF5: our own layout, imitation's and D4RL's."""

import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from drasrl_bench.episodes import npz
from drasrl_bench.episodes.formats.raw import PICKLE_ADVICE, RawEpisode, check_size
from drasrl_bench.errors import InputError, require

Arrays = Mapping[str, np.ndarray]

_OURS = ("format", "observations", "actions", "rewards", "episode_lengths", "terminated", "frame_stack")
_TERMINALS = ("terminals", "terminated", "terminations")
_ENDS = (*_TERMINALS, "timeouts", "truncated", "truncations", "dones", "done")
_IMITATION = {"obs": "observations", "acts": "actions", "rews": "rewards", "terminal": "terminated"}
_KNOWN = {*_OURS, *_ENDS, *_IMITATION, "indices", "next_observations", "episode_starts"}


def read_npz(path: Path) -> list[RawEpisode]:
    """Other arrays, such as imitation's pickled `infos`, are never opened."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            wanted = {name: member for name, member in members.items() if name in _KNOWN}
            check_size(path, sum(member.file_size for member in wanted.values()))
            if any(name.endswith(".pkl") for name in members):
                raise InputError(f"{path}: this holds a pickle. {PICKLE_ADVICE}")
            arrays = {}
            for name, member in wanted.items():
                with archive.open(member) as file:
                    arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        if "pickle" in str(error):
            raise InputError(f"{path}: the array '{name}' is a pickle of Python objects. {PICKLE_ADVICE}") from error
        raise InputError(f"{path}: this is not a whole .npz file ({error}).") from error
    return _split(path, arrays, list(members))


def read_hdf5(path: Path) -> list[RawEpisode]:
    h5py = require("h5py", "data")
    try:
        with h5py.File(path, "r") as file:
            wanted = {name: file[name] for name in _KNOWN if isinstance(file.get(name), h5py.Dataset)}
            check_size(path, sum(dataset.nbytes for dataset in wanted.values()))
            arrays, names = {name: np.asarray(dataset[()]) for name, dataset in wanted.items()}, list(file)
    except OSError as error:
        raise InputError(f"{path}: this is not a whole HDF5 file ({error}).") from error
    return _split(path, arrays, names)


def _split(path: Path, arrays: Arrays, names: list[str]) -> list[RawEpisode]:
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"{path}: '{name}' holds {array.dtype} values, not numbers.")
        single = name in ("format", "frame_stack")
        if array.size != 1 if single else not array.ndim and name not in ("terminated", "terminal", "episode_lengths"):
            raise InputError(f"{path}: '{name}' cannot have the shape {array.shape}.")
    if "format" in arrays and arrays["format"].item() > npz.FORMAT:
        raise InputError(f"{path}: this has format {arrays['format']}, from a newer drasrl-bench. Upgrade to read it.")
    if "obs" in arrays and "acts" in arrays:
        arrays = {_IMITATION.get(name, name): array for name, array in arrays.items()}
        if "indices" in arrays:
            return _cut(path, arrays, np.diff([0, *arrays["indices"].ravel(), len(arrays["actions"])]), "indices")
    if "observations" not in arrays or "actions" not in arrays:
        found = ", ".join(names[:12]) or "nothing"
        raise InputError(
            f"{path}: this needs the arrays observations and actions (or obs and acts), and holds {found}."
        )
    steps = len(arrays["actions"])
    if "episode_lengths" in arrays or not steps:
        return _cut(path, arrays, arrays.get("episode_lengths", np.empty(0)).ravel(), "episode_lengths")
    # As in D4RL, an episode ends at any of the flags, and an unfinished tail is kept.
    flags = {name: _per_step(path, arrays, name) != 0 for name in _ENDS if name in arrays and arrays[name].size != 1}
    if "episode_starts" in arrays:
        flags["episode_starts"] = np.append(_per_step(path, arrays, "episode_starts")[1:] != 0, False)
    ends = np.union1d(np.flatnonzero(np.logical_or.reduce([np.zeros(steps, bool), *flags.values()])) + 1, [steps])
    terminated = [flags[name] for name in _TERMINALS if name in flags]
    return _cut(
        path, {**arrays, "terminated": terminated[0]} if terminated else arrays, np.diff(ends, prepend=0), "terminals"
    )


def _per_step(path: Path, arrays: Arrays, name: str) -> np.ndarray:
    steps = len(arrays["actions"])
    if arrays[name].size != steps:
        raise InputError(f"{path}: '{name}' has the shape {arrays[name].shape}, and there are {steps:,} actions.")
    return arrays[name].ravel()


def _cut(path: Path, arrays: Arrays, lengths: np.ndarray, source: str) -> list[RawEpisode]:
    observations, actions = arrays["observations"], arrays["actions"]
    if not len(actions):
        raise InputError(f"{path}: there are no steps in this file.")
    if (lengths < 1).any() or (lengths % 1).any() or math.fsum(lengths) != len(actions):
        raise InputError(
            f"{path}: '{source}' must cut the {len(actions):,} actions into episodes of one step or more; it gives"
            f" {lengths.sum():,.0f} steps in {len(lengths):,} episodes, the shortest of {min(lengths, default=0):g}."
        )
    stack = int(arrays["frame_stack"].item()) if "frame_stack" in arrays else 1
    extra, remainder = divmod(len(observations) - len(actions), len(lengths))
    if remainder or extra not in ((0, 1) if stack == 1 else (stack,)):
        raise InputError(
            f"{path}: there are {len(observations):,} observations for {len(actions):,} actions in {len(lengths):,}"
            " episodes. Each episode needs as many observations as actions, or one more."
        )
    rewards = _per_step(path, arrays, "rewards") if "rewards" in arrays else None
    terminated = arrays.get("terminated", np.zeros(len(lengths))).ravel()
    if len(terminated) == len(actions) != len(lengths):
        terminated = terminated[np.cumsum(lengths).astype(int) - 1]
    following = None if extra else arrays.get("next_observations")
    if len(terminated) != len(lengths) or (following is not None and following.shape != observations.shape):
        raise InputError(
            f"{path}: 'terminated' needs an entry for each episode, and 'next_observations' one for each step."
        )
    episodes, start = [], 0
    for index, length in enumerate(lengths.astype(int).tolist()):
        steps, rows = slice(start, start + length), observations[start + index * extra :][: length + extra]
        if following is not None:
            rows = np.concatenate([rows, following[steps][-1:]])
        episodes.append(
            RawEpisode(
                rows,
                actions[steps],
                None if rewards is None else rewards[steps],
                bool(terminated[index]),
                stack > 1,
                "format" in arrays,
            )
        )
        start += length
    return episodes
