"""Each format, laid out as its own writer does it, gives back the episodes that Gymnasium played."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr

from drasrl_bench.episodes import npz
from drasrl_bench.episodes.reading import locate, read_demos
from episodes.demo_files import (
    assert_holds,
    environment,
    flat,
    last_steps,
    lengths_of,
    played,
    read,
    write_hdf5,
    write_minari,
)

ALL, NEXT = slice(None), slice(1, None)
# Eleven, so that the order of names as text is wrong. On CartPole some end by the task, and some do not.
LENGTHS = tuple(range(14, 25))


def endings(episodes):
    return last_steps(episodes) & np.repeat([episode.terminated for episode in episodes], lengths_of(episodes))


def ours(episodes, name):
    terminated = [episode.terminated for episode in episodes]
    np.savez("d.npz", **flat(episodes, ALL), episode_lengths=lengths_of(episodes), terminated=terminated)
    return "d.npz"


def exported(episodes, name):
    npz.save(Path("exported.npz"), read(ours(episodes, name), name).recording)
    return "exported.npz"


def imitation_npz(episodes, name):
    obs, acts, rews = flat(episodes, ALL).values()
    indices, terminal = lengths_of(episodes).cumsum()[:-1], [episode.terminated for episode in episodes]
    infos = np.array([{}] * len(acts), dtype=object)
    np.savez("d.npz", obs=np.float64(obs), acts=acts, rews=rews, indices=indices, terminal=terminal, infos=infos)
    return "d.npz"


def imitation_arrow(episodes, name):
    Path("d").mkdir()
    files = {"data-00000-of-00002.arrow": episodes[:4], "data-00001-of-00002.arrow": episodes[4:]}
    for file, part in files.items():
        rows = [
            {
                "obs": episode.states.tolist(),
                "acts": episode.actions.tolist(),
                "infos": ["{}"] * len(episode.actions),
                "terminal": episode.terminated,
                "rews": episode.rewards.tolist(),
            }
            for episode in part
        ]
        table = pa.Table.from_pylist(rows)
        with pa.ipc.new_stream(f"d/{file}", table.schema) as stream:
            stream.write_table(table, max_chunksize=3)
    Path("d/state.json").write_text(json.dumps({"_data_files": [{"filename": file} for file in files]}))
    Path("d/dataset_info.json").write_text("{}")
    return "d"


def d4rl(episodes, name):
    flags = {"terminals": endings(episodes), "timeouts": last_steps(episodes) & ~endings(episodes)}
    more = {
        "next_observations": flat(episodes, NEXT)["observations"],
        "infos/qpos": np.zeros((len(endings(episodes)), 2)),
    }
    return write_hdf5("d.hdf5", flat(episodes) | flags | more)


def d4rl_without_next_states(episodes, name):
    flags = {"terminals": endings(episodes), "timeouts": last_steps(episodes) & ~endings(episodes)}
    return write_hdf5("d.hdf5", flat(episodes) | flags)


def rllib(episodes, name):
    columns = flat(episodes) | {"new_obs": flat(episodes, NEXT)["observations"], "terminateds": endings(episodes)}
    columns["truncateds"] = last_steps(episodes) & ~endings(episodes)
    pq.write_table(pa.table({key: values.tolist() for key, values in columns.items()}), "d.parquet")
    return "d.parquet"


def minari_hdf5(episodes, name):
    return write_minari("d-v0", episodes, name)


def minari_file(episodes, name):
    return f"{minari_hdf5(episodes, name)}/data/main_data.hdf5"


def minari_arrow(episodes, name):
    return write_minari("d-v0", episodes, name, data_format="arrow")


def sheet(episode):
    """With a last row that holds the last state alone."""
    steps = pd.DataFrame(
        {"action": np.float64(episode.actions.ravel()), "reward": episode.rewards, "terminated": endings([episode])}
    )
    return pd.DataFrame(episode.states).add_prefix("obs_").join(steps)


def csv(episodes, name):
    pd.concat(sheet(episode).assign(episode=n) for n, episode in enumerate(episodes)).to_csv("d.csv", index=False)
    return "d.csv"


def folder(episodes, name):
    Path("d").mkdir()
    for number, episode in enumerate(episodes):
        sheet(episode).to_csv(f"d/episode-{number}.csv")
    Path("d/notes.txt").write_text("Not an episode.")
    return "d"


def stable_baselines(episodes, name):
    obs, actions, rewards = flat(episodes).values()
    more = {"episode_starts": np.roll(last_steps(episodes), 1), "episode_returns": np.zeros(len(episodes))}
    np.savez("d.npz", obs=obs, actions=actions.reshape(-1, 1), rewards=rewards, **more)
    return "d.npz"


def robomimic(episodes, name):
    """`states` are the simulator's own, and `dones` is on for as long as the task is solved."""
    arrays = {"mask/train": [b"demo_0"]}
    for number, episode in enumerate(episodes):
        count = len(episode.actions)
        parts = {"obs/flat": episode.states[:-1], "actions": episode.actions, "rewards": episode.rewards}
        parts |= {"states": np.zeros((count, 9)), "dones": np.arange(count) > count - 4}
        arrays |= {f"data/demo_{number}/{key}": part for key, part in parts.items()}
    return write_hdf5("d.hdf5", arrays)


