"""Reading makes nothing up, runs nothing that a file names, and keeps within its memory."""

import json
import pickle
import sys
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from drasrl_bench.episodes.checks import read_sound
from episodes.demo_files import assert_holds, environment, played, read, write_minari


def test_t_observations_for_t_actions_make_up_no_last_transition():
    arrays = {"observations": [[0, 0], [1, 1], [2, 2]], "actions": [3.0, -0.5, 0.25], "rewards": [1, 2, 4]}
    np.savez("d.npz", **arrays, terminated=[True])
    demos = read("d.npz")
    episodes = demos.recording.episodes
    assert episodes.storage[:, 0].tolist() == [0, 1, 2] and episodes.actions.tolist() == [[1], [-0.5]]
    assert episodes.terminated.all() and demos.returns.tolist() == [7]


def test_a_last_next_observation_that_only_repeats_is_not_believed():
    states = np.arange(5)[:, None] * [1, 1]
    np.savez("d.npz", observations=states, next_observations=states[[1, 2, 3, 4, 4]], actions=np.zeros(5))
    assert read("d.npz").recording.episodes.storage.tolist() == states.tolist()
    assert "only repeats" in read("d.npz").warnings[0] and "not used" in read("d.npz", observed="after").warnings[0]


def test_columns_of_a_float64_space_keep_every_digit():
    Path("d.csv").write_text("obs_0,obs_1,action\n5400000.13,1,0\n5400000.14,2,\n")
    assert read("d.csv", "NoiseFar-v0").recording.episodes.exact.storage[:, 0].tolist() == [5400000.13, 5400000.14]


def test_actions_mostly_beyond_their_bounds_are_refused_with_the_way_on():
    np.savez("few.npz", observations=np.zeros((5, 2)), actions=[30, 0, 0, 1])
    np.savez("most.npz", observations=np.zeros((5, 2)), actions=[30, -45, 60, 0])
    assert read_sound(Path("few.npz"), environment())[1] == []
    with pytest.raises(
        ValueError, match=r"in 75% of the steps \(30 in episode 1, step 1, .*rescale.*save them clipped"
    ):
        read_sound(Path("most.npz"), environment())


def name_a_module(dataset, missing, monkeypatch):
    """Points the dataset's metadata at a module that leaves a file behind when it is imported."""
    Path("named_by_the_data.py").write_text("open('sprung', 'w').close()")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "named_by_the_data", raising=False)
    metadata = json.loads((file := Path(dataset, "data/metadata.json")).read_text())
    metadata["env_spec"] = json.dumps(json.loads(metadata["env_spec"]) | {"entry_point": "named_by_the_data:make"})
    file.write_text(json.dumps({key: value for key, value in metadata.items() if key not in missing}))
    return dataset


@pytest.mark.parametrize("missing", [(), ("action_space",), ("observation_space", "action_space")])
def test_a_minari_dataset_is_read_without_the_code_that_it_names(missing, monkeypatch):
    episodes = played("Pendulum-v1")
    demos = read(name_a_module(write_minari("d-v0", episodes, "Pendulum-v1"), missing, monkeypatch), "Pendulum-v1")
    assert not Path("sprung").exists()
    assert_holds(demos, episodes)


def test_a_minari_dataset_that_cannot_be_read_without_that_code_is_refused(monkeypatch):
    dataset = write_minari("d-v0", played("Pendulum-v1"), "Pendulum-v1", data_format="arrow")
    with pytest.raises(ValueError, match="Minari would run the code"):
        read(name_a_module(dataset, ["action_space"], monkeypatch), "Pendulum-v1")
    assert not Path("sprung").exists()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize("name", ["d.pkl", "renamed.npz", "objects.npz", "folder"])
def test_no_pickle_is_read(name):
    Path("folder").mkdir()
    for file in ("d.pkl", "renamed.npz", "folder/2.pkl"):
        Path(file).write_bytes(pickle.dumps(Trap()))
    np.savez("folder/1.npz", observations=np.zeros((2, 2)), actions=[0])
    np.savez("objects.npz", observations=np.array([Trap()], dtype=object), actions=[0])
    with pytest.raises(ValueError, match=r"Pickles are never read.*numpy\.savez"):
        read(name)
    assert not Path("sprung").exists()


def test_a_torch_archive_is_not_unpickled():
    with zipfile.ZipFile("d.npz", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Trap()))
    with pytest.raises(ValueError, match=r"holds archive/data\.pkl"):
        read("d.npz")
    assert not Path("sprung").exists()


def test_zarrs_pickle_codec_is_not_run():
    store = zarr.open_group("d.zarr", mode="w", zarr_format=2)
    store.create_array("state", data=np.ones((2, 2)), compressors=None)
    store.create_array("action", data=np.ones(1))
    metadata = Path("d.zarr/state/.zarray")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"filters": [{"id": "pickle"}]}))
    Path("d.zarr/state/0.0").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="the codec 'pickle'"):
        read("d.zarr")
    assert not Path("sprung").exists()


def test_hdf5_opens_no_other_file():
    Path("other.bin").write_bytes(bytes(32))
    with h5py.File("d.h5", "w") as file:
        file.create_dataset("observations", (2, 2), "f8", external=[("other.bin", 0, 32)])
        file["actions"] = [0]
    with pytest.raises(ValueError, match="kept in other files"):
        read("d.h5")


def peak_bytes(path, env):
    environment(env)
    tracemalloc.start()
    try:
        read(path, env)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("states", "actions", "length"),
    [((400_000,), (400_000,), 200), ((402_000,), (400_000,), 200), ((2000, 200), (2000, 200), 199)],
    ids=["as many", "one more", "padded"],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_npz_loads_within_twice_its_arrays_size(states, actions, length, dtype):
    arrays = {"observations": np.ones((*states, 3), dtype), "actions": np.ones((*actions, 1), dtype)}
    np.savez("d.npz", **arrays, episode_lengths=np.full(2000, length))
    assert peak_bytes("d.npz", "Pendulum-v1") < 2 * sum(array.nbytes for array in arrays.values())


def test_many_discrete_observations_build_no_square_matrix():
    np.savez("d.npz", observations=[0, 39_999, 7], actions=[0, 1])
    assert peak_bytes("d.npz", "NoiseCells-v0") < 10**7
    rows, cells = read("d.npz", "NoiseCells-v0").recording.episodes.storage.nonzero()
    assert (rows.tolist(), cells.tolist()) == ([0, 1, 2], [0, 39_999, 7])


def test_a_small_file_that_unpacks_beyond_the_limit_is_refused():
    with h5py.File("d.h5", "w") as file:
        file.create_dataset("observations", (10**10, 2), "f4", chunks=(1000, 2))
        file.create_dataset("actions", (10**10,), "f4", chunks=(1000,))
    with pytest.raises(ValueError, match="the limit is 8 GB"):
        read("d.h5")


@pytest.mark.parametrize(("owner", "name"), [(np.lib.format, "read_array"), (h5py.Dataset, "__getitem__")])
def test_running_out_of_memory_is_a_message(cli, monkeypatch, owner, name):
    def exhausted(*arguments, **keywords):
        raise MemoryError

    arrays = {"observations": np.zeros((3, 3)), "actions": np.zeros(3)}
    np.savez("d.npz", **arrays)
    with h5py.File("d.h5", "w") as file:
        file.update(arrays)
    monkeypatch.setattr(owner, name, exhausted)
    status, _, err = cli("demos", "check", "d.npz" if name == "read_array" else "d.h5", "--env", "Pendulum-v1")
    assert status == 2 and "not enough memory" in err
