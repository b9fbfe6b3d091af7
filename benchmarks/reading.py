"""Reading demonstrations: how time and memory grow in each format, and how often faulty files are caught.

python benchmarks/reading.py

Times are the process's CPU time, which a busy machine changes less than it does the clock's.
"""

import functools
import json
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import gymnasium as gym
import h5py
import minari
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zarr
from gymnasium.envs.box2d.lunar_lander import heuristic
from minari.data_collector import EpisodeBuffer

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.episodes import checks
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.episodes.types import Episodes
from measuring import record, use_one_core

LENGTH = 1000
SEEDS, EPISODES = range(100, 110), 5
NOISE_LEVELS = {"random": 1.0, "noisy": 0.2, "scripted": 0.0}
POOLS: list[Any] = []
"""An Arrow pool must outlive every buffer that came from it."""


def write_formats(folder: Path, steps: int) -> dict[str, tuple[Path, ReadOptions]]:
    """Episodes of Pendulum's shapes and of `LENGTH` steps, in each layout."""
    rng, count = np.random.default_rng(0), steps // LENGTH
    whole = rng.random((count, LENGTH + 1, 3), np.float32)
    states, actions, rewards = whole[:, :-1], rng.random((count, LENGTH, 1), np.float32), rng.random((count, LENGTH))
    flat = {"observations": states.reshape(-1, 3), "actions": actions.reshape(-1, 1), "rewards": rewards.ravel()}
    within, number = np.arange(steps) % LENGTH, np.arange(steps) // LENGTH

    np.savez(folder / "ours.npz", **flat, episode_lengths=np.full(count, LENGTH))
    np.savez(folder / "stacked.npz", observations=states, actions=actions, rewards=rewards)
    np.savez(
        folder / "stable-baselines.npz", obs=flat["observations"], actions=flat["actions"], episode_starts=within == 0
    )
    with h5py.File(folder / "d4rl.hdf5", "w") as file:
        file.update(flat, timeouts=within == LENGTH - 1)
    with h5py.File(folder / "robomimic.hdf5", "w") as robomimic, h5py.File(folder / "d3rlpy.h5", "w") as d3rlpy:
        d3rlpy.update(columns=["observations", "actions", "rewards", "terminated"], num_episodes=count)
        for index in range(count):
            episode = {"actions": actions[index], "rewards": rewards[index]}
            robomimic.create_group(f"data/demo_{index}").update(episode | {"obs/flat": states[index]})
            episode |= {"observations": states[index], "terminated": False}
            d3rlpy.update({f"{name}_{index}": value for name, value in episode.items()})
    store = zarr.open_group(folder / "zarr.zarr", mode="w", zarr_format=2)
    for name, array in {"state": flat["observations"], "action": flat["actions"]}.items():
        store.create_array(f"data/{name}", data=array, chunks=(50_000, array.shape[1]))
    store.create_array("meta/episode_ends", data=np.arange(1, count + 1) * LENGTH)

    def nested(array: np.ndarray) -> Any:
        values = pa.array(array.ravel())
        for size in array.shape[:0:-1]:
            values = pa.ListArray.from_arrays(np.arange(0, len(values) + 1, size, dtype=np.int32), values)
        return values

    for name in ("lerobot/meta", "lerobot/data/chunk-000", "imitation"):
        (folder / name).mkdir(parents=True)
    (folder / "lerobot/meta/info.json").write_text("{}")
    columns = {"observation.state": nested(flat["observations"]), "action": flat["actions"][:, 0]}
    pq.write_table(pa.table(columns | {"episode_index": number}), folder / "lerobot/data/chunk-000/file-000.parquet")
    rows = pa.table(
        {"obs": nested(whole), "acts": nested(actions), "rews": nested(rewards), "terminal": [False] * count}
    )
    with pa.ipc.new_stream(folder / "imitation/data.arrow", rows.schema) as stream:
        stream.write_table(rows)
    (folder / "imitation/state.json").write_text(json.dumps({"_data_files": [{"filename": "data.arrow"}]}))
    (folder / "imitation/dataset_info.json").write_text("{}")

    cells = dict(zip(("cos", "sin", "speed"), flat["observations"].T, strict=True))
    pd.DataFrame({"run": number, **cells, "torque": flat["actions"][:, 0]}).to_csv(folder / "csv.csv", index=False)
    ends = np.arange(LENGTH) == LENGTH - 1
    buffers = [
        EpisodeBuffer(observations=seen, actions=taken, rewards=paid, terminations=ends & False, truncations=ends)
        for seen, taken, paid in zip(whole, actions, rewards, strict=True)
    ]
    with mock.patch.dict("os.environ", MINARI_DATASETS_PATH=str(folder)), warnings.catch_warnings(action="ignore"):
        minari.create_dataset_from_buffers("minari-v0", buffers, env=gym.make("Pendulum-v1"))

    found = {path.stem.removesuffix("-v0"): (path, ReadOptions()) for path in sorted(folder.iterdir())}
    mapped = ReadOptions(map={"episode": "run", "observations": list(cells), "actions": "torque"})
    return found | {"csv": (folder / "csv.csv", mapped)}


def seconds(read: Callable[[], object], repeats: int) -> float:
    began = time.process_time()
    for _ in range(repeats):
        read()
    return (time.process_time() - began) / repeats


