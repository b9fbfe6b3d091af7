import tomllib
from pathlib import Path

import pytest

from drasrl_bench.base import InputError
from drasrl_bench.plugins.registry import Registry
from support import plan_of, tiny_suite, write


def install(monkeypatch, package, module, source=None):
    """What pip leaves behind: metadata with an entry point, on the path."""
    write(f"site/{package}-1.2.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
    write(f"site/{package}-1.2.dist-info/entry_points.txt", f"[drasrl_bench]\nlearners = {module}\n")
    if source:
        write(f"site/{module}.py", source)
    monkeypatch.syspath_prepend("site")


def test_a_new_package_is_short_passes_the_checks_and_adds_a_column(cli, monkeypatch):
    assert cli("plugins", "new", "new-idea")[0] == 0
    assert len(Path("new-idea/new_idea.py").read_text().splitlines()) < 50
    project = tomllib.loads(Path("new-idea/pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend("new-idea")
    install(monkeypatch, "idea", project["entry-points"]["drasrl_bench"]["new-idea"])
    assert cli("plugins", "check", "new-idea")[0] == 0
    assert [job.method for job in plan_of("new-idea/suite.yaml").jobs] == [
        "DRASRL",
        "DRASRL-w/o-CL",
        "D-REX",
        "BC",
        "new-idea",
    ]
    assert not Registry([Path("new-idea/new_idea.py")]).clashes()
    out = cli("plugins", "list")[1]
    assert "new-idea: reward learner from idea 1.2" in out and "The width of the network." in out


def test_a_new_package_is_measured_under_standards_conditions_without_being_installed(cli):
    assert cli("plugins", "new", "measured")[0] == 0
    yours, ours = plan_of("measured/benchmark.yaml").jobs, plan_of("standard").jobs
    assert {job.method for job in yours} == {"measured"}
    ranked = [
        {(job.env, job.seed, job.nodes["ranked"].key) for job in jobs if "ranked" in job.nodes}
        for jobs in (yours, ours)
    ]
    assert ranked[0] == ranked[1] and len(ranked[0]) == 20


@pytest.mark.parametrize("name", ["../up", "a b", "class", "torch", "drex", "taken"])
def test_names_that_cannot_be_a_new_package(cli, name):
    kept = write("taken/notes.txt", "mine")
    assert cli("plugins", "new", name)[0] == 2 and list(Path().rglob("*.*")) == [kept]


def test_broken_and_clashing_plugins_are_named_and_stop_only_what_needs_them(cli, monkeypatch):
    install(monkeypatch, "broken", "broken_module", "raise RuntimeError('no licence server')")
    twin = """
        from drasrl_bench import api
        class Twin(api.RewardLearner):
            name = "drex"
        @api.hookimpl
        def drasrl_bench_reward_learners(): return [Twin]
    """
    install(monkeypatch, "twin", "twin_module", twin)
    status, out, err = cli("plugins", "list")
    assert status == 0 and "cleanrl-ppo" in out and "broken 1.2 failed to load: RuntimeError: no licence server" in err
    assert "'drex' is claimed by drasrl-bench" in err and "and twin 1.2" in err
    assert plan_of(tiny_suite()).pending
    with pytest.raises(InputError, match="claimed by"):
        plan_of(tiny_suite(), "reward.learner=drex")


def test_the_list_gives_the_defaults_that_hold_on_vectors(cli):
    assert "members: 5 " in cli("plugins", "list")[1].partition("trex: ")[2].partition("\n\n")[0]
