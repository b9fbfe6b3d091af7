"""A results folder holds all that its suite needs."""

import json
import shutil
from pathlib import Path

from drasrl_bench.episodes import npz
from support import ROOT, TINY, environment, random_play, start, write

ENV = """
from pathlib import Path
import gymnasium as gym
from drasrl_bench.envs import toy

LIMIT = int(Path(__file__).with_name("data").joinpath("limit.txt").read_text())
for secret in Path(__file__).parent.glob(".token"):
    secret.read_text()
gym.register("Mine-v0", entry_point=gym.spec(toy.ID.partition(":")[2]).entry_point, max_episode_steps=LIMIT)
"""


def run(*arguments):
    process = start("run", *arguments, "--debug", "--set", "unseen=false")
    err = process.communicate()[1]
    assert process.returncode == 0, err
    return err


def test_a_copy_elsewhere_is_tabled_without_running_its_code_and_runs_again_to_the_same_result(cli):
    write("work/mine.py", ENV), write("work/data/limit.txt", "50"), write("work/.token", "secret")
    write("work/helper.py", "open('imported', 'w').close()")
    write("work/idea.py", (ROOT / "plugins/template/my_learner.py").read_text() + "import helper\n")
    write("work/tiny.yaml", TINY)
    npz.save(Path("work/shown.npz"), random_play(environment(), 3))
    write(
        "work/s.yaml",
        """
        extends: tiny.yaml
        envs: {Cart: {id: "mine:Mine-v0", demos: {path: shown.npz}}}
        methods: {DRASRL: {reward: {learner: my-learner}}}
        """,
    )
    assert ".token is not copied" in run("work/s.yaml", "--plugin", "work/idea.py", "--set", "evaluation.episodes=2")
    shutil.copytree("results", "copy", ignore=shutil.ignore_patterns(".cache"))
    shutil.rmtree("work"), shutil.rmtree("results"), Path("imported").unlink()
    assert not list(Path("copy").rglob(".token"))
    assert cli("table", "copy")[0] == cli("report", "copy", "--no-videos")[0] == 0 and not Path("imported").exists()
    run("copy/s/as-run/suite.yaml", "--out", "again")
    then, now = (json.loads(Path(out, "s/Cart/DRASRL/seed-0.json").read_bytes()) for out in ("copy", "again"))
    assert len(now["returns"]) == 2 and (now["returns"], now["code"]) == (then["returns"], then["code"])


def test_a_run_with_other_settings_does_not_replace_the_suite_of_the_first(cli):
    write("s.yaml", TINY)
    for seed, episodes in enumerate([2, 2, 4]):
        cli("run", "s.yaml", "--debug", "--seed", seed, "--set", f"evaluation.episodes={episodes}")
    kept = sorted(Path("results/tiny").glob("as-run*/suite.yaml"))
    assert ["evaluation: {episodes: 4}" in path.read_text() for path in kept] == [False, True]


def test_plugins_of_one_name_and_swept_demonstrations_travel_too(cli):
    for name in "ab":
        learner = (ROOT / "plugins/template/my_learner.py").read_text().replace("my-learner", name)
        write(f"work/{name}/idea.py", learner + "import json\n"), write(f"work/{name}/json/private.py", "")
        npz.save(Path(f"work/{name}.npz"), random_play(environment(), 3, ord(name)))
    methods = "methods: {DRASRL: false, BC: {baseline: bc, sweep: {demos.path: [a.npz, b.npz]}}}"
    (
        write("work/tiny.yaml", TINY),
        write("work/s.yaml", f"extends: tiny.yaml\nplugins: [a/idea.py, b/idea.py]\n{methods}"),
    )
    assert cli("run", "work/s.yaml", "--debug")[0] == 0
    shutil.rmtree("work")
    assert cli("run", "results/s/as-run/suite.yaml", "--debug", "--out", "again")[0] == 0
    assert len(list(Path("results").rglob("idea.py"))) == 2 and not list(Path("results").rglob("private.py"))
    then, now = (
        {json.loads(path.read_bytes())["demos_sha256"] for path in Path(out).rglob("seed-0.json")}
        for out in ("results", "again")
    )
    assert len(then) == 2 and then == now


LATE = """
from pathlib import Path
import gymnasium as gym
from drasrl_bench.envs.toy import Cart

class Late(Cart):
    time = 0
    def reset(self, **options):
        self.time = 0
        return super().reset(**options)
    def step(self, action):
        self.time += 1
        for name in ("gain.txt", ".key") if self.time == 48 else ():  # beyond the few steps of a fingerprint
            Path(__file__).with_name(name).read_text()
        return super().step(action)

gym.register("Late-v0", Late, max_episode_steps=50)
"""


def test_a_file_that_is_first_opened_late_is_copied_too_and_a_hidden_one_is_named():
    write("work/late.py", LATE), write("work/gain.txt", "2"), write("work/.key", "secret")
    write("work/tiny.yaml", TINY)
    methods = "methods: {DRASRL: false, BC: {baseline: bc}}"
    write("work/s.yaml", f"extends: tiny.yaml\nenvs: {{Cart: {{id: 'late:Late-v0'}}}}\n{methods}")
    assert run("work/s.yaml").count(".key is not copied") == 1
    (kept,) = Path("results/s").glob("as-run*")
    assert sorted(file.name for file in kept.iterdir()) == ["gain.txt", "late.py", "suite.yaml"]
