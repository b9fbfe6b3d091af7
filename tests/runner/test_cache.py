import dataclasses
import errno
import io
import shutil
from pathlib import Path

import filelock
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from drasrl_bench import load_reward
from drasrl_bench.base import JobError, bundled
from drasrl_bench.episodes import npz
from drasrl_bench.pipeline.stage import Stage
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.inventory import in_use
from drasrl_bench.runner.store import StageLog, Store
from drasrl_bench.sources import digests as sources
from drasrl_bench.training.stage_run import Observer
from support import environment, made_up_result, plan_of, random_play, run_here, tiny_suite, write

RESULT = Path("results/tiny/Cart/DRASRL/seed-0.json")


def keys(*arguments, **options):
    return {stage: node.key for stage, node in plan_of(*arguments, **options).jobs[0].nodes.items()}


@pytest.mark.parametrize(
    ("assignment", "changed"),
    [
        ("evaluation.episodes=4", "evaluation"),
        ("shaping.offset=1", "quality policy evaluation"),
        ("reward.context=2", "reward quality policy evaluation"),
        ("seeds=[1]", "bc ranked reward quality policy evaluation"),
        ("ranked.held_episodes=1", "ranked reward quality policy evaluation"),
        ("unseen.steps=99", "unseen quality"),
        ("demos.seed=1", "demos bc ranked reward unseen quality policy evaluation"),
        ("kwargs.max_episode_steps=9", "demos bc ranked reward unseen quality policy evaluation"),
        ("reward.context=5", ""),
        ("compute.checkpoint_seconds=1", ""),
        ("name=other", ""),
    ],
)
def test_a_setting_changes_the_keys_of_its_stage_and_what_follows(assignment, changed):
    before, after = keys(tiny_suite()), keys(tiny_suite(), assignment)
    assert [stage for stage in before if before[stage] != after[stage]] == changed.split()


def test_a_file_is_known_by_its_bytes_and_not_its_name():
    for name, seed in (("a.npz", 0), ("c.npz", 1)):
        npz.save(Path(name), random_play(environment(), seed=seed))
    shutil.copy("a.npz", "b.npz")
    a, b, c = (keys(tiny_suite(), f"demos.path={name}.npz") for name in "abc")
    assert a == b and a["demos"] != c["demos"]


def test_a_new_learner_runs_only_its_own_stages_and_runs_them_again_after_an_edit():
    run_here(tiny_suite())
    learner = Path(shutil.copy(bundled("plugins/template") / "my_learner.py", "mine.py"))
    suite = tiny_suite("plugins: [mine.py]\nmethods: {Mine: {reward: {learner: my-learner}}}")
    recipes = []
    for _ in range(2):
        plan = plan_of(suite)
        assert [node.stage for node in plan.missing] == ["reward", "quality", "policy", "evaluation"]
        assert ["other code of the plugin 'my-learner'" in conflict for conflict in plan.conflicts] == [True] * len(
            recipes
        )
        stages = (result := run_here(suite)["Mine"]).stages
        assert result.recipe not in recipes
        recipes.append(result.recipe)
        assert [name for name, stage in stages.items() if stage.cached] == ["demos", "bc", "ranked", "unseen"]
        assert not plan_of(suite).pending
        learner.write_text(learner.read_text().replace("lr=1e-3", "lr=2e-3"))


