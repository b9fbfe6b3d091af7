from pathlib import Path

import numpy as np
import pytest
import torch

from drasrl_bench.base import bundled
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.suite.located import plain, read_yaml
from drasrl_learners.drasrl import DRASRL, Batch
from support import cells, write

MINIMAL = "envs:\n  Pendulum-v1:\nmethods:\n  A:\n    reward: {learner: drasrl}\n"


def test_numbers_as_people_type_them():
    values = read_yaml(write("s.yaml", "a: [1e-4, 1e7, 10_000_000, 2.5E3, 010, '1e7', 1:30, .5, No, ~]"))["a"]
    assert values == [0.0001, 10_000_000, 10_000_000, 2500, 10, "1e7", "1:30", 0.5, False, None]
    assert type(values[1]) is int


@pytest.mark.parametrize(
    "content",
    [b"\xef\xbb\xbf" + MINIMAL.encode(), MINIMAL.replace("\n", "  \r\n\r\n").encode(), MINIMAL.encode("utf-16")],
)
def test_a_suite_as_people_save_it(content):
    Path("saved.yaml").write_bytes(content)
    assert cells("saved.yaml")[0].setup.settings == cells(str(write("clean.yaml", MINIMAL)))[0].setup.settings


LAYERS = [
    "reward: {context: 2}",
    "envs: {ALE/Pong-v5: {reward: {context: 3}}}",
    "methods: {A: {reward: {context: 4}}}",
    "methods: {A: {envs: {ALE/Pong-v5: {reward: {context: 5}}}}}",
]


def test_each_layer_wins_over_those_before():
    write("0.yaml", "envs: {ALE/Pong-v5: }\nmethods: {A: }")
    for depth, layer in enumerate(LAYERS, 1):
        write(f"{depth}.yaml", f"extends: {depth - 1}.yaml\n{layer}")
    assert [cells(f"{depth}.yaml")[0].setup.settings["reward"]["context"] for depth in range(5)] == [20, 2, 3, 4, 5]
    settings = cells("4.yaml", "reward.context=6")[0].setup.settings
    assert (
        settings["reward"]["context"] == 6
        and settings["shaping"]["sigmoid"]
        and settings["evaluation"]["episodes"] == 30
    )


def test_a_method_starts_from_the_one_that_it_extends_even_if_that_is_dropped():
    write("base.yaml", "envs: {Pendulum-v1: }\nmethods: {A: {reward: {context: 2, width: 3}}}")
    variants = "{A: false, B: {extends: A, reward: {context: 4}}, C: {extends: B, reward: {queue: 5}}}"
    write("s.yaml", f"extends: base.yaml\nmethods: {variants}")
    rewards = [cell.setup.settings["reward"] for cell in cells("s.yaml")]
    assert [(one["context"], one["width"], one["queue"]) for one in rewards] == [(4, 3, 8), (4, 3, 5)]


def test_a_variants_own_settings_win_over_all_that_it_inherits():
    inner = "vectors: {reward: {context: 2, width: 3}}, envs: {Pendulum-v1: {reward: {queue: 4, iterations: 5}}}"
    parent = f"{{{inner}, only: [], sweep: {{reward.batch_size: [1, 2]}}}}"
    variant = "{extends: A, only: null, reward: {context: 6, queue: 7}}"
    (cell,) = cells(str(write("s.yaml", f"envs: {{Pendulum-v1: }}\nmethods: {{A: {parent}, B: {variant}}}")))
    keys = "context", "width", "queue", "iterations", "batch_size"
    assert [cell.setup.settings["reward"][key] for key in keys] == [6, 3, 7, 5, 64]


def test_a_key_outside_a_method_reaches_the_plugins_that_declare_it():
    suite = str(write("s.yaml", MINIMAL + "  B:\n    reward: {learner: drex}\n"))
    first, second = (cell.setup.settings["reward"] for cell in cells(suite, "reward.context=7", "reward.min_gap=0.5"))
    assert first["context"] == 7 and "context" not in second and first["min_gap"] == second["min_gap"] == 0.5


def test_paths_are_relative_to_the_file_that_names_them():
    demos = write("base/d.npz", "")
    write("base/s.yaml", MINIMAL + "demos: {path: d.npz}")
    assert cells(str(write("other/s.yaml", "extends: ../base/s.yaml")))[0].setup.settings["demos"]["path"] == str(
        demos.resolve()
    )


