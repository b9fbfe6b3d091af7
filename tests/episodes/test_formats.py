import pickle
import warnings
import zipfile
from pathlib import Path

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

from drasrl_bench.episodes import npz
from drasrl_bench.episodes.formats import raw
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.errors import InputError
from support import environment, random_play, write

HEADER = "episode,obs_0,obs_1,action_0,reward\n"
CLEAN = HEADER + "0,0.5,1,0.25,1\n0,1.5,2,-0.5,2\n0,2.5,3,,\n1,3.5,4,3.0,4\n1,4.5,5,,\n"


def read(path, env=None):
    return read_demos(Path(path), env or environment()).recording


def same(one, other):
    pairs = [
        (getattr(one.episodes, name), getattr(other.episodes, name))
        for name in ("storage", "actions", "lengths", "terminated")
    ]
    return all(np.array_equal(a, b) and a.dtype == b.dtype for a, b in [*pairs, (one.rewards, other.rewards)])


def each_episode(recording):
    episodes = recording.episodes
    for index, (start, length) in enumerate(zip(episodes.starts, episodes.lengths, strict=True)):
        steps = slice(start, start + length)
        yield episodes.storage[start + index :][: length + 1], episodes.actions[steps], recording.rewards[steps]


def csv_rows(number, states, actions, rewards):
    last = np.arange(len(actions)) == len(actions) - 1
    cells = [
        [number, *state.tolist(), *np.ravel(action).tolist(), reward, end]
        for state, action, reward, end in zip(states, actions, rewards.tolist(), last, strict=False)
    ]
    cells.append([number, *states[-1].tolist(), *[""] * (actions[0].size + 2)])
    head = [
        "episode",
        *(f"obs_{i}" for i in range(states.shape[1])),
        *(f"action_{i}" for i in range(actions[0].size)),
        "reward",
        "terminated",
    ]
    return [",".join(map(str, row)) + "\n" for row in (head, *cells)]


@pytest.mark.parametrize("name", ["Hopper-v5", "CartPole-v1"])
def test_the_same_episodes_in_every_format_load_as_equal_arrays(name, monkeypatch, tmp_path):
    env = environment(name)
    recording = random_play(env, 11)
    episodes, parts, steps = recording.episodes, list(each_episode(recording)), np.arange(recording.episodes.step_count)
    assert episodes.terminated.all()

    npz.save(Path("ours.npz"), recording)
    infos = np.array([{}] * len(steps), dtype=object)  # imitation pickles these
    np.savez(
        "imitation.npz",
        obs=episodes.storage.astype(np.float64),
        acts=episodes.actions,
        rews=recording.rewards,
        indices=episodes.starts[1:],
        terminal=episodes.terminated,
        infos=infos,
    )
    with h5py.File("d4rl.hdf5", "w") as file:
        file["observations"], file["next_observations"] = episodes.states(steps), episodes.states(steps, reached=True)
        file["actions"], file["rewards"] = episodes.actions.reshape(len(steps), -1), recording.rewards
        file["terminals"], file["timeouts"] = (
            np.isin(steps + 1, np.cumsum(episodes.lengths)),
            np.zeros(len(steps), bool),
        )
    tables = [csv_rows(number, *part) for number, part in enumerate(parts)]
    write("all.csv", "".join([tables[0][0], *(row for table in tables for row in table[1:])]))
    for number, table in enumerate(tables):
        write(f"folder/episode-{number}.csv", "".join(table))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    buffers = [
        EpisodeBuffer(
            observations=states,
            actions=actions,
            rewards=rewards,
            terminations=np.arange(len(actions)) == len(actions) - 1,
            truncations=np.zeros(len(actions), bool),
        )
        for states, actions, rewards in parts
    ]
    with warnings.catch_warnings(action="ignore"):  # about an author and a description
        minari.create_dataset_from_buffers("set-v0", buffers, env=env.make())

    for path in ("ours.npz", "imitation.npz", "d4rl.hdf5", "all.csv", "folder", "set-v0", "set-v0/data/main_data.hdf5"):
        assert same(read(path, env), recording), path


def test_frames_load_from_stacks_and_from_our_single_frames_and_are_masked():
    env = environment("ALE/Pong-v5", max_episode_steps=20)
    recording = random_play(env, 1)
    steps = np.arange(recording.episodes.step_count)
    stacks = np.concatenate([recording.episodes.states(steps), recording.episodes.states(steps[-1:], reached=True)])
    stacks[:, :, :5] = 200
    np.savez(
        "stacks.npz",
        observations=np.moveaxis(stacks, 1, -1),
        actions=recording.episodes.actions,
        rewards=recording.rewards,
    )
    npz.save(Path("ours.npz"), recording)
    assert same(read("stacks.npz", env), recording) and same(read("ours.npz", env), recording)


def test_d4rl_episodes_end_at_either_flag_and_the_tail_is_kept():
    with h5py.File("d.h5", "w") as file:
        file["observations"], file["actions"] = np.zeros((7, 2), np.float16), np.zeros(7)
        file["terminals"], file["timeouts"] = [0, 1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0]
    episodes = read("d.h5").episodes
    assert (episodes.lengths.tolist(), episodes.terminated.tolist()) == ([2, 3, 2], [True, False, False])


