"""No command loses a result, or a file that it did not write, and a job's files change together."""

import errno
import itertools
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import drasrl_bench
from drasrl_bench.base import JobError
from drasrl_bench.base import transactions as publishing
from drasrl_bench.envs import toy
from drasrl_bench.episodes import npz
from drasrl_bench.pipeline.stages.evaluation import EvaluationStage
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.result_files import finish
from drasrl_bench.training.stage_run import Observer
from support import QUICKLY, environment, made_up_result, plan_of, random_play, run_here, tiny_suite, write

JOB = Path("results/tiny/Cart/DRASRL/seed-0")
LEARN = ["learn", "--env", toy.ID, "--demos", "demos.npz", "--out", "out", *QUICKLY]


def visible(folder):
    """The files that a user sees, with their bytes."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in files if not any(part.startswith(".") for part in path.parts)}


@pytest.fixture
def demos():
    npz.save(Path("demos.npz"), random_play(environment()))


def failing_in_turn(monkeypatch, error):
    """At each turn a later call to flush or rename a file raises `error`. Yields a list that shows if one did."""
    calls = {"fsync": os.fsync, "replace": os.replace}
    for turn in itertools.count():
        left, failed = [turn], []

        def faulty(name, left=left, failed=failed):
            def call(*arguments):
                if ".cache" not in str(arguments) and (left.append(left.pop() - 1) or left[0]) == -1:
                    failed.append(name)
                    raise error
                return calls[name](*arguments)

            return call

        for name in calls:
            monkeypatch.setattr(os, name, faulty(name))
        yield failed


def commands(cli, name):
    """Leaves a command's old files in `out`, and gives the arguments that replace them all."""
    if name == "run":
        first, change = ["run", tiny_suite("unseen: false"), "--debug"], ["--set", "reward.iterations=1"]
    elif name == "learn":
        first, change = LEARN, ["--set", "bc.updates=3"]
    elif name == "demos export":
        first, change = ["demos", "export", tiny_suite()], ["--set", "demos.seed=1"]
        for seed in (0, 1):
            run_here(tiny_suite(), f"demos.seed={seed}", until="demos")
    else:
        made_up_result("A", out="one"), made_up_result("B", out="two")
        first, change = ["report", "one", "--no-videos"], ["two"]
    first = [*first, "--out", "out/index.html" if name == "report" else "out"]
    assert cli(*first)[0] == 0
    return [*first, *change, "--force"]


@pytest.mark.usefixtures("demos")
@pytest.mark.parametrize("name", ["run", "learn", "demos export", "report"])
def test_a_write_that_fails_at_any_point_leaves_the_old_files_or_the_new(cli, monkeypatch, name):
    arguments = commands(cli, name)
    old = visible("out")
    shutil.copytree("out", "old", ignore=shutil.ignore_patterns(".cache"))
    assert cli(*arguments)[0] == 0
    new = visible("out")
    # `learn` keeps the job's own files in a folder, and copies from them those at the top. Each set is whole.
    # So is the copy of the suite, which `run` writes before any work.
    kinds = {path: (path.parts[1] == "learn", "as-run" in str(path)) for path in old | new}
    sets = [{path for path in kinds if kinds[path] == kind} for kind in set(kinds.values())]
    assert sum(old.get(path) != new[path] for path in new) > 1

    def age(files, paths):
        # A result holds the time that its stages took, and whether they were cached.
        def same(known, path):
            if path.name.startswith("seed-") and known is new:
                return path in files and files[path] != old[path]
            return files.get(path) == known.get(path)

        return [known for known in (old, new) if all(same(known, path) for path in paths)]

    for turn, failed in enumerate(failing_in_turn(monkeypatch, OSError(errno.ENOSPC, "No space left on device"))):
        for path in visible("out"):
            path.unlink()
        shutil.copytree("old", "out", dirs_exist_ok=True)
        status, _, err = cli(*arguments)
        assert all(age(visible("out"), paths) for paths in sets) and visible("out").keys() <= old.keys() | new.keys()
        if not failed:
            assert status == 0 and turn > 5
            break
        assert status == 1 and "space" in err


@pytest.mark.parametrize("killed", [False, True], ids=["Ctrl-C", "killed"])
def test_files_that_were_changing_when_a_command_was_stopped_are_put_back(monkeypatch, killed):
    folder, undo = Path("out"), publishing._undo
    old = {folder / "a": b"old", folder / "gone": b"old", folder / "last": b"old"}
    new = {folder / "a": b"new", folder / "gone": None, folder / "added": b"new", folder / "last": b"new"}
    for path in old:
        write(path, "old")
    for failed in failing_in_turn(monkeypatch, KeyboardInterrupt()):
        monkeypatch.setattr(publishing, "_undo", (lambda *_: 1 / 0) if killed else undo)
        with suppress(KeyboardInterrupt, ZeroDivisionError), publishing.exclusively(folder):
            publishing.replace_together(folder, new)
        if not failed:
            break
        assert visible(folder) == old or (killed and not (folder / "last").exists())
        monkeypatch.setattr(publishing, "_undo", undo)
        publishing.recover(folder)
        assert visible(folder) == old
    assert visible(folder) == {path: content for path, content in new.items() if content}


