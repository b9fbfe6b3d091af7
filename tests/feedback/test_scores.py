"""Scores in the data."""

from pathlib import Path

import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.api import Episodes, LearnerData
from drasrl_bench.api.judged import judged_by
from drasrl_bench.base import InputError
from drasrl_bench.envs import toy
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.episodes.scores import read_scores
from drasrl_bench.training.clones import Clone, CloneSettings
from drasrl_bench.training.cloning import imitate, worse_half
from drasrl_bench.training.stage_run import PluginRun, StageRun
from drasrl_learners import TREX
from support import SMALL, environment, write

FORCES = np.linspace(-0.6, 0.2, 6)


def pushes(**more):
    """Mostly backwards, so that noise makes them better and its ranking points the wrong way."""
    speeds = FORCES[:, None] * (1 - 0.7 ** np.arange(51))
    observations = np.stack([speeds, np.random.default_rng(0).uniform(-1, 1, speeds.shape)], axis=2)
    np.savez("demos.npz", observations=observations, actions=FORCES.repeat(50).reshape(6, 50, 1), **more)
    return "demos.npz"


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("episode,score\n0,1.5\n1,3\n2,2\n", []),
        ("\ufeffRatings of May\r\n\r\nEpisode; Rating ;Note\r\n3;2;\r\n1;1,5;late\r\n2;3;\r\n;;\r\n", [0, 1, 2]),
        ("episode,score\n0,3\n1,2\n2,1.5\n", [2, 0, 1]),
        ("episode,score\nrun_9.npz,1.5\nrun_10.npz,3\nrun_011.npz,2\n", ["run_9", "run_10", "run_011"]),
        ("episode,score\nbob_1,3\nAlice 01,1.5\nbob_2,2\n", ["alice_1", "bob_1", "bob_2"]),
        ("episode,score\ndemo_1,3\ndemo_0,1.5\ndemo_2,2\n", ["data/demo_0", "data/demo_1", "data/demo_2"]),
        ("episode\tscore\n0\t1,500\n1\t3,0\n2\t2\n", []),
        ("episode;score\n0;1,500\n1;3,000\n2;2,000\n", []),
        ("episode,scores\nb,3\na,1.5\nc,2\n", ["a", "b", "c"]),
        ("episode,rank\n0,-1.5\n1,-3\n2,-2\n", ["left", "right", "up"]),
    ],
)
def test_a_file_as_people_save_it_gives_each_episode_its_own_score(text, labels):
    Path("s.csv").write_bytes(text.encode())
    assert read_scores(Path("s.csv"), 3, labels).tolist() == [1.5, 3, 2]


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [
        ("episode,score\n0,1\n1,2\n", [], "2 rows, and the demonstrations have 3 episodes"),
        ("episode,score\n0,1\n1,2\n1,3\n", [], "named twice"),
        ("episode,score\n0,1\n1,good\n2,3\n", [], "on line 3, score is 'good'"),
        ("episode,score\n1,1\n2,2\n3,3\n", [2, 0, 1], "as the demonstrations do"),
        ("episode,marks\n0,1\n1,2\n2,3\n", [], "as in: episode,score"),
        ("episode,score,rank\n0,1,3\n1,2,2\n2,3,1\n", [], "'score' and 'rank' could both be"),
        ("episode,score\nbob_1,1\nbob_2,2\nbob_3,3\n", ["alice_1", "alice_2", "alice_3"], "as the demonstrations"),
        ("episode,score\nbob_1,1\nann_2,2\nbob_3,3\n", ["ann_1", "bob_2", "bob_3"], "as the demonstrations"),
        ("episode,score\nbob_1,1\nann_2,2\nbob_3,3\n", [], "from 0 or from 1"),
        ("episode\tscore\n0\t1,200\n1\t950\n2\t3\n", [], "line 2, score is '1,200', which may be 1.2 or 1200"),
        ("episode;score\n0;950\n1;1.200\n2;3,5\n", [], "line 3, score is '1.200', which may be 1.2 or 1200"),
        ('episode,score\n0,"1,200"\n1,950\n2,3\n', [], "may be 1.2 or 1200"),
        ("episode,score\n0,1,5\n1,2\n2,3\n", [], "line 2 has more cells"),
        ("1\n2\n3\n", [], "as in: episode,score"),
    ],
)
def test_an_unclear_file_is_refused(text, labels, message):
    with pytest.raises(InputError, match=message):
        read_scores(write("s.csv", text), 3, labels)


def test_episodes_are_known_by_the_labels_in_their_file():
    write("d.csv", "episode,obs_0,obs_1,action\nb,0,0,1\nb,1,0,1\na,0,0,1\na,1,0,1\n")
    assert read_demos(Path("d.csv"), environment()).labels == ["b", "a"]


def test_learners_get_the_order_within_each_scale_and_no_score():
    episodes = read_demos(Path(pushes()), environment()).recording.episodes
    judged = judged_by([(episodes.first(3), np.array([70, np.nan, -5])), (episodes.first(3), np.array([0.1, 0.1, 9]))])
    assert judged.ranks.tolist() == [1, 0, 0, 0, 1]
    assert list(zip(*judged.pairs(np.arange(5)), strict=True)) == [(0, 1), (4, 2), (4, 3)]
    assert judged_by([(episodes, np.ones(6))]) is None