def d3rlpy_1(episodes, name):
    flags = {"terminals": np.float32(endings(episodes)), "episode_terminals": np.float32(last_steps(episodes))}
    return write_hdf5("d.h5", flat(episodes) | flags | {"discrete_action": False, "version": "1.0"})


def d3rlpy_2(episodes, name):
    arrays = {"columns": ["observations", "actions", "rewards", "terminated"], "num_episodes": len(episodes)}
    for number, episode in enumerate(episodes):
        parts = (episode.states[:-1], episode.actions.reshape(-1, 1), episode.rewards[:, None], episode.terminated)
        arrays |= {f"{column}_{number}": part for column, part in zip(arrays["columns"], parts, strict=True)}
    return write_hdf5("d.h5", arrays | {"version": "2.1"})


def diffusion_policy(episodes, name, version=2):
    store = zarr.open_group("d.zarr", mode="w", zarr_format=version)
    for key, array in zip(("state", "action", "reward"), flat(episodes).values(), strict=True):
        store.create_array(f"data/{key}", data=array, chunks=(100, *array.shape[1:]))
    store.create_array("meta/episode_ends", data=lengths_of(episodes).cumsum())
    return "d.zarr"


def zarr_3(episodes, name):
    return diffusion_policy(episodes, name, version=3)


def zipped_zarr(episodes, name):
    return shutil.make_archive("d.zarr", "zip", diffusion_policy(episodes, name))


def lerobot(episodes, name):
    for inner in ("meta", "data/chunk-000"):
        Path("d", inner).mkdir(parents=True)
    Path("d/meta/info.json").write_text('{"codebase_version": "v2.1"}')
    for number, episode in enumerate(episodes):
        frames = np.arange(len(episode.actions))
        columns = {
            "observation.images.top": [{"bytes": b"PNG", "path": "frame.png"}] * len(frames),
            "observation.state": pa.FixedSizeListArray.from_arrays(episode.states[:-1].ravel(), len(episode.states[0])),
            "action": episode.actions.ravel(),
            "next.reward": episode.rewards,
            "next.done": last_steps([episode]),
            "timestamp": frames / 20,
            "frame_index": frames,
            "episode_index": np.full(len(frames), number),
            "task_index": 0 * frames,
        }
        pq.write_table(pa.table(columns), f"d/data/chunk-000/episode_{number:06}.parquet")
    return "d"


def padded(episodes, name):
    def stack(arrays):
        return np.stack([np.concatenate([array, np.zeros((30 - len(array), *array.shape[1:]))]) for array in arrays])

    np.savez("d.npz", **{key: stack(flat([episode])[key] for episode in episodes) for key in flat(episodes)})
    return "d.npz"


WITH_LAST_STATES = [ours, exported, imitation_npz, imitation_arrow, d4rl, rllib, minari_hdf5, minari_file, minari_arrow]
ONLY_FLAGS = [d4rl_without_next_states, d3rlpy_1, d3rlpy_2]
WITHOUT = [stable_baselines, robomimic, *ONLY_FLAGS, diffusion_policy, zarr_3, zipped_zarr, lerobot, padded]


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1"])
@pytest.mark.parametrize("write", WITH_LAST_STATES + WITHOUT)
def test_a_format_gives_back_the_episodes(write, name):
    episodes = played(name, LENGTHS)
    demos = read(write(episodes, name), name)
    assert_holds(demos, episodes, write not in WITHOUT, flags=write in (*WITH_LAST_STATES, *ONLY_FLAGS))
    assert write is padded or not demos.warnings


@pytest.mark.parametrize("write", [csv, folder])
def test_text_gives_back_the_episodes(write):
    episodes = played("CartPole-v1", LENGTHS)
    assert {episode.terminated for episode in episodes} == {True, False}
    assert_holds(read(write(episodes, "CartPole-v1"), "CartPole-v1"), episodes)


def test_stacked_episodes_may_hold_their_last_states_and_give_their_lengths():
    states, actions = np.arange(16).reshape(2, 4, 2), [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]
    np.savez("whole.npz", observations=states, actions=actions)
    np.savez("short.npz", observations=states, actions=actions, lengths=[1, 2])
    assert read("whole.npz").recording.episodes.storage.tolist() == states.reshape(8, 2).tolist()
    short = read("short.npz").recording.episodes
    assert short.storage[:, 0].tolist() == [0, 2, 8, 10, 12]
    assert short.actions.ravel() == pytest.approx([0.1, 0.4, 0.5])


