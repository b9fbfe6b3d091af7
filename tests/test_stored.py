"""What a release stored still opens, whole, and gives what it gave then.

Each folder of `stored/` holds tiny runs of every built-in plugin on the toy task, with `outputs.json`, which is what
`outputs` gave for each job when they were made. Never make one again: a new format gets a new folder.
"""

import json
import shutil

import numpy as np
import pytest

from drasrl_bench import load_policy, load_results, load_reward
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.results.files import read_result
from support import ROOT, cells, environment, run_here

FORMATS = sorted((ROOT / "tests/stored").glob("format-*"))
JOBS = [(folder, job) for folder in FORMATS for job in json.loads((folder / "outputs.json").read_text())]
each_job = pytest.mark.parametrize(("folder", "job"), JOBS, ids=lambda value: getattr(value, "name", value))


def holds(now, then):
    """All that was stored is there as it was. Migration may add keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


def demonstration(folder, job):
    name = job.partition("/")[0]
    env = environment(discrete=name != "continuous", frames=name == "frames")
    return read_demos(folder / f"demos/{name}.npz", env).recording


def outputs(folder, job):
    """What the job's models make of its demonstration's first 8 steps."""
    episodes, models, made = demonstration(folder, job).episodes, folder / "results" / job / "seed-0", {}
    states, actions = episodes.states(np.arange(9)), episodes.actions[:8]
    if (models / "reward.safetensors").exists():
        reward = load_reward(models)
        made |= {"raw": reward(states, actions, shaped=False), "shaped": reward(states, actions)}
    if (models / "policy.safetensors").exists():
        policy, rng = load_policy(models), np.random.default_rng(0)
        made |= {"likeliest": [policy(state) for state in states], "drawn": [policy(state, rng) for state in states]}
    return {name: np.ravel(values).tolist() for name, values in made.items()}


@each_job
def test_models_give_what_they_gave(folder, job):
    then = json.loads((folder / "outputs.json").read_text())[job]
    assert outputs(folder, job) == {name: pytest.approx(values, abs=1e-3) for name, values in then.items()}


@each_job
def test_results_and_demonstrations_open_whole(folder, job):
    path = folder / "results" / job / "seed-0.json"
    then, now = json.loads(path.read_text(encoding="utf-8")), read_result(path).model_dump(mode="json")
    if then["settings"]["compute"]["bfloat16"] == "auto":
        then["settings"]["compute"]["bfloat16"] = False
    assert holds(now, then)
    assert demonstration(folder, job).returns.tolist() == pytest.approx(then["demo_returns"], abs=1e-5)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_the_exported_suite_still_names_its_jobs(folder):
    named = {f"{cell.env}/{cell.method}" for cell in cells(str(folder / "demos/suite.yaml"))}
    assert named == {job for stored, job in JOBS if stored == folder and not job.startswith("frames")}


def test_a_new_seed_pools_with_one_of_the_first_release_if_it_has_its_settings():
    folder = ROOT / "tests/stored/format-1"
    shutil.copytree(folder / "results/continuous", "results/stored/continuous")
    chosen = {"envs": ["continuous"], "methods": ["drex", "bc"], "seeds": [0, 1]}
    run_here(str(folder / "demos/suite.yaml"), "shaping.limit=10", **chosen)
    seeds = load_results("results").groupby("method").seed.apply(list)
    assert seeds["drex"] == seeds["bc"] == [0, 1]
    run_here(str(folder / "demos/suite.yaml"), **chosen | {"seeds": [2]})
    assert {"bc", "drex (shaping.limit=10.0)", "drex (shaping.limit=null)"} <= set(load_results("results").method)