@pytest.mark.parametrize(
    ("file", "old", "new", "redone"),
    [
        (
            "drasrl_learners/drasrl.py",
            "config.rank_weight *",
            "-config.rank_weight *",
            "reward quality policy evaluation",
        ),
        ("drasrl_learners/transformer.py", "** 0.5", "** 0.6", "reward quality policy evaluation"),
        ("drasrl_bench/pipeline/stages/evaluation.py", "REPLAYS = 20", "REPLAYS = 21", "evaluation"),
        ("drasrl_learners/drasrl.py", "Eq. 10.", "Equation 10.", ""),
        ("drasrl_learners/ssrr.py", "TARGET_SCALE = 10", "TARGET_SCALE = 11", ""),
    ],
)
def test_an_edit_of_our_own_code_changes_the_keys_that_run_it_and_splits_no_table(monkeypatch, file, old, new, redone):
    def parsed_as_edited(path, time):
        if path.as_posix().endswith(file):
            path = write("edited.py", path.read_text(encoding="utf-8").replace(old, new)).resolve()
        return parsed(path, time)

    suite, parsed = tiny_suite(), sources._parsed
    provenance = (before := plan_of(suite).jobs[0]).provenance
    fields = {"code": provenance.code, "sources": provenance.sources, "behaviour": provenance.env.fingerprint.key}
    made_up_result("DRASRL", env="Cart", suite="tiny", settings={}, **fields)
    monkeypatch.setattr(sources, "_parsed", parsed_as_edited)
    monkeypatch.setattr(Stage, "source", classmethod(Stage.source.__wrapped__))
    after = (plan := plan_of(suite)).jobs[0]
    assert [stage for stage, node in after.nodes.items() if node.key != before.nodes[stage].key] == redone.split()
    assert after.provenance.code == provenance.code
    assert any("other code of the plugin" in conflict for conflict in plan.conflicts) == ("reward" in redone)


def test_a_result_is_done_without_the_cache_and_is_replaced_only_with_force(cli):
    run_here(suite := tiny_suite())
    assert (
        "policy (cached), evaluation (run)"
        in cli("run", suite, "--dry-run", "--list", "--set", "evaluation.episodes=4")[1]
    )
    shutil.rmtree("results/.cache")
    status, out, err = cli("run", suite)
    assert status == 0 and "all done already" in err and "DRASRL" in out and not Path("results/.cache").exists()
    assert cli("run", suite, "--until", "quality")[0] == 0
    before = RESULT.read_bytes()
    status, _, err = cli("run", suite, "--set", "policy.steps=64")
    assert status == 2 and "policy.steps is 512, not 64" in err and "--force" in err and RESULT.read_bytes() == before
    assert (
        cli("run", suite, "--set", "policy.steps=64", "--force", "--jobs", 1)[0] == 0 and RESULT.read_bytes() != before
    )


def test_a_result_without_rl_is_completed_without_force():
    assert run_here(tiny_suite(), until="quality")["DRASRL"].returns is None
    plan = plan_of(tiny_suite())
    assert not plan.conflicts and [node.stage for node in plan.missing] == ["policy", "evaluation"]


@pytest.mark.parametrize("file", ["reward-*/reward.safetensors", "ranked-*/output.json", "policy-*/manifest.json"])
def test_a_damaged_artifact_is_noticed_and_made_again(file):
    first, notes = run_here(tiny_suite())["DRASRL"], []
    (path,) = Path("results/.cache/artifacts").glob(file)
    path.write_bytes(b"\0" + path.read_bytes()[1:-1] + b"\1")
    RESULT.write_text("{")
    observer = Observer()
    observer.note = notes.append
    again = run_here(tiny_suite(), observer=observer)["DRASRL"]
    assert again.returns == first.returns and "was damaged" in notes[0]
    assert [name for name, stage in again.stages.items() if not stage.cached] == [file.partition("-")[0]]


def test_what_was_built_on_an_artifact_that_came_out_differently_is_made_again(monkeypatch):
    first = run_here(tiny_suite())["DRASRL"]
    shutil.rmtree(next(Path("results/.cache/artifacts").glob("bc-*")))
    RESULT.unlink()
    monkeypatch.setattr("torch.manual_seed", lambda seed: None)  # as another device would round otherwise
    again = run_here(tiny_suite())["DRASRL"]
    assert [name for name, stage in again.stages.items() if stage.cached] == ["demos", "unseen"]
    assert again.noise_returns != first.noise_returns