@pytest.mark.parametrize(
    "flags",
    [
        {"terminated": [0, 1, 0, 0, 0], "truncated": [0, 0, 0, 1, 0]},
        {"dones": [0, 1, 0, 1, 1]},
        {"episode_starts": [1, 0, 1, 0, 1]},
    ],
)
@pytest.mark.parametrize("names", [("observations", "actions"), ("obs", "acts")])
def test_other_flags_mark_episodes_too(flags, names):
    np.savez("d.npz", **{names[0]: np.zeros((5, 2)), names[1]: np.zeros(5)}, **flags)
    assert read("d.npz").episodes.lengths.tolist() == [2, 2, 1]


def test_discrete_actions_that_start_below_zero_come_back_from_our_files():
    env = environment("odd_envs:Counter-v0", actions=gym.spaces.Discrete(3, start=-1))
    np.savez("theirs.npz", observations=np.zeros((3, 2)), actions=[-1, 0, 1])
    npz.save(Path("ours.npz"), read("theirs.npz", env))
    assert read("ours.npz", env).episodes.actions.tolist() == [0, 1, 2]


def test_t_observations_and_raw_actions():
    np.savez("d.npz", observations=[[0, 0], [1, 1], [5, 5]], actions=[3.0, -0.5, -4.0], episode_lengths=[2, 1])
    episodes = read("d.npz").episodes
    assert episodes.storage[:, 0].tolist() == [0, 1, 1, 5, 5] and episodes.actions.tolist() == [[1], [-0.5], [-1]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",12:00\n").replace("12:00", "timestamp", 1),
        "My demonstrations\n\n" + CLEAN,
        CLEAN.replace(HEADER, 'Episode,"OBS 0",Observation[1],Action,REWARD\n'),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
        "".join(line.partition(",")[2] + "\n" for line in CLEAN.splitlines()),
    ],
)
def test_csv_as_people_save_it(text):
    Path("d.csv").write_bytes(text.encode())
    recording = read("d.csv")
    assert recording.episodes.storage.tolist() == [[0.5, 1], [1.5, 2], [2.5, 3], [3.5, 4], [4.5, 5]]
    assert recording.episodes.actions.tolist() == [[0.25], [-0.5], [1]] and recording.returns.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1.5", "abc"), r"d.csv:3: obs_0 is 'abc'"),
        (CLEAN.replace("1.5", ""), r"d.csv:3: a cell under 'obs' is empty"),
        (CLEAN.replace("-0.5", "nan"), r"d.csv:3: a cell under 'action'"),
        (CLEAN.replace("1.5", "1,5"), r"d.csv:3: this row has more cells"),
        (CLEAN.replace(",", ";").replace("1.5", "1,5"), "decimal mark is unclear"),
        (CLEAN.replace("episode", "epsiode"), "misspelt 'episode'"),
        (CLEAN.replace("obs_1", "obs_0"), "given twice"),
        (CLEAN.replace("obs_1", "obs_2"), "obs_1 is missing"),
        (CLEAN + "0,1,1,1,1\n", r"d.csv:7: this row is out of order"),
        (CLEAN.replace(HEADER, ""), "no header"),
        (HEADER, "no rows"),
    ],
)
def test_a_faulty_csv_gets_its_line_and_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(write("d.csv", text))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"observations": np.zeros((3, 3))}, r"shape \(3,\), and the environment's have \(2,\). Were.*seals"),
        ({"observations": np.zeros((6, 2))}, "6 observations for 3 actions"),
        ({"observations": np.full((3, 2), np.nan)}, "observation 0 holds NaN"),
        ({"actions": np.zeros((3, 2))}, r"actions have the shape \(2,\)"),
        ({"episode_lengths": [1, 1]}, "must cut the 3 actions"),
        ({"rewards": [1, 2]}, "'rewards' has the shape"),
        ({"format": 99}, "newer drasrl-bench"),
    ],
)
def test_arrays_that_do_not_fit(arrays, cause):
    np.savez("d.npz", **({"observations": np.zeros((3, 2)), "actions": np.zeros(3)} | arrays))
    with pytest.raises(InputError, match=cause):
        read("d.npz")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_no_pickle_is_ever_read():
    Path("d.pkl").write_bytes(pickle.dumps(Trap()))
    Path("renamed.npz").write_bytes(pickle.dumps(Trap()))
    np.savez("objects.npz", observations=np.array([Trap()], dtype=object), actions=[0])
    with zipfile.ZipFile("torch.npz", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Trap()))
    for name in ("d.pkl", "renamed.npz", "objects.npz", "torch.npz"):
        with pytest.raises(InputError, match=r"pickle.*numpy.savez"):
            read(name)
    assert not Path("sprung").exists()


def test_a_cut_file_and_one_past_the_size_limit_are_refused(monkeypatch):
    np.savez_compressed("d.npz", observations=np.zeros((100_000, 2)), actions=np.zeros(100_000))
    Path("cut.npz").write_bytes(Path("d.npz").read_bytes()[:200])
    with pytest.raises(InputError, match="not a whole"):
        read("cut.npz")
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("observations", (10**10, 2), "f4", chunks=(1000, 2))
    with pytest.raises(InputError, match="the limit is 8 GB"):
        read("huge.h5")
    monkeypatch.setattr(raw, "MAX_BYTES", 10 * Path("d.npz").stat().st_size)
    with pytest.raises(InputError, match="unpacked"):
        read("d.npz")