@pytest.mark.parametrize(("learner", "source"), [("drasrl", "s.csv"), ("drex", "returns"), ("trex", None)])
def test_scores_teach_what_noise_cannot(learner, source):
    write("s.csv", "episode,score\n" + "".join(f"{index},{index}\n" for index in range(6)))
    rewards = {"rewards": FORCES.repeat(50).reshape(6, 50)}
    demos = pushes(**rewards if source else {"episode_scores": FORCES})
    settings = [*SMALL, "reward.judged_updates=60", "ranked.idle_episodes=0"]
    if learner != "drasrl":
        settings = [one for one in settings if "iterations" not in one] + ["reward.updates=20", "reward.members=1"]
    learned = drasrl_bench.learn(
        env=toy.ID, demos=demos, out="out", learner=learner, scores=source, set=settings, debug=True
    )
    slow, fast = (learned.reward(np.tile([speed, 0], (2, 1)), [[speed]])[0] for speed in (-0.5, 0.2))
    assert fast > slow + 0.5 and drasrl_bench.load_results("out").answers.tolist() == [6]


def test_python_gives_scores_as_a_list_or_an_array_in_the_order_of_the_episodes(capsys):
    options = {
        "env": toy.ID,
        "demos": pushes(),
        "out": "out",
        "set": [*SMALL, "reward.judged_updates=1"],
        "debug": True,
    }
    drasrl_bench.learn(scores=[5, None, 3, 2, 1, 0], **options)
    (stored,) = Path("out/.cache/artifacts").glob("demos-*/episodes.npz")
    np.testing.assert_equal(np.load(stored)["episode_scores"], scores := np.array([5, np.nan, 3, 2, 1, 0]))
    drasrl_bench.learn(scores=scores, **options)
    drasrl_bench.run("out/suite.yaml", out="out")
    assert capsys.readouterr().err.count("all done already") == 2


def test_rewards_in_a_file_serve_only_if_the_user_says_so_and_bad_scores_stop_the_job_before_any_work():
    options = {"env": toy.ID, "demos": pushes(rewards=FORCES.repeat(50).reshape(6, 50)), "out": "out"}
    for more, message in (
        ({"learner": "trex"}, "from the order of episodes alone"),
        ({"scores": "success"}, "no flags of success"),
        ({"scores": [1, 2]}, "scores: it has 2 scores, and the demonstrations have 6"),
        ({"scores": {"a": 1}}, "scores: give one finite number"),
        ({"scores": np.ones((6, 2))}, "scores: give one finite number"),
        ({"scores": "gone.csv"}, "there is no file gone.csv"),
        ({"scores": write("s.csv", "episode,score\n0,1\n")}, "1 rows, and the demonstrations have 6"),
    ):
        with pytest.raises(ValueError, match=message):
            drasrl_bench.learn(**options, **more)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("scores", "worse"),
    [
        ([1, 2, 3, 4], [1, 1, 0, 0]),
        ([0, 0, 0, 1], [1, 1, 1, 0]),
        ([0, 1, 1, 1], [1, 0, 0, 0]),
        ([np.nan, 1, 2], [0, 1, 0]),
    ],
)
def test_the_worse_half(scores, worse):
    assert worse_half(np.array(scores, dtype=float)).tolist() == list(map(bool, worse))


@pytest.mark.parametrize(("weight", "action"), [(1, 0), (0.25, 0.48), (0, 0.8)])
def test_the_clone_weighs_the_better_demonstrations(weight, action):
    """In one state, two demonstrations take 0.8 and −0.8. The least squared error lies at their weighted mean."""
    episodes = Episodes(
        np.zeros((22, 2)), np.repeat([[0.8], [-0.8]], 10, axis=0), np.array([10, 10]), np.zeros(2, bool)
    )
    run, settings = (
        PluginRun(StageRun(np.random.default_rng(0))),
        CloneSettings(hidden=(32,), updates=400, worse_weight=weight),
    )
    imitate(clone := Clone(environment().spaces, settings), episodes, settings, run, scores=np.array([1.0, 0.0]))
    assert clone.act(np.zeros((1, 2), np.float32)).item() == pytest.approx(action, abs=0.06)


def test_yes_or_no_teaches_that_later_is_better_in_successes():
    """The second value is a clock in every episode, so no comparison of whole episodes says anything of it."""
    clock, yes = np.tile(np.linspace(0, 1, 31), 6), np.array([0, 1] * 3)
    episodes = Episodes(np.column_stack([yes.repeat(31), clock]), np.zeros((180, 1)), np.full(6, 30), np.zeros(6, bool))
    judged, rises = judged_by([(episodes, 100.0 * yes)]), []
    assert (
        judged.succeeded.tolist() == [False, True] * 3 and not judged_by([(episodes, np.arange(6.0))]).succeeded.any()
    )
    for weight in (0, 10):
        run, learner = (
            PluginRun(StageRun(np.random.default_rng(0))),
            TREX(TREX.Config(members=1, hidden=(64,), later_weight=weight)),
        )
        learner.update(
            model := learner.build(environment().spaces), LearnerData(["judged"], judged=lambda: judged), run
        )
        rewards = model.label(episodes)[30:60]
        rises.append(rewards[20:].mean() - rewards[:10].mean())
    assert abs(rises[0]) < 0.15 < rises[1]