@pytest.mark.parametrize(
    ("more", "lengths"),
    [
        ({"episode": np.zeros((2, 4), int)}, [4, 4]),
        ({"episode": [[0, 0, 1, 1], [0, 1, 1, 1]]}, [2, 2, 1, 3]),
        ({"episode": [[0, 0, 1, 1], [1, 1, 1, 2]]}, [2, 2, 3, 1]),
        ({"episode_ends": [2, 8]}, [2, 2, 4]),
    ],
)
def test_no_episode_runs_from_one_stacked_block_into_the_next(more, lengths):
    states = np.linspace(0, 1, 16).reshape(2, 4, 2)
    np.savez("d.npz", observations=states, next_observations=states + 2 / 15, actions=np.full((2, 4), 0.1), **more)
    assert read("d.npz").recording.episodes.lengths.tolist() == lengths


def test_padding_that_was_inferred_is_reported():
    demos = read(padded(played("Pendulum-v1", (20, 30)), "Pendulum-v1"), "Pendulum-v1")
    assert "10 steps of zeros or NaN" in demos.warnings[0]


def test_a_vector_environments_buffer_is_not_taken_for_stacked_episodes():
    episodes = played("Pendulum-v1", (60, 60, 60))
    np.savez("d.npz", **{key: np.stack([flat([each])[key] for each in episodes], axis=1) for key in flat(episodes)})
    with pytest.raises(ValueError, match="Swap the first two axes"):
        read("d.npz", "Pendulum-v1")
    np.savez("stated.npz", **np.load("d.npz"), episode_lengths=[3] * 60)
    assert len(read("stated.npz", "Pendulum-v1").lengths) == 60


def test_a_minari_id_is_found_among_the_downloaded_datasets(monkeypatch):
    episodes = played("Pendulum-v1")
    write_minari("mine/swing-v0", episodes, "Pendulum-v1")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd()))
    assert_holds(read(locate("mine/swing-v0", Path("elsewhere")), "Pendulum-v1"), episodes)
    with pytest.raises(ValueError, match="minari download mine/swing-v1"):
        locate("mine/swing-v1", Path("elsewhere"))


def test_frames_load_from_stacks_and_from_our_single_frames_and_are_masked():
    env, frames = environment("ALE/Pong-v5"), np.random.default_rng(0).integers(1, 256, (9, 84, 84), np.uint8)
    stacks = np.stack([frames[first : first + 4] for first in range(6)])
    np.savez("first.npz", observations=stacks, actions=np.arange(5))
    np.savez("last.npz", observations=np.moveaxis(stacks, 1, -1), actions=np.arange(5))
    np.savez("single.npz", observations=frames, actions=np.arange(5), frame_stack=4)
    for name in ("first.npz", "last.npz", "single.npz"):
        storage = read_demos(Path(name), env).recording.episodes.storage
        assert np.array_equal(storage[:, 20:], frames[:, 20:]) and not storage[:, :5].any()
    np.savez("apart.npz", observations=stacks[::-1], actions=np.arange(5))
    with pytest.raises(ValueError, match="do not overlap"):
        read_demos(Path("apart.npz"), env)


def test_discrete_actions_that_start_below_zero_come_back_from_our_files():
    np.savez("theirs.npz", observations=np.zeros((4, 2)), actions=[-1, 0, 1])
    npz.save(Path("ours.npz"), read("theirs.npz", "NoiseSigned-v0").recording)
    assert read("ours.npz", "NoiseSigned-v0").recording.episodes.actions.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"observations": np.zeros((3, 3))}, r"shape \(3,\), and the environment's have \(2,\). Were.*seals"),
        ({"observations": np.zeros((6, 2))}, "6 observations for 3 actions"),
        ({"observations": np.full((3, 2), np.nan)}, "observation 0 holds NaN"),
        ({"observations": ["a.png", "b.png", "c.png"]}, "not numbers"),
        ({"actions": np.zeros((3, 2))}, r"actions have the shape \(2,\)"),
        ({"episode_lengths": [1, 1]}, "must cut the 3 actions"),
        ({"rewards": [1, 2]}, "'rewards' has the shape"),
        ({"episode_scores": [1, 2]}, "'episode_scores' has 2 entries"),
        ({"format": 99}, "newer drasrl-bench"),
    ],
)
def test_arrays_that_do_not_fit(arrays, cause):
    np.savez("d.npz", **({"observations": np.zeros((3, 2)), "actions": np.zeros(3)} | arrays))
    with pytest.raises(ValueError, match=cause):
        read("d.npz")


@pytest.mark.parametrize("write", [ours, d4rl, zipped_zarr, lerobot, imitation_arrow, minari_hdf5])
def test_a_file_that_was_cut_short_is_refused(write):
    path = Path(write(played("Pendulum-v1", LENGTHS), "Pendulum-v1"))
    largest = max(path.rglob("*.*"), key=lambda file: file.stat().st_size) if path.is_dir() else path
    largest.write_bytes(largest.read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"not a whole|cannot read"):
        read(path, "Pendulum-v1")
