"""What a reward responds to, and how far states lie from those that it was trained on."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors

from drasrl_bench.api import RewardModel
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.types import Episodes

ENCODED_STEPS, ENCODED_IMAGES = 4096, 160
MOST_INPUTS, PATCHES = 400, 7
MOST_NEIGHBOURS, MOST_QUERIES, MOST_VALUES = 20_000, 2000, 512


class Response(NamedTuple):
    name: str
    size: float
    """The mean change of the reward, in its standard deviations, when this input is taken from another step."""
    trend: float | None
    """For a quantity: the correlation of that change with the input's own."""


def _inputs(spaces: Spaces) -> dict[str, Any]:
    """Where each lies in a flat observation: first the patches of every image, and then the other values."""
    found: dict[str, Any] = {}
    places = np.arange(math.prod(spaces.observation_shape)).reshape(1, *spaces.observation_shape)
    for key, part, span in spaces.layout.spans():
        if key in spaces.image_shapes:
            image = part.channels_first(places[0, span].reshape(part.shape)) if part.white else places[0]
            for row, band in enumerate(np.array_split(image, PATCHES, axis=1)):
                for column, patch in enumerate(np.array_split(band, PATCHES, axis=2)):
                    found[f"{key} patch {row}, {column}"] = patch.ravel()
    width = math.ceil(len(spaces.vector_columns) / MOST_INPUTS)
    for key, part, span in spaces.layout.spans():
        if key in spaces.image_shapes:
            continue
        name, size = key if spaces.layout.kind == "dict" else f"observation {key}".strip(), span.stop - span.start
        if part.kind == "discrete" or size == 1:
            found[name] = span
            continue
        for at in range(0, size, width):
            end = min(at + width, size)
            found[f"{name}[{at if end == at + 1 else f'{at}:{end}'}]"] = slice(span.start + at, span.start + end)
    return found


@torch.no_grad()
def responses(model: RewardModel, spaces: Spaces, episodes: Episodes, rng: np.random.Generator) -> list[Response]:
    count = max(8, (ENCODED_IMAGES if spaces.image_shapes else ENCODED_STEPS) // model.context)
    windows = episodes.windows(rng.integers(episodes.step_count, size=count), model.context)
    states, actions = episodes.states(windows, reached=not model.uses_actions), episodes.actions[windows]
    states = states.reshape(*windows.shape, -1)

    def rewards(states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        observations = torch.as_tensor(states).reshape(-1, *spaces.observation_shape)
        encoded = model.encode(observations, torch.as_tensor(actions).flatten(0, 1))
        return model.score(encoded.unflatten(0, windows.shape)).double().numpy()

    usual = rewards(states, actions)
    places: list[tuple[str, int, tuple]] = [(name, 0, (place,)) for name, place in _inputs(spaces).items()]
    if model.uses_actions and spaces.discrete:
        places.append(("action", 1, ()))
    elif model.uses_actions:
        places += [(f"action[{at}]", 1, (slice(at, at + 1),)) for at in range(spaces.action_size)]
    found = []
    for name, side, place in places:
        arrays, index = [states, actions], (slice(None), slice(None), *place)
        own, arrays[side] = arrays[side][index], arrays[side].copy()
        arrays[side][index] = other = np.roll(own, 1, axis=0)
        change, trend = rewards(*arrays) - usual, None
        if own.shape[2:] == (1,) and np.ptp(shift := (other - own).mean(axis=(1, 2))) and np.ptp(change):
            trend = float(np.corrcoef(shift, change)[0, 1])
        found.append(Response(name, float(np.abs(change).mean() / max(usual.std(), 1e-12)), trend))
    return found


class Distances(NamedTuple):
    """To the nearest state of training, as the root mean square over values, each in its standard deviations."""

    policy: np.ndarray
    """Of evenly spread steps."""
    steps: np.ndarray
    usual: np.ndarray
    """Of the training states themselves, to those of other episodes."""


def distances(spaces: Spaces, trained_on: Episodes, played: Episodes, rng: np.random.Generator) -> Distances:
    def points(episodes: Episodes, steps: np.ndarray) -> np.ndarray:
        rows = episodes.storage[steps + (episodes.episode_of[steps] + 1) * episodes.frame_stack].reshape(len(steps), -1)
        spread = np.arange(0, rows.shape[1], math.ceil(rows.shape[1] / MOST_VALUES))
        return rows[:, np.union1d(spread, spaces.vector_columns[:MOST_VALUES])].astype(np.float32)

    known = rng.permutation(trained_on.step_count)[:MOST_NEIGHBOURS]
    steps = np.unique(np.linspace(0, played.step_count - 1, MOST_QUERIES).astype(int))
    seen, new = points(trained_on, known), points(played, steps)
    scale = np.maximum(seen.std(axis=0), 0.01 * seen.std(axis=0).mean() + 1e-8) * np.sqrt(seen.shape[1])
    seen, new = seen / scale, new / scale

    def nearest(among: np.ndarray, queries: np.ndarray) -> np.ndarray:
        return NearestNeighbors(n_neighbors=1).fit(among).kneighbors(queries)[0][:, 0]

    folds = trained_on.episode_of[known] % 5
    usual = [nearest(seen[folds != fold], seen[folds == fold][: MOST_QUERIES // 5]) for fold in np.unique(folds)]
    return Distances(nearest(seen, new), steps, np.concatenate(usual))
