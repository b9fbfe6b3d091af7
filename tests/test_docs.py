"""The docs' code runs, and their lists are whole."""

import ast
import inspect
import re
import shlex
import textwrap
from pathlib import Path

import numpy as np
import pytest

from drasrl_bench import api
from drasrl_bench.api.plugin import Plugin
from drasrl_bench.commands.report import known_departures
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.files import Result
from drasrl_bench.results.metrics import METRICS
from drasrl_bench.suite.slurm_settings import SlurmSettings
from support import QUICKLY, ROOT, SMALL, cells, environment, run_here, tiny_suite, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize(
    ("name", "index", "assignment"),
    [
        ("new-learner", 0, "reward.learner=regress"),
        ("new-learner", 1, "reward.learner=anchored"),
        ("new-learner", 2, "reward.learner=positional"),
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


def test_stock_sac_and_ppo_train_through_the_wrapper(capsys):
    actions = np.full(50, 0.4)
    speeds = 0.4 * (1 - 0.7 ** np.arange(51))
    np.savez("demos.npz", observations=np.stack([speeds, np.sin(np.arange(51))], axis=1), actions=actions)
    suite = tiny_suite("bc: {updates: 200}\nreward: {iterations: 100, learning_rate: 1e-3}\nunseen: false")
    names = {"DIR": "results/tiny/Cart/DRASRL/seed-0", "ENV_ID": environment().spec.id, "STEPS": 200}
    run_here(suite, "demos.path=demos.npz", "ranked.episodes=6", "reward.context=1")
    _, training, *relabelling = blocks("shipping", "python")
    exec(training + "".join(relabelling), names)
    assert names["relabelled"] == pytest.approx(names["rewards"], abs=1e-5)
    logged = float(re.search(r"ep_rew_mean +\| (\S+)", capsys.readouterr().out)[1])
    assert logged == pytest.approx(names["model"].replay_buffer.rewards[:200].sum() / 4, rel=0.01)

    names["STEPS"] = 4096
    exec(training.replace("SAC", "PPO"), names)  # SAC would take a minute to learn
    env, total = names["env"], 0
    observation, _ = env.reset(seed=0)
    for _ in range(50):
        observation, _, _, _, info = env.step(names["model"].predict(observation, deterministic=True)[0])
        total += info["true_reward"]
    assert total > 8  # an untrained policy's is 0


def test_the_way_from_a_file_and_a_new_environment_to_a_video(cli, monkeypatch):
    """`export` has its own tests, and takes some seconds."""
    monkeypatch.setattr("drasrl_bench.commands.rank.held_out.UPDATES", 20)
    write("boat.py", blocks("tutorials/improve", "python")[0])
    for line in "".join(blocks("tutorials/improve", "sh")).splitlines()[:-1]:
        shorter = QUICKLY if "--env" in line else ["--set", "bc.updates=2", "--set", "reward.updates=2"]
        words = shlex.split(line.replace("..", shlex.quote(str(ROOT))))
        assert cli(*words[1:], *shorter * ("learn" in line))[0] == 0, line
    assert "place" in Path("rowed/summary.md").read_text(encoding="utf-8") and Path("rowed.mp4").stat().st_size


@pytest.mark.parametrize("name", ["reproduce", "learner"])
def test_a_tutorials_first_command_prints_what_it_shows(cli, name):
    command = blocks(f"tutorials/{name}", "sh")[0].replace("results/", str(ROOT / "results/reference"))
    shown = blocks(f"tutorials/{name}", "text")[0].replace("─", "").split()
    assert cli(*shlex.split(command)[1:])[1].replace("─", "").split()[: len(shown)] == shown


def test_the_tutorial_quotes_the_template():
    template = (ROOT / "plugins/template/my_learner.py").read_text(encoding="utf-8")
    assert textwrap.indent(blocks("tutorials/learner", "python")[0], " " * 12) in template


def test_the_python_page_runs(capsys):
    names = {"ENV_ID": environment().spec.id, "SETTINGS": SMALL, "SUITE": tiny_suite("unseen: false"), "STEPS": 128}
    code = blocks("python", "python")[0].replace("out=", "debug=True, out=")
    exec(code, names | {"DEMOS": ROOT / "tests/stored/format-1/demos/continuous.npz"})
    assert re.search(r"Cart +DRASRL +-?\d", capsys.readouterr().out)


def signatures(node):
    """A function's arguments and result, or those of a class's public methods beside its attributes' types."""
    if isinstance(node, ast.FunctionDef):
        return {"": (ast.unparse(node.args), ast.unparse(node.returns))}
    found = {part.name: signatures(part) for part in node.body if isinstance(part, ast.FunctionDef)}
    found |= {part.target.id: ast.unparse(part.annotation) for part in node.body if isinstance(part, ast.AnnAssign)}
    return {name: value for name, value in found.items() if name == "__init__" or not name.startswith("_")}


def test_the_api_page_gives_the_codes_own_signatures():
    shown = {node.name: signatures(node) for block in blocks("api", "python") for node in ast.parse(block).body}
    assert shown.keys() == {*api.__all__, "Plugin"} - {"Settings", "hookimpl", "JobError"}
    for name, members in shown.items():
        real = signatures(ast.parse(inspect.getsource(getattr(api, name, Plugin))).body[0])
        if name == "LearnerData":  # only the harness makes one
            del real["__init__"]
        assert members == ({key: real[key] for key in members} if name == "Spaces" else real), name


def test_every_setting_name_key_metric_and_departure_is_documented():
    own, *plugins, slurm = re.split("\n(?=## Learners|## Slurm|### )", page("settings").partition("## The pipeline")[2])
    for text, sections in ((own, SECTIONS), (slurm, {"slurm": SlurmSettings})):
        assert re.findall(r"^\| `(\w+\.\w+)` ", text, re.MULTILINE) == [
            f"{s}.{key}" for s, model in sections.items() for key in model.model_fields
        ]
    for entry in Registry().entries:
        text = "".join(part for part in plugins if f"`{entry.name}`" in part.partition("<!--")[0])
        assert set(re.findall(r"^\| `\w+\.(\w+)` ", text, re.MULTILINE)) >= entry.cls.Config.model_fields.keys()
    assert not [name for name in api.__all__ if not re.search(rf"(`|class |def ){name}\b", page("api"))]
    assert not [name for name in [*Result.model_fields, *METRICS] if f"`{name}`" not in page("tables")]
    listed = re.findall(r"`(\w+\.\w+)`", page("methods").partition("## Departures")[2])
    assert set(listed) == {departure.setting for departure in known_departures(Registry())}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        linked = Path(path.parent, target) if target else path
        assert linked.exists(), target
        text = linked.read_text(encoding="utf-8") if anchor else ""
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text.lower().replace("`", "").replace("-", " ")


def test_the_pages_that_the_source_names_exist():
    files = [*ROOT.glob("drasrl_bench/**/*.py"), *ROOT.glob("plugins/**/*.py"), *ROOT.glob("suites/**/*.yaml")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    named = re.findall(r'(?:"([^"]+)" in )?docs/([\w/-]+)\.md', source)
    assert named and not [name for heading, name in named if f"# {heading}" not in page(name)]