def test_a_change_of_our_code_replaces_no_result_without_force(cli, monkeypatch):
    run_here(suite := tiny_suite())
    before = visible("results")
    monkeypatch.setattr(EvaluationStage, "version", 99)
    status, _, err = cli("run", suite, "--debug")
    assert status == 2 and "other code of the stage evaluation" in err and visible("results") == before
    assert cli("run", suite, "--debug", "--force")[0] == 0 and visible("results") != before


def test_of_two_commands_on_one_out_the_later_fails_and_loses_nothing():
    (late,) = plan_of(tiny_suite(), "evaluation.episodes=4").pending
    run_here(tiny_suite())
    before = visible("results")
    with pytest.raises(JobError, match="Another command wrote"):
        finish(late, Executor(Command(Path("results"), Path("results/.cache"), (), "cpu", 0), Observer()))
    assert visible("results") == before and not plan_of(tiny_suite(), "evaluation.episodes=4").missing


def test_damaged_or_deleted_models_are_made_again_by_force(cli):
    run_here(suite := tiny_suite())
    models = visible(JOB)
    (JOB / "reward.safetensors").write_bytes(b"damaged")
    (JOB / "policy.safetensors").unlink()
    status, _, err = cli("run", suite, "--force", "--debug")
    assert status == 0 and "all done" not in err and visible(JOB) == models


@pytest.mark.usefixtures("demos")
def test_learn_adds_a_seed_and_keeps_the_first_ones_models_from_a_damaged_copy(cli):
    assert cli(*LEARN)[0] == 0
    models = {path: content for path, content in visible("out").items() if path.suffix == ".safetensors"}
    assert cli(*LEARN, "--seed", 1)[0] == 0 and len(drasrl_bench.load_results("out")) == 2
    assert models.items() <= visible("out").items()

    next(Path("out/learn").rglob("seed-0/policy.safetensors")).write_bytes(b"damaged")
    status, _, err = cli(*LEARN)
    assert status == 2 and "damaged" in err and Path("out/policy.safetensors").read_bytes() != b"damaged"
    assert cli(*LEARN, "--force")[0] == 0 and models.items() <= visible("out").items()


@pytest.mark.usefixtures("demos")
@pytest.mark.parametrize(
    "file", ["summary.md", "summary.json", "suite.yaml", "policy.safetensors", "reward.safetensors", "index.html"]
)
def test_a_users_file_is_in_the_way_before_any_work(cli, file):
    made_up_result()
    mine = write(Path("out", file), "mine")
    arguments = ["report", "results", "--out", mine] if file == "index.html" else LEARN
    status, _, err = cli(*arguments)
    assert status == 2 and file in err and "--force" in err and list(Path("out").iterdir()) == [mine]
    assert mine.read_text() == "mine"


def test_run_spares_a_users_files_where_a_job_is_to_go(cli):
    for path in (JOB / "policy.safetensors", JOB.with_suffix(".json")):
        write(path, '{"mine": 1}')
        assert cli("run", tiny_suite())[0] == 2 and path.read_text() == '{"mine": 1}'
        path.unlink()


def test_prune_follows_a_linked_results_folder_and_passes_over_notes(cli):
    run_here(tiny_suite())
    Path("results/tiny").rename("elsewhere")
    Path("results/tiny").symlink_to(Path("elsewhere").resolve())
    write(JOB.with_name("seed-notes.json"), "my notes")
    assert "nothing to prune" in cli("cache", "prune", "--yes")[2]
    status, out, _ = cli("table", "results")
    assert status == 0 and "DRASRL" in out
    shutil.rmtree("elsewhere")  # as a disk that is not mounted
    assert cli("cache", "prune", "--yes")[0] == 2 and cli("table", "results")[0] == 2


def test_export_gives_each_set_a_file_of_its_own(cli):
    suite = tiny_suite(
        f"""
        envs: {{Cart: false, a: {{id: "{toy.ID}"}}, a-2: {{id: "{toy.ID}", kwargs: {{max_episode_steps: 9}}}}}}
        methods: {{DRASRL: false, One: {{baseline: bc}}, Two: {{baseline: bc, demos: {{seed: 1}}}}}}
        """
    )
    run_here(suite, until="demos")
    assert cli("demos", "export", suite, "--out", "sent")[0] == 0
    files = {
        (job.env, job.method): job.nodes["demos"].settings["demos"]["path"] for job in plan_of("sent/suite.yaml").jobs
    }
    assert len(set(files.values())) == 4
    assert [npz.load(Path(file)).episodes.lengths[0] for file in files.values()] == [50, 50, 9, 9]


def test_out_may_lie_inside_the_demonstrations_folder(cli):
    Path("demos").mkdir()
    npz.save(Path("demos/1.npz"), random_play(environment()))
    arguments = ["learn", "--env", toy.ID, "--demos", "demos", "--out", "demos/out", *QUICKLY]
    assert cli(*arguments)[0] == 0 and "all done already" in cli(*arguments)[2]


def test_where_there_are_no_locks_a_killed_job_blocks_nobody(monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    node = plan_of(tiny_suite()).missing[0]
    for lock in (f"results/.cache/locks/demos-{node.key}.lock", "results/.lock"):
        write(lock, "")
    assert run_here(tiny_suite())["DRASRL"].returns