def test_a_file_that_changes_after_planning_is_not_stored_under_its_old_key():
    npz.save(Path("d.npz"), random_play(environment()))
    node = plan_of(tiny_suite(), "demos.path=d.npz").missing[0]
    npz.save(Path("d.npz"), random_play(environment(), seed=1))
    executor = Executor(Command(Path("out"), Path("cache"), (), "cpu", 0), Observer())
    with pytest.raises(JobError, match="changed after this command began"):
        executor.ensure(node)
    with pytest.raises(JobError, match="is not what it was"):
        executor.ensure(
            dataclasses.replace(node, files={}, env=dataclasses.replace(node.env, version="an earlier one"))
        )


def test_without_locks_the_first_to_finish_wins(monkeypatch, tmp_path):
    def no_locks(*arguments, **options):
        raise OSError(errno.ENOLCK, "No locks available")

    def maker(text, meanwhile=lambda: None):
        return lambda folder, scratch: ((folder / "file").write_text(text), meanwhile(), StageLog(title="t"))[-1]

    monkeypatch.setattr(filelock.FileLock, "acquire", no_locks)
    store = Store(tmp_path)
    folder = store.get("s", "k", maker("slow", lambda: store.get("s", "k", maker("quick"))))
    assert (folder / "file").read_text() == "quick" and store.intact("s", "k")


def test_prune_asks_and_deletes_only_what_no_result_refers_to(cli, monkeypatch):
    run_here(tiny_suite())
    run_here(tiny_suite(), "evaluation.episodes=4")
    assert cli("cache", "list")[1].count("unused") == 1
    with in_use(Path("results/.cache"), Path("results")):
        assert "is using this cache" in cli("cache", "prune", "--yes")[2]
    for answer, left in (("", 9), ("n\n", 9), ("y\n", 8)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert cli("cache", "prune")[0] == 0 and len(list(Path("results/.cache/artifacts").iterdir())) == left
    RESULT.write_text("{")
    assert cli("cache", "prune", "--yes")[0] == 2
    assert not plan_of(tiny_suite(), "evaluation.episodes=4").missing


def test_prune_spares_what_other_results_of_a_shared_cache_refer_to(cli):
    run_here(tiny_suite())
    with in_use(Path("results/.cache"), Path("results").resolve()):
        pass
    assert "nothing to prune" in cli("cache", "prune", "--out", "elsewhere", "--cache", "results/.cache", "--yes")[2]


def test_tensorboard_has_true_and_learned_returns_under_separate_names():
    run_here(tiny_suite(), "compute.tensorboard=true")
    (folder,) = Path("results/tensorboard").glob("Cart/DRASRL/*/policy-*")
    assert {"true_return", "learned_return"} <= set(EventAccumulator(str(folder)).Reload().Tags()["scalars"])


def test_an_edit_to_a_file_that_a_plugin_imports_redoes_its_stages():
    source = (bundled("plugins/template") / "my_learner.py").read_text()
    write("idea/mine.py", source + "\nimport near_helper\n")
    write("idea/near_helper.py", "from far_helper import SIGN\n")
    write("idea/far_helper.py", "SIGN = 1\n")
    suite = tiny_suite("plugins: [idea/mine.py]\nmethods: {DRASRL: false, Mine: {reward: {learner: my-learner}}}")
    run_here(suite, until="quality")
    write("idea/unrelated.py", "")
    assert not plan_of(suite, until="quality").pending

    write("idea/far_helper.py", "SIGN = -1\n")
    assert [node.stage for node in plan_of(suite, until="quality").missing] == ["reward", "quality"]


def test_a_saved_model_is_refused_once_its_edited_plugin_gives_other_outputs():
    source = (bundled("plugins/template") / "my_learner.py").read_text()
    write("mine.py", source)
    run_here(tiny_suite("plugins: [mine.py]"), "reward.learner=my-learner", until="quality")
    # A setting that only training used may go, and the code that trains may change.
    write("mine.py", source.replace("updates: int", "steps: int").replace("config.updates", "config.steps"))
    load_reward(RESULT, ["mine.py"])
    write("mine.py", source.replace("return self.head(", "return -self.head("))
    with pytest.raises(ValueError, match=r"gives other outputs .* train the model again"):
        load_reward(RESULT, ["mine.py"])
