"""Finding the code that a user's plugin or environment runs."""

import importlib
import sys
import uuid

import pytest

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.fingerprint import fingerprint
from drasrl_bench.sources.digests import run_source
from support import write


@pytest.fixture
def name():
    """For a module that no other test has imported."""
    return f"mine_{uuid.uuid4().hex[:8]}"


@pytest.mark.parametrize("line", ["from . import GAIN", "from NAME import GAIN", "import NAME"])
@pytest.mark.parametrize("edited", ["__init__.py", "values.py"])
def test_what_a_plugin_takes_from_its_packages_init_file_is_in_its_key(line, edited, name, monkeypatch, tmp_path):
    files = {"__init__.py": "from .values import BASE\nGAIN = BASE + 1", "values.py": "BASE = 1", "learner.py": line}
    for file, text in files.items():
        write(f"{name}/{file}", text.replace("NAME", name))
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module(f"{name}.learner")
    before = run_source(f"{name}.learner")
    write(f"{name}/{edited}", files[edited].replace("1", "2"))
    assert run_source(f"{name}.learner") != before


def test_a_file_named_like_a_library_does_not_replace_it_in_the_fingerprints_process(name, monkeypatch, tmp_path):
    register = f"gymnasium.register('{name}-v0', 'drasrl_bench.envs.toy:Cart', max_episode_steps=9)"
    write(f"{name}.py", f"import gymnasium\n{register}")
    write("statistics.py", "raise SystemExit('my script for the statistics')")
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    environment = open_environment(EnvSpec(id=f"{name}:{name}-v0", search_path=(str(tmp_path),)))
    assert [*fingerprint(environment).files] == [str(tmp_path.resolve() / f"{name}.py")]
