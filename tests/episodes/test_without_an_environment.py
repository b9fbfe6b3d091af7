"""What a file alone implies, and the layouts of robots' datasets."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import zarr
from gymnasium.spaces import Box, Dict

import drasrl_bench
from drasrl_bench.base import InputError
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import read_demos
from episodes.demo_files import Noise, environment, flat, lengths_of, played, write_hdf5, write_minari
from support import ROOT, write

STATES, ACTIONS = np.arange(36.0).reshape(12, 3) / 9, np.linspace(-1, 1, 12)[:, None]
ROBOT = Dict(agent_pos=Box(-9, 9, (2,)), environment_state=Box(-9, 9, (1,)))
gym.register("Robot-v0", Noise, max_episode_steps=99, kwargs={"observations": ROBOT, "actions": Box(-1, 1, (1,))})


def read(path, env=None, **options):
    return read_demos(Path(path), env and environment(env), ReadOptions(**options))


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1"])
@pytest.mark.parametrize("form", ["flat", "stacked", "csv"])
def test_a_file_reads_the_same_with_its_environment_and_without(name, form):
    arrays, path = flat(episodes := played(name, (8, 8, 8))), "d.csv" if form == "csv" else "d.npz"
    if form == "csv":
        rows = np.column_stack([np.arange(3).repeat(8), arrays["actions"], arrays["observations"]])
        header = ",".join(["episode", "action", *(f"obs_{n}" for n in range(rows.shape[1] - 2))])
        np.savetxt(path, rows, delimiter=",", header=header, comments="")
    elif form == "stacked":
        np.savez(path, **{key: value.reshape(3, 8, *value.shape[1:]) for key, value in arrays.items()})
    else:
        np.savez(path, episode_lengths=lengths_of(episodes), **arrays)
    alone, known = read(path), read(path, name)
    assert alone.recording.episodes.sha256() == known.recording.episodes.sha256()
    assert (alone.spaces.discrete, alone.spaces.action_size) == (known.spaces.discrete, known.spaces.action_size)


@pytest.mark.parametrize("until", [{}, {"env": "Pendulum-v1", "until": "reward"}])
def test_models_from_a_file_alone_serve_in_the_environment(cli, until):
    np.savez("d.npz", episode_lengths=lengths_of(episodes := played("Pendulum-v1")), **flat(episodes))
    assert cli("demos", "check", "d.npz")[1].splitlines()[4] == "states:   (3,), from observations, with no NaN"
    learned = drasrl_bench.learn(demos="d.npz", out="out", set=["bc.updates=2", "reward.updates=2"], **until)
    env = drasrl_bench.LearnedReward(gym.make("Pendulum-v1"), learned.reward)
    after, reward, *_ = env.step(action := learned.policy(before := env.reset(seed=0)[0]))
    assert reward == pytest.approx(learned.reward([before, after], [action])[0])
    assert environment("Pendulum-v1").spaces.read_as(learned.policy.model.spaces) == learned.policy.model.spaces
    with pytest.raises(InputError, match="another run"):
        drasrl_bench.learn(demos="d.npz", out="out", set=["bc.updates=3"], **until)


def test_a_zarr_that_was_zipped_with_its_folder_and_slices_of_its_arrays():
    group = zarr.open_group("top/buffer.zarr", zarr_format=2)
    for name, values in {"data/state": STATES, "data/action": ACTIONS, "meta/episode_ends": np.array([12])}.items():
        group[name] = values
    shutil.make_archive("d.zarr", "zip", "top")
    parts = {"observations.agent_pos": "state[1:]", "observations.environment_state": "state[:1]"}
    for env in ("Robot-v0", None):
        assert read("d.zarr.zip", env, map=parts).recording.episodes.storage == pytest.approx(STATES[:, [1, 2, 0]])
    with pytest.raises(InputError, match=r"'state\[5:\]' leaves nothing of 'data/state'"):
        read("d.zarr.zip", map={"observations": "state[5:]"})


def test_a_slice_of_numbered_columns():
    write("d.csv", "obs_0,obs_1,obs_2,action\n1,2,3,0.5\n4,5,6,0.2\n")
    assert read("d.csv", map={"observations": "obs[:2]"}).recording.episodes.storage.tolist() == [[1, 2], [4, 5]]


def test_lerobots_names_and_videos():
    columns = {"observation.state": STATES[:, :2], "observation.environment_state": STATES[:, 2:], "action": ACTIONS}
    table = {name: values.tolist() for name, values in columns.items()} | {"episode_index": [0] * 6 + [1] * 6}
    write(
        "set/meta/info.json", json.dumps({"features": {"observation.image": {"dtype": "video", "shape": [16, 16, 3]}}})
    )
    for folder in ("data", videos := "videos/chunk-000/observation.image"):
        Path("set", folder).mkdir(parents=True)
    pyarrow.parquet.write_table(pyarrow.table(table), "set/data/file-000.parquet")
    for episode, greys in enumerate(np.split(20 * np.arange(12), 2)):
        writer = imageio_ffmpeg.write_frames(f"set/{videos}/episode_{episode:06}.mp4", (16, 16), quality=10)
        for frame in (None, *(np.full((16, 16, 3), grey, np.uint8) for grey in greys)):
            writer.send(frame)
        writer.close()
    for env in ("Robot-v0", None):
        assert np.sort(read("set", env).recording.episodes.storage) == pytest.approx(STATES)
    frames = read("set", map={"observations": "observation.image"}).recording.episodes.storage
    assert frames.shape == (12, 3, 16, 16) and frames.mean(axis=(1, 2, 3)) == pytest.approx(20 * np.arange(12), abs=3)
    Path(f"set/{videos}/episode_000001.mp4").unlink()
    with pytest.raises(InputError, match="6 frames, and there are 12 steps"):
        read("set", map={"observations": "observation.image"})


def test_robomimics_masks():
    arrays = {
        f"data/demo_{n}/{name}": n + part for n in range(3) for name, part in (("obs/x", STATES), ("actions", ACTIONS))
    }
    path = write_hdf5("d.hdf5", arrays | {"mask/better": np.array([b"demo_2", b"demo_0"])})
    assert read(path, mask="better").labels == ["data/demo_0", "data/demo_2"] and len(read(path).labels) == 3
    with pytest.raises(InputError, match="masks of its episodes are: better"):
        read(path, mask="best")


def test_flags_of_success_in_minaris_infos():
    episodes = played("Pendulum-v1")
    infos = [{"success": np.arange(len(one.states)) >= 40} for one in episodes]
    assert read(write_minari("set-v0", episodes, "Pendulum-v1", infos)).recording.successes.tolist() == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("shape", "dtype", "width", "read_as"),
    [((4, 16, 16), "u1", 3, (4, 16, 16)), ((9, 2), "f4", 9, (18,)), ((16, 12), "f4", 2, (192,))],
)
@pytest.mark.parametrize("marks", [{"episode": np.arange(3).repeat(8)}, {"episode_lengths": [8] * 3}])
def test_stacks_of_frames_and_matrices_are_single_observations(shape, dtype, width, read_as, marks):
    rng = np.random.default_rng(0)
    np.savez(
        "d.npz", observations=rng.uniform(0, 99, (24, *shape)).astype(dtype), actions=rng.random((24, width)), **marks
    )
    found = read("d.npz")
    assert (found.lengths.tolist(), found.spaces.observation_shape, found.spaces.action_size) == (
        [8] * 3,
        read_as,
        width,
    )


def test_a_recorded_game_keeps_its_mask():
    rows = read(ROOT / "suites/demos/atari/Qbert-v5.npz").spaces.mask_rows
    assert rows[0][0] == 0 and rows[0][1] >= 11


def test_where_an_end_is_a_fall_the_reward_does_not_seek_it():
    episodes = played("CartPole-v1", (200,) * 40)
    arrays = flat(episodes, slice(None)) | {"episode_lengths": lengths_of(episodes), "terminated": [True] * 40}
    with pytest.raises(InputError, match="an end seems to be a failure"):
        drasrl_bench.learn(demos=arrays, out="out")
    reward = drasrl_bench.learn(
        demos=arrays, out="out", scores="returns", set=["bc.updates=1", "reward.updates=150"]
    ).reward
    assert np.mean([reward(one.states, one.actions).mean() for one in episodes]) > 0  # so it pays to stay up


@pytest.mark.parametrize(
    ("more", "learner", "message"),
    [({}, None, "nothing marks"), ({"episode_lengths": [6, 6], "episode_scores": [1, 1]}, "trex", "Give --scores")],
)
def test_a_file_that_would_teach_nonsense_is_refused(more, learner, message):
    with pytest.raises(InputError, match=message):
        drasrl_bench.learn(demos={"observations": STATES, "actions": ACTIONS} | more, out="out", learner=learner)


@pytest.mark.parametrize("key", ["agent_pos", "state"])
def test_the_wrapper_takes_the_parts_of_a_dict_by_their_keys_or_not_at_all(key):
    parts = {key: STATES[:, :2], "environment_state": STATES[:, 2:]}
    arrays = {"observations": parts, "actions": ACTIONS, "episode_lengths": [6, 6]}
    reward = drasrl_bench.learn(demos=arrays, out="out", set=["bc.updates=1", "reward.updates=1"]).reward
    env = Noise(Dict(list(ROBOT.items())[::-1]), Box(-1, 1, (1,)))
    if key == "state":
        with pytest.raises(InputError, match="reads environment_state, state"):
            drasrl_bench.LearnedReward(env, reward)
    else:
        before = (env := drasrl_bench.LearnedReward(env, reward)).reset(seed=0)[0]
        after, paid, *_ = env.step([0])
        assert paid == pytest.approx(reward([before, after], [[0]])[0])
