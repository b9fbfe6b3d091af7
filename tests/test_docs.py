"""The docs' code runs, and their lists are whole."""

import re
from pathlib import Path

import numpy as np
import pytest

from drasrl_bench import api
from drasrl_bench.discovery.registry import Registry
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.pipeline.departures import known_departures
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.reporting.metrics import METRICS
from drasrl_bench.reporting.results import Result
from drasrl_bench.suite.slurm_settings import SlurmSettings
from support import ROOT, cells, environment, run_here, tiny_suite, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize(
    ("name", "index", "assignment"),
    [
        ("new-learner", 0, "reward.learner=regress"),
        ("new-learner", 1, "reward.learner=anchored"),
        ("new-backend", 0, "policy.backend=reinforce"),
    ],
)
def test_each_tutorials_plugin_passes_the_checks_and_runs(cli, name, index, assignment):
    status, out, _ = cli("plugins", "check", write("plugin.py", blocks(name, "python")[index]))
    assert status == 0, out
    assert len(run_here(tiny_suite("plugins: [plugin.py]"), assignment)["DRASRL"].returns) == 3


def test_the_example_suites_and_csv_are_valid():
    write("regress.py", blocks("new-learner", "python")[0])
    assert cells(str(write("a.yaml", blocks("new-learner", "yaml")[0])))[-1].setup.settings["reward"]["updates"] == 2000
    assert len(cells(str(write("b.yaml", blocks("suites", "yaml")[0])))) == 7
    assert read_demos(write("d.csv", blocks("demonstrations", "csv")[0]), environment()).recording.returns.tolist() == [
        3,
        4,
    ]


def test_stock_ppo_improves_its_true_return_through_the_wrapper():
    actions = np.full(50, 0.4)
    speeds = 0.4 * (1 - 0.7 ** np.arange(51))
    np.savez("demos.npz", observations=np.stack([speeds, np.sin(np.arange(51))], axis=1), actions=actions)
    suite = tiny_suite("bc: {updates: 200}\nreward: {iterations: 100, learning_rate: 1e-3}\nunseen: false")
    names = {"DIR": "results/tiny/Cart/DRASRL/seed-0", "ENV_ID": environment().spec.id, "STEPS": 4096}
    run_here(suite, "demos.path=demos.npz", "ranked.episodes=6")
    exec(blocks("own-data", "python")[0], names)
    env, total = names["env"], 0
    observation, _ = env.reset(seed=0)
    for _ in range(50):
        observation, _, _, _, info = env.step(names["model"].predict(observation, deterministic=True)[0])
        total += info["true_reward"]
    assert total > 8  # an untrained policy's is 0


def test_every_setting_name_key_metric_and_departure_is_documented():
    for name, sections in (("suites", SECTIONS), ("running", {"slurm": SlurmSettings})):
        assert re.findall(r"^\| `(\w+\.\w+)` ", page(name), re.MULTILINE) == [
            f"{s}.{key}" for s, model in sections.items() for key in model.model_fields
        ]
    assert not [name for name in api.__all__ if f"`{name}" not in page("api")]
    assert not [name for name in [*Result.model_fields, *METRICS] if f"`{name}`" not in page("results")]
    listed = re.findall(r"`(\w+\.\w+)`", page("methods").partition("## Departures")[2])
    assert set(listed) == {departure.setting for departure in known_departures(Registry())}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        assert (linked := Path(path.parent, target)).exists(), target
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower()
