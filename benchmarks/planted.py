"""How many planted bad episodes `demos rank` finds with no labels and no simulator, and what it costs.

python benchmarks/planted.py pusht.zarr.zip [SEED...]

Its thresholds were set on seed 100, without the kinds in `HELD_OUT`. It needs the extras `data` and `manipulation`.
"""

import csv
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.episodes.types import Episodes
from measuring import record, timed_command

TASK, EPISODES, SLOPPINESS, WORST = "hammer", 200, 0.25, 24
TUNED = {"abandoned": 2, "stalled": 2, "backwards": 2, "another's actions": 1, "duplicate": 1}
HELD_OUT = {"late actions": 2, "noisy sensor": 2}

Episode = tuple[np.ndarray, np.ndarray]
"""T + 1 states and T actions."""


def split(episodes: Episodes) -> list[Episode]:
    states = np.split(episodes.storage, np.cumsum(episodes.lengths + 1)[:-1])
    return list(zip(states, np.split(episodes.actions, episodes.starts[1:]), strict=True))


def spoiled(kind: str, episode: Episode, other: Episode, rng: np.random.Generator) -> Episode:
    states, actions = episode
    length = len(actions)
    # A moment within the work. A robot may rest at its goal for the rest of the episode.
    path = np.cumsum(np.linalg.norm(np.diff(states, axis=0), axis=1))
    moment = int(np.searchsorted(path, rng.uniform(0.3, 0.6) * path[-1]))
    orders = {
        "abandoned": np.arange(moment + 1),
        "stalled": np.r_[:moment, [moment] * (length // 3), moment : length + 1],
        "backwards": np.r_[:moment, moment:0:-1, : length + 1],
    }
    if kind in orders:
        return states[orders[kind]], actions[orders[kind][:-1]]
    return {
        "another's actions": (states, np.resize(other[1], actions.shape)),
        "duplicate": other,
        "late actions": (states, actions[np.maximum(np.arange(length) - 5, 0)]),
        "noisy sensor": (states + 0.1 * states.std(axis=0) * rng.standard_normal(states.shape), actions),
    }[kind]


def ranked(episodes: list[Episode], folder: Path) -> tuple[list[dict[str, str]], float, float]:
    """The command's rows, seconds and megabytes."""
    states, actions = (np.concatenate(side).astype(np.float32) for side in zip(*episodes, strict=True))
    np.savez(folder / "d.npz", observations=states, actions=actions, episode_lengths=[len(one) for _, one in episodes])
    cost = timed_command("demos", "rank", folder / "d.npz", "--out", folder / "ranks.csv", "--force")
    return list(csv.DictReader((folder / "ranks.csv").read_text().splitlines())), *cost


def trial(episodes: list[Episode], seed: int, folder: Path) -> dict:
    rng, episodes = np.random.default_rng(seed), list(episodes)
    kinds = [kind for kind, count in (TUNED | (HELD_OUT if seed < 100 else {})).items() for _ in range(count)]
    # The first is never spoiled, since of two equal episodes the later is the duplicate.
    planted = dict(zip((1 + rng.permutation(len(episodes) - 1)).tolist(), kinds, strict=False))
    for index, kind in planted.items():
        other = rng.choice([one for one in range(index) if one not in planted])
        episodes[index] = spoiled(kind, episodes[index], episodes[other], rng)
    rows, seconds, megabytes = ranked(episodes, folder)
    places = {int(row["episode"]) - 1: place for place, row in enumerate(rows, 1)}
    found = [kind for index, kind in planted.items() if places[index] <= WORST]
    return {
        "tuned_found": sum(kind in TUNED for kind in found),
        "held_out_found": sum(kind in HELD_OUT for kind in found),
        "others_with_a_reason": sum(bool(row["reason"]) and int(row["episode"]) - 1 not in planted for row in rows),
        "places": [f"{kind}: {places[index]}, {rows[places[index] - 1]['reason']}" for index, kind in planted.items()],
        "seconds": seconds,
        "megabytes": megabytes,
    }


def robot_episodes() -> dict[str, list[Episode]]:
    """The expert's first episodes, of which some fail by themselves, and its first that succeed."""
    from sloppy_demos import sloppy

    warnings.filterwarnings("ignore", "Constant")
    env, rng = open_environment(EnvSpec(id=f"Meta-World/{TASK}-v3")), np.random.default_rng(1000)
    played, successes = [], []
    while len(successes) < EPISODES:
        recording = play(env, sloppy(TASK, SLOPPINESS, rng), 1, rng)
        played += split(recording.episodes)
        successes += played[-1:] * int(recording.successes[0])
    failed = sum(not any(one is other for other in successes) for one in played[:EPISODES])
    return {f"{TASK}, with {failed} failures of its own": played[:EPISODES], f"{TASK}, successes only": successes}


if __name__ == "__main__":
    seeds, rng = [int(seed) for seed in sys.argv[2:]] or [0, 1, 2], np.random.default_rng(0)
    sets = {"Push-T": split(read_demos(Path(sys.argv[1]), None).recording.episodes)} | robot_episodes()
    with TemporaryDirectory() as folder:
        trials = {name: {seed: trial(some, seed, Path(folder)) for seed in seeds} for name, some in sets.items()}
        tenfold = [(states + rng.normal(0, 0.01, states.shape), actions) for states, actions in 10 * sets["Push-T"]]
        larger = dict(zip(("seconds", "megabytes"), ranked(tenfold, Path(folder))[1:], strict=True))
    record("planted", {"trials": trials, "ten_times_push_t": larger})
