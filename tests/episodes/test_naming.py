import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drasrl_bench.episodes.naming import SPELLINGS
from drasrl_bench.episodes.options import ReadOptions, parse_map
from episodes.demo_files import flat, last_steps, played, read, write_hdf5

OWN = {"run": [7, 7, 7, 3, 3], "y": [1, 2, 3, 4, 5], "x": [6, 7, 8, 9, 0], "force": [0.5, 0.25, 0, -0.5, 0]}
PARTS = {"side": [5, 6, 5], "place": [4, 5, 6], "goal": [1, 2, 3]}
KEYED = [[1, 4, 1, 0], [2, 5, 0, 1], [3, 6, 1, 0]]
"""`PARTS` in the space's order, with `side` one-hot."""

WRITERS = {
    "d.npz": lambda path, arrays: np.savez(path, **arrays),
    "d.h5": write_hdf5,
    "d.csv": lambda path, arrays: pd.DataFrame(arrays).to_csv(path),
    "d.parquet": lambda path, arrays: pd.DataFrame(arrays).to_parquet(path),
}


@pytest.mark.parametrize("path", WRITERS)
def test_a_map_names_columns_and_arrays_alike_and_gives_their_order(path):
    WRITERS[path](path, OWN)
    with pytest.raises(ValueError, match=r"holds .*run, .*--map observations=NAMES --map actions=NAMES"):
        read(path)
    episodes = read(path, map=parse_map(["observations=x,y", "actions=force", "episode=run"])).recording.episodes
    assert episodes.storage.tolist() == [[6, 1], [7, 2], [8, 3], [9, 4], [0, 5]]
    assert episodes.actions.ravel().tolist() == [0.5, 0.25, -0.5] and episodes.lengths.tolist() == [2, 1]


def test_a_name_that_is_not_there_is_refused_with_those_that_are():
    np.savez("d.npz", **OWN)
    with pytest.raises(ValueError, match=r"'z' for observations, which is not here\. It holds run, y, x, force"):
        read("d.npz", map={"observations": "x,z", "actions": "force"})


def test_a_map_overrides_the_usual_names_and_may_leave_a_role_out():
    np.savez("d.npz", observations=np.zeros((3, 2)), raw=np.ones((3, 2)), actions=[0, 0], rewards=[np.nan, 0])
    demos = read("d.npz", map=parse_map(["obs=raw", "rewards="]))
    assert demos.recording.episodes.storage.all() and demos.returns is None


def test_the_parts_of_a_vector_are_never_put_in_order_by_guess():
    parts = {"obs/speed": [1, 2], "obs/angle": [3, 4], "next_obs/speed": [2, 8], "next_obs/angle": [4, 9]}
    write_hdf5("d.h5", {f"data/demo_0/{name}": part for name, part in (parts | {"actions": [0, 0]}).items()})
    with pytest.raises(ValueError) as refusal:
        read("d.h5")
    assert shlex.split(re.search(r"--map \S+", str(refusal.value))[0]) == ["--map", "observations=obs/angle,obs/speed"]
    storage = read("d.h5", map={"observations": ["speed", "angle"]}).recording.episodes.storage
    assert storage.tolist() == [[1, 3], [2, 4], [8, 9]]


@pytest.mark.parametrize(
    ("path", "prefix"), [("d.h5", "obs/"), ("d.npz", ""), ("d.csv", "obs_"), ("d.parquet", "observation.")]
)
def test_a_dicts_parts_are_matched_by_key(path, prefix):
    WRITERS[path](path, {prefix + key: part for key, part in PARTS.items()} | {"actions": [0, 0, 0]})
    assert read(path, "NoiseKeyed-v0").recording.episodes.storage.tolist() == KEYED


def test_a_part_under_another_name_is_never_matched_by_position():
    np.savez("d.npz", target=PARTS["goal"], place=PARTS["place"], side=PARTS["side"], actions=[0, 0, 0])
    for mapping in ({}, {"observations": "target,place,side"}):
        with pytest.raises(ValueError, match=r"--map observations\.goal=NAMES"):
            read("d.npz", "NoiseKeyed-v0", map=mapping)
    demos = read("d.npz", "NoiseKeyed-v0", map={"observations.goal": "target"})
    assert demos.recording.episodes.storage.tolist() == KEYED


def test_a_dict_that_is_flat_already_is_read_as_it_is():
    np.savez("d.npz", observations=KEYED, actions=[0, 0])
    assert read("d.npz", "NoiseKeyed-v0").recording.episodes.storage.tolist() == KEYED


@pytest.mark.parametrize("path", WRITERS)
def test_next_states_and_end_flags_under_any_name_are_reported_with_the_map_that_reads_them(path):
    episodes = played("MountainCar-v0", (20, 30))
    (x, v), (x2, v2) = (flat(episodes, rows)["observations"].T for rows in (slice(-1), slice(1, None)))
    arrays = {"obs_0": x, "obs_1": v, "action": flat(episodes)["actions"], "episode": np.repeat([0, 1], [20, 30])}
    WRITERS[path](path, arrays | {"x2": x2, "v2": v2, "crashed": last_steps(episodes), "copy": x, "near": x < -0.5})
    flag, states = read(path, "MountainCar-v0").warnings
    mapping = parse_map([re.search(r"--map (\S+)\.$", warning)[1] for warning in (flag, states)])
    assert mapping["terminated"] == ["crashed"] and sorted(mapping["next_observations"]) == ["v2", "x2"]
    demos = read(path, "MountainCar-v0", map=mapping | {"next_observations": ["x2", "v2"]})
    assert (
        not demos.warnings and demos.recording.episodes.step_count == 50 and demos.recording.episodes.terminated.all()
    )
    assert not read(path, "MountainCar-v0", map={"terminated": [], "next_observations": []}).warnings


@pytest.mark.parametrize(
    ("more", "warning"),
    [
        ({"over": [0, 1, 0, 0]}, "--map truncated=over"),
        ({"next_obs": [[1, 1], [7, 7], [3, 3], [4, 4]]}, "differs from the next row's observation.* step 2"),
        ({"episode_lengths": [4], "terminals": [0, 1, 0, 0]}, "'terminals' is on, and then off again.* step 2"),
    ],
)
def test_an_end_that_the_boundaries_pass_over_is_reported(more, warning):
    np.savez("d.npz", observations=np.arange(4)[:, None] * [1, 1], actions=np.zeros(4), **more)
    assert re.search(warning, *read("d.npz").warnings)


def test_two_ways_to_write_one_map_are_equal():
    flags = parse_map(["obs=x, y", "action=force"])
    assert ReadOptions(map=flags) == ReadOptions(map={"observations": ["x", "y"], "actions": "force"})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["run"], "write ROLE=NAMES"),
        (["epsiode=run"], "Did you mean 'episode'"),
        (["episode=a,b"], "takes one name"),
        (["observations=x,x"], "same name twice"),
        (["observations=x", "obs=y"], "given twice"),
        (["actions="], "needs a name"),
    ],
)
def test_a_faulty_map(flags, cause):
    with pytest.raises(ValueError, match=cause):
        parse_map(flags)


def test_the_manual_lists_every_name_that_has_a_role():
    manual = (Path(__file__).parents[2] / "docs/demonstrations.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", manual.partition("## Checks")[0], re.MULTILINE)
    assert {role: re.sub("[`,]", "", names) for role, names in rows} == SPELLINGS
