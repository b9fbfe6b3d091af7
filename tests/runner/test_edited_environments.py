"""An edit to a user's environment reruns its jobs, however its code is laid out. Nothing else does."""

import shutil
import sys
import uuid
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.fingerprint import Fingerprint, fingerprint
from drasrl_bench.envs.mujoco import MujocoEnvironment
from drasrl_bench.runner.plan import make_plan
from drasrl_bench.runner.store import Store
from drasrl_bench.sources.opened import content_hash
from drasrl_bench.training.stage_run import Observer
from support import cells, environment, plan_of, run_here, tiny_suite, write

# The gain counts from step 45 on, which the few seeded steps of a fingerprint never reach.
CLASS = """
import json, pathlib
import gymnasium as gym
from drasrl_bench.envs.toy import Cart

class Task(Cart):
    def __init__(self, file=None):
        super().__init__()
        self.file, self.time = file, 0
    def gain(self):
        {gain}
    def reset(self, **options):
        self.time, self.factor = 0, self.gain()
        return super().reset(**options)
    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.time += 1
        return observation, reward * (self.factor if self.time > 45 else 1), *rest
"""
PLAIN, BESIDE = CLASS.format(gain="return 1234"), "pathlib.Path(__file__).with_name('config.json').read_text()"
REGISTER = "\nimport gymnasium as gym\ngym.register('NAME-v0', {}, max_episode_steps=50)\n"
OWN = REGISTER.format("Task")
LAYOUTS = {
    "one file": {"NAME.py": PLAIN + OWN},
    "a string entry point": {"NAME.py": REGISTER.format("'NAME_code:Task'"), "NAME_code.py": PLAIN},
    "a package": {"NAME/__init__.py": REGISTER.format("'NAME.inner:Task'"), "NAME/inner.py": PLAIN},
    "a folder with no __init__.py": {"NAME.py": REGISTER.format("'NAME_dir.inner:Task'"), "NAME_dir/inner.py": PLAIN},
    "a late import": {
        "NAME.py": CLASS.format(gain="import NAME_late; return NAME_late.GAIN") + OWN,
        "NAME_late.py": "GAIN = 1234",
    },
    "an import by a computed name": {
        "NAME.py": CLASS.format(gain="return __import__('NAME' + '_late').GAIN") + OWN,
        "NAME_late.py": "GAIN = 1234",
    },
    "a file that it reads": {
        "NAME.py": CLASS.format(gain=f"return json.loads({BESIDE})['gain']") + OWN,
        "config.json": '{"gain": 1234}',
    },
    "a file that a keyword names": {
        "NAME.py": CLASS.format(gain="return float(__import__('numpy').loadtxt(self.file))") + OWN,
        "gain.txt": "1234",
    },
}
SMALL = "bc: {updates: 1}\ndemos: {steps: 128}\nmethods: {DRASRL: false, BC: {baseline: bc}}"