def test_sweeps_labels_and_filters():
    suite = str(
        write(
            "s.yaml",
            """
            seeds: [0, 1]
            envs: {Moon: {id: Pendulum-v1, kwargs: {g: 1.6}}, Acrobot-v1: }
            methods:
              A: {sweep: {reward.context: [1, 5], shaping.sigmoid: [true, false]}}
              B: {baseline: bc, only: [Moon]}
            """,
        )
    )
    assert len(cells(suite)) == 9
    with pytest.raises(ValueError, match=r"'A' sweeps reward\.context"):
        cells(suite, "reward.context=3")
    chosen = cells(suite, envs=["Moon"], methods=["A"], seeds=[100])
    assert [cell.method for cell in chosen][:2] == ["A context=1 sigmoid=true", "A context=1 sigmoid=false"]
    assert [cell.setup.settings["reward"]["context"] for cell in chosen] == [1, 1, 5, 5]
    assert chosen[0].seeds == (100,) and chosen[0].setup.environment.spec.kwargs == {"g": 1.6}


@pytest.mark.parametrize("path", sorted(bundled("suites").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_bundled_suite_is_valid(path):
    if path.stem == "pusht":
        pytest.skip("its demonstrations are not ours to ship")
    if path.stem in ("manipulation", "ablations"):
        pytest.importorskip("metaworld")
    assert {cell.suite for cell in cells(path.stem)} == {path.stem}


@pytest.mark.parametrize(
    ("text", "assignments"),
    [
        ("", ["demos.count=2"]),
        ("envs: {Hopper-v5: {demos: {count: 2}}}", []),
        ("methods: {BC: {demos: {count: 2}}}", []),
    ],
)
def test_a_setting_for_recording_is_not_lost_under_an_inherited_file(text, assignments):
    suite, only = str(write("s.yaml", f"extends: paper\n{text}")), {"envs": ["Hopper"], "methods": ["BC"]}
    with pytest.raises(ValueError, match=r"demos\.count is for recording .*paper\.yaml:\d+ reads them from a file"):
        cells(suite, *assignments, **only)
    assert cells(suite, *assignments, "demos.path=null", **only)[0].setup.settings["demos"]["count"] == 2


@pytest.mark.parametrize(("env", "count", "mean"), [("HalfCheetah", 1, 1129), ("Hopper", 4, 1305)])
def test_the_bundled_demonstrations_are_within_a_tenth_of_the_papers(env, count, mean):
    (cell,) = cells("paper", envs=[env], methods=["BC"])
    returns = read_demos(Path(cell.setup.settings["demos"]["path"]), cell.setup.environment).recording.returns
    assert len(returns) == count and returns.mean() == pytest.approx(mean, rel=0.1)


@pytest.mark.parametrize(
    ("env", "rank_weight", "temperature"),
    [
        ("HalfCheetah", 0.1, 1),
        ("Hopper", 0.1, 1),
        ("BeamRider", 0.1, 0.1),
        ("Breakout", 0.1, 1),
        ("Pong", 0.1, 1),
        ("Qbert", 0.1, 1),
        ("Seaquest", 0.01, 1),
        ("SpaceInvaders", 0.1, 0.1),
    ],
)
def test_the_paper_suite_trains_the_papers_model_on_the_papers_loss(env, rank_weight, temperature):
    (cell,) = cells("paper", envs=[env], methods=["DRASRL"])
    values, spaces = cell.setup.settings["reward"], cell.setup.environment.spaces
    learner = DRASRL(DRASRL.Config(**{key: values[key] for key in DRASRL.Config.model_fields}))
    model = learner.build(spaces)
    assert (model.context, model.uses_actions) == ((20, True) if spaces.frames else (5, False))
    # A new window at no noise; queued, its like and an unlike one at full noise, whose return is higher by 1.
    batch = Batch(torch.eye(2)[[0, 0, 1]], torch.tensor([0.0, 0.0, 1.0]), np.array([0, 0, 1.0]), 1, 0)
    expected = np.log1p(np.exp(-1 / temperature)) + rank_weight * np.log1p(np.e)
    assert learner.loss(batch).item() == pytest.approx(expected, abs=1e-6)


def test_infinity_and_numbers_as_keys_reach_an_environment_and_its_stored_settings():
    assert plain(read_yaml(write("s.yaml", "a: {1: .inf, b: -.INF}"))) == {"a": {1: np.inf, "b": -np.inf}}
    (cell,) = cells(str(write("s.yaml", "envs: {Pendulum-v1: {kwargs: {g: .inf}}}\nmethods: {7: {baseline: bc}}")))
    spec = cell.setup.environment.spec
    assert cell.method == "7" and cell.setup.environment.make().unwrapped.g == np.inf
    spec = spec.model_copy(update={"kwargs": {"walls": {1: np.inf, "1": 2}}})
    assert type(spec).model_validate_json(spec.model_dump_json()).kwargs == spec.kwargs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "polcy: {}", "s.yaml:6: unknown key 'polcy' at the top of the suite. Did you mean 'policy'?"),
        (MINIMAL + "Policy: {}", "Did you mean 'policy'?"),
        (MINIMAL + "policy:\n  step: 5", "s.yaml:7: unknown key 'step' under 'policy'. Did you mean 'steps'?"),
        (MINIMAL + "policy: {steps:5}", "Put a space after the colon"),
        (MINIMAL + "seeds: [0]\nseeds: [1]", "s.yaml:7: the key 'seeds' is given twice; the first is at s.yaml:6"),
        (MINIMAL + "seeds: [1, 1]", "no seed twice"),
        (MINIMAL + "seeds: 3", "such as [0, 1, 2]"),
        (MINIMAL + "policy: {steps: -1}", "s.yaml:6: policy.steps is -1, and should be greater than or equal to 1"),
        (MINIMAL + "policy: {steps: yes}", "should be a number"),
        (MINIMAL + "policy: 5", "s.yaml:6: 'policy' must hold"),
        (MINIMAL + "policy: {backend: sb3ppo}", "s.yaml:6: There is no backend 'sb3ppo'. Did you mean 'sb3-ppo'?"),
        (MINIMAL + "reward: {temperature: 0}", "s.yaml:6: reward.temperature is 0, and should be greater than 0"),
        (MINIMAL + "demos: {path: gone.npz}", "s.yaml:6: demos.path: gone.npz: there is no such file or folder"),
        (MINIMAL + "demos: {path: s.yaml}", "demonstrations are read from .npz"),
        (MINIMAL + "extends: s.yaml", "circle"),
        (MINIMAL + "extends: quik", "s.yaml:6: there is no suite 'quik'. Did you mean 'quick'?"),
        (MINIMAL + "  B: {extends: C}\n  C:", "s.yaml:6: there is no method 'C' before 'B'"),
        (MINIMAL + "plugins: [gone.py]", "s.yaml:6: there is no plugin file"),
        (MINIMAL + "  a:", "s.yaml:6: 'a' and 'A' would share a folder"),
        (MINIMAL + "    envs: {Pendulum: }", "Did you mean 'Pendulum-v1'?"),
        (MINIMAL + "    baseline: bc", "learns no reward"),
        (MINIMAL + "  B: {baseline: BC}", "Did you mean 'bc'?"),
        (MINIMAL + "\tseeds: [0]", "s.yaml:6: this is not valid YAML"),
        (MINIMAL + "name: !!python/object/apply:os.getcwd []", "tag"),
        (MINIMAL.replace("drasrl", "drasr"), "s.yaml:5: There is no learner 'drasr'. Did you mean 'drasrl'?"),
        (
            MINIMAL.replace("drasrl", "drex, context: 5"),
            "s.yaml:5: unknown key 'context' under 'reward' for the learner 'drex'",
        ),
        (MINIMAL.replace("Pendulum-v1", "Hopper-v3"), "s.yaml:2: Hopper-v3: MuJoCo's -v2 and -v3 tasks no longer load"),
        (MINIMAL.replace("Pendulum-v1", "ALE/Pong-v5").replace("drasrl", "ssrr"), "'ssrr' does not support frames"),
        (
            MINIMAL.replace("Pendulum", "Acrobot") + "ranked: {noise: gaussian}",
            "s.yaml:6: in Acrobot-v1, ranked.noise needs continuous",
        ),
        ("", "is empty"),
        ("envs: {Pendulum-v1: }", "no methods"),
    ],
)
def test_bad_input_gets_status_2_with_place_and_cause_before_any_work(cli, text, message):
    status, out, err = cli("run", write("s.yaml", text))
    assert (status, out) == (2, "") and message in err and not Path("results").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "policy.stepz=1"], "--set policy.stepz=1: unknown key 'stepz'"),
        (["--set", "policy.steps"], "write KEY=VALUE"),
        (["--env", "Pendulm"], "Did you mean 'Pendulum-v1'?"),
        (["--until", "qualty"], "Did you mean 'quality'?"),
        (["--device", "gpu"], "write auto, cpu, cuda or cuda:N"),
        (["--device", "cuda:99"], "--device cuda:99: "),
        (["--out", "s.yaml/below"], "cannot make this folder"),
        (["--partition", "p"], "is for --executor slurm"),
    ],
)
def test_bad_flags(cli, flags, message):
    status, _, err = cli("run", write("s.yaml", MINIMAL), *flags)
    assert status == 2 and message in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 300_000, "larger than 256 KB"),
        ("a: " + "[" * 5000, "nested more than 32 deep"),
        ("a: &a [*a]", "nested more than 32 deep"),
        ("a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(20)), "aliases expanded"),
        (
            MINIMAL
            + "    sweep:\n"
            + "".join(
                f"      reward.{key}: {list(range(1, 99))}\n" for key in ("context", "queue", "width", "iterations")
            ),
            "100,000 jobs",
        ),
    ],
    ids=["size", "depth", "cycle", "aliases", "jobs"],
)
def test_input_past_a_limit_is_refused(cli, text, message):
    status, _, err = cli("run", write("s.yaml", text))
    assert status == 2 and message in err