def megabytes(read: Callable[[], object]) -> float:
    """The most that NumPy and Python held, plus the most that Arrow did."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(usual))
    POOLS.append(pool)
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    tracemalloc.stop()
    pa.set_memory_pool(usual)
    return peak / 2**20


def growth(folder: Path) -> dict[str, dict[str, float]]:
    environment, readers = open_environment(EnvSpec(id="Pendulum-v1")), dict[str, list]()
    for steps in (100_000, 1_000_000):
        (folder / str(steps)).mkdir()
        for name, (path, options) in write_formats(folder / str(steps), steps).items():
            readers.setdefault(name, []).append(functools.partial(read_demos, path, environment, options))
    figures = {}
    for name, (small, large) in readers.items():
        small()  # imports the format's library
        # Timings of equal length, taken in turn, suffer alike from whatever else the machine does.
        times = np.array([(seconds(small, 10), seconds(large, 1)) for _ in range(3)])
        figures[name] = {
            "million_seconds": float(np.median(times[:, 1])),
            "million_megabytes": (peak := megabytes(large)),
            "time_ratio": float(np.median(times[:, 1] / times[:, 0])),
            "memory_ratio": peak / megabytes(small),
        }
    return figures


def large_npz(folder: Path) -> dict[str, float]:
    """The peak memory of reading and checking, over the size of the arrays."""
    environment, rng = open_environment(EnvSpec(id="HalfCheetah-v5")), np.random.default_rng(0)
    steps = 6_000_000
    arrays = {"observations": rng.random((steps, 17), np.float32), "actions": rng.random((steps, 6), np.float32)}
    np.savez(folder / "large.npz", **arrays, episode_lengths=np.full(steps // LENGTH, LENGTH))
    size = sum(arrays.pop(name).nbytes for name in list(arrays))
    tracemalloc.start()
    checks.examine(read_demos(folder / "large.npz", environment), environment)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"megabytes": size / 2**20, "peak_over_size": peak / size}


def swing_up(state: np.ndarray) -> list[float]:
    angle, speed = np.arctan2(state[1], state[0]), state[2]
    energy = speed**2 / 2 + 15 * (state[0] - 1)
    return [-10 * angle - 2 * speed if state[0] > 0.85 else -0.3 * energy * speed]


def reach(state: np.ndarray) -> np.ndarray:
    """Pulls the fingertip to the target, through the transpose of the arm's Jacobian."""
    shoulder, elbow = np.arctan2(state[2:4], state[:2])
    forearm = np.array([-np.sin(shoulder + elbow), np.cos(shoulder + elbow)])
    jacobian = np.stack([0.1 * np.array([-state[2], state[0]]) + 0.11 * forearm, 0.11 * forearm])
    return -20 * jacobian @ state[8:10] - 0.05 * state[6:8]


LANDER = gym.make("LunarLander-v3")
CONTROLLERS: dict[str, Callable[[np.ndarray], Any]] = {
    "CartPole-v1": lambda state: int(state @ [0.1, 0.3, 3, 1] > 0),
    "Pendulum-v1": swing_up,
    "MountainCar-v0": lambda state: 2 * int(state[1] >= 0),
    "Acrobot-v1": lambda state: 2 * int(state[5] > 0),
    "LunarLander-v3": lambda state: heuristic(LANDER, state),
    "Reacher-v5": reach,
}


def demonstrate(environment: Environment, noise_level: float, seed: int) -> Episodes:
    def act(states: np.ndarray) -> np.ndarray:
        return np.array([CONTROLLERS[environment.spec.id](state) for state in states])

    levels, limit = np.full(EPISODES, noise_level), min(environment.time_limit, 200)
    return play(environment, act, EPISODES, np.random.default_rng(seed), noise_levels=levels, time_limit=limit).episodes


def verdicts(episodes: Episodes, environment: Environment, file: Path) -> dict[str, bool]:
    def findings(reached: bool, **marks: Any) -> tuple[list[str], list[str]]:
        states = episodes.states(np.arange(episodes.step_count), reached)
        np.savez(file, observations=states, actions=episodes.actions, **marks)
        return checks.examine(read_demos(file, environment), environment)

    shifted, merged = findings(True, episode_lengths=episodes.lengths)[0], findings(False)[0]
    return {
        "aligned_flagged": any(findings(False, episode_lengths=episodes.lengths)),
        "shifted_caught": any("recorded after" in fault for fault in shifted),
        "merged_caught": any("the state jumps" in fault for fault in merged),
    }


def detection(folder: Path) -> dict[str, dict[str, dict[str, int]]]:
    """Of one set for each of `SEEDS`, by environment and demonstrator."""
    figures: dict[str, dict[str, dict[str, int]]] = {}
    for name in CONTROLLERS:
        environment = open_environment(EnvSpec(id=name))
        for kind, level in NOISE_LEVELS.items():
            sets = [verdicts(demonstrate(environment, level, seed), environment, folder / "d.npz") for seed in SEEDS]
            figures.setdefault(name, {})[kind] = {key: sum(each[key] for each in sets) for key in sets[0]}
    return figures


if __name__ == "__main__":
    use_one_core()
    with TemporaryDirectory() as name:
        folder = Path(name)
        record("reading", {"growth": growth(folder), "large_npz": large_npz(folder), "detection": detection(folder)})