@pytest.fixture
def name(monkeypatch):
    """For a module that no other test has imported."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    return f"task_{uuid.uuid4().hex[:8]}"


def as_a_new_command(name):
    for module in [module for module in sys.modules if module.startswith(name)]:
        del sys.modules[module]
    gym.registry.pop(f"{name}-v0", None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_copy_elsewhere_is_done_and_an_edit_is_not(layout, name, monkeypatch, tmp_path):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    for file, text in LAYOUTS[layout].items():
        write(file.replace("NAME", name), text.replace("NAME", name))
    kwargs = "{file: gain.txt}" if "keyword" in layout else "{}"
    suite = tiny_suite(f"{SMALL}\nenvs: {{Cart: {{id: '{name}:{name}-v0', kwargs: {kwargs}}}}}")
    run_here(suite)

    monkeypatch.chdir(shutil.copytree(here, tmp_path / "there"))
    shutil.rmtree(here)
    as_a_new_command(name)
    assert not plan_of(suite).pending

    (edited,) = [
        file for file in Path().rglob("*.*") if file.suffix in (".py", ".txt") and "1234" in file.read_text()
    ] or [Path("config.json")]
    edited.write_text(edited.read_text().replace("1234", "4321"))
    plan = plan_of(suite)
    assert [node.stage for node in plan.missing] == ["demos", "bc", "evaluation"]
    assert "environment has been edited" in plan.conflicts[0]


LATE = CLASS.format(gain="return 1").replace("self.factor if", f"json.loads({BESIDE})['gain'] if") + OWN
AT_IMPORT = CLASS.format(gain="return GAIN") + f"GAIN = json.loads({BESIDE})['gain']" + OWN
IN_ONE_PROCESS = {
    "a string entry point": LAYOUTS["a string entry point"],
    "a module that it imports": {
        "NAME.py": "from NAME_base import Task\nimport gymnasium as gym\nif 'NAME-v0' not in gym.registry:"
        " gym.register('NAME-v0', Task, max_episode_steps=50)",
        "NAME_base.py": PLAIN,
    },
    "a file that is read at import": {"NAME.py": AT_IMPORT, "config.json": '{"gain": 1234}'},
    "a file that is first opened late": {"NAME.py": LATE, "config.json": '{"gain": 1234}'},
}


@pytest.mark.parametrize("layout", IN_ONE_PROCESS)
def test_an_edit_reaches_a_process_that_has_run_the_environment(layout, name):
    files = [
        write(file.replace("NAME", name), text.replace("NAME", name)) for file, text in IN_ONE_PROCESS[layout].items()
    ]
    suite = tiny_suite(f"{SMALL}\nenvs: {{Cart: {{id: '{name}:{name}-v0'}}}}")

    def last_rewards():
        key = run_here(suite, force=True)["BC"].stages["demos"].key
        return np.load(f"results/.cache/artifacts/demos-{key}/episodes.npz")["rewards"][45:50]

    before = last_rewards()
    files[-1].write_text(files[-1].read_text().replace("1234", "0"))
    assert before.all() and not last_rewards().any()


def test_a_checkpoint_is_dropped_once_a_file_that_it_rests_on_is_edited(name):
    class Stopper(Observer):
        def progress(self, done, total, unit, values):
            if unit == "steps" and done == total:
                raise KeyboardInterrupt

    write(f"{name}.py", LATE.replace("NAME", name))
    write("config.json", '{"gain": 1}')
    suite = tiny_suite(f"{SMALL}\nenvs: {{Cart: {{id: '{name}:{name}-v0'}}}}")
    settings = "demos.steps=512", "compute.checkpoint_seconds=0"
    with pytest.raises(KeyboardInterrupt):
        run_here(suite, *settings, observer=Stopper())
    assert list(Path("results/.cache/partial").glob("demos-*/checkpoint*"))
    write("config.json", '{"gain": -1}')
    assert not any("resumed" in warning for warning in run_here(suite, *settings)["BC"].warnings)


def test_a_large_file_counts_by_its_content():
    with Path("terrain.bin").open("wb") as file:
        file.truncate(2**28 + 1)
    before = content_hash(Path("terrain.bin"))
    with Path("terrain.bin").open("r+b") as file:
        file.seek(2**27)
        file.write(b"1")
    assert Fingerprint(behaviour=None, files={"terrain.bin": before}).edited_files() == ["terrain.bin"]


def test_a_notebooks_environment_is_known_by_its_settings_and_its_registration_too(name):
    cell = {"__name__": "__main__"}
    exec("import types\nCONFIG = types.SimpleNamespace(gain=1)" + CLASS.format(gain="return CONFIG.gain"), cell)

    def key(**kwargs):
        gym.registry.pop(f"{name}-v0", None)
        gym.register(f"{name}-v0", lambda **given: cell["Task"](**given), max_episode_steps=50, kwargs=kwargs)
        return fingerprint(environment(f"{name}-v0")).key

    first, again, registered_otherwise = key(), key(), key(file="other")
    cell["CONFIG"].gain = 2
    assert first == again and len({first, registered_otherwise, key()}) == 3


def test_behaviour_tells_an_edit_that_no_file_shows_and_its_seeds_are_not_pooled(name, monkeypatch, cli):
    source = CLASS.format(gain="return float(__import__('os').environ['GAIN'])").replace("> 45", "> 0") + OWN
    write(f"{name}.py", source.replace("NAME", name))
    suite = tiny_suite(f"{SMALL}\nenvs: {{Cart: {{id: '{name}:{name}-v0'}}}}")
    for seed, gain in enumerate("12"):
        monkeypatch.setenv("GAIN", gain)
        assert not run_here(suite, f"seeds=[{seed}]")["BC"].stages["demos"].cached
    assert "not pooled" in cli("table", "results", "--format", "markdown")[1]


def test_an_edited_mujoco_model_is_another_environment():
    model = (Path(gym.__file__).parent / "envs/mujoco/assets/hopper.xml").read_text()

    def key(text):
        spec = EnvSpec(id="Hopper-v5", kwargs={"xml_file": str(write("hopper.xml", text).resolve())})
        return fingerprint(MujocoEnvironment(spec)).key

    assert key(model) == key(model) != key(model.replace('gear="200.0"', 'gear="150.0"'))


def test_a_change_to_one_of_our_own_families_and_bfloat16_are_in_the_keys(monkeypatch):
    def key(*assignments):
        return make_plan(cells(tiny_suite(), *assignments), Store(Path("c")), Path("r")).jobs[0].key

    assert key("kwargs.frames=true") != key("kwargs.frames=true", "compute.bfloat16=true")
    assert (before := key()) == key("compute.bfloat16=false")
    monkeypatch.setattr("drasrl_bench.envs.gym_simulator.GymSimulator._reward", lambda self, reward: -reward)
    assert key() != before
