"""Feedback in rounds."""

import sys
from pathlib import Path

import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.envs import toy
from drasrl_bench.feedback.answers import read_answers
from drasrl_bench.feedback.judges import Query, SuccessJudge
from drasrl_bench.results.files import read_result
from drasrl_bench.training.stage_run import Observer
from support import SMALL, environment, made_up_result, plan_of, random_play, run_here, tiny_suite, write

SETTINGS = [*SMALL, "bc.updates=100", "policy.steps=6000", "policy.horizon=32", "reward.judged_updates=50"]
SETTINGS += ["feedback.rounds=6"]
UNREWARDED = """
    import gymnasium as gym
    from drasrl_bench.envs.toy import Cart

    class Mute(Cart):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, None, *rest

    gym.register("Mute-v0", entry_point=Mute, max_episode_steps=50)
    """


def backwards():
    """Noise makes these better, so that without feedback the verdict is `worse`."""
    speeds = -0.4 * (1 - 0.7 ** np.arange(51))
    return {"observations": np.stack([speeds, np.sin(np.arange(51))], axis=1), "actions": np.full(50, -0.4)}


def learn(env=toy.ID, **options):
    return drasrl_bench.learn(env=env, demos=backwards(), out="out", debug=True, **{"set": SETTINGS} | options)


def test_a_few_answers_overturn_a_wrong_noise_ranking():
    learned = learn(judge="simulated", answers=30, set=[*SETTINGS, "policy.log_std=-0.5"])  # it must explore far
    result = read_result(next(Path("out/learn").rglob("seed-0.json")))
    assert learned.verdict == "better" and result.mean_return > 20
    assert (result.feedback.judge, result.feedback.answers) == ("simulated", 30)
    assert result.logged["policy"]["noise_weight"].values[-1] == 0
    assert result.env_steps["policy"] >= 6000 + 29 * toy.STEPS and not Path("out/answers.csv").exists()


def test_a_function_judges_a_task_with_no_reward_and_gives_the_verdict():
    write("mute.py", UNREWARDED)
    write("speedy.py", "calls = []\ndef judge(o, a):\n    calls.append((o.shape, a.shape))\n    return o[:, 0].sum()")
    learned = learn("mute:Mute-v0", judge="speedy:judge", answers=36)
    assert learned.verdict == "better" and "score from the judge" in learned.summary.notes[0]
    assert sys.modules["speedy"].calls == [((51, 2), (50, 1))] * 36 and len(read_answers(Path("out"))) == 36
    with pytest.raises(ValueError, match="gives no reward"):
        learn("mute:Mute-v0", judge="simulated", force=True)


COUNTING = """
    import gymnasium as gym
    from drasrl_bench.envs.toy import Cart

    class Counting(Cart):
        def reset(self, **options):
            self.info = {"speeds": [], "gear": "low"}  # one dict, changed in place
            return super().reset(**options)

        def step(self, action):
            observation, *rest, _ = super().step(action)
            self.info["speeds"].append(observation[0])
            return observation, *rest, self.info

    gym.register("Counting-v0", entry_point=Counting, max_episode_steps=50)
    """
INFORMED = """
    calls = []
    def judge(observations, actions, infos):
        calls.append((observations, infos))
        return 1 / 0 if len(calls) == 6 else sum(infos[-1]["speeds"])
    """


def test_a_function_that_takes_infos_is_given_each_steps_own_and_again_after_a_failure():
    write("counting.py", COUNTING)
    write("informed.py", INFORMED)
    options = {"judge": "informed:judge", "answers": 9, "set": [*SMALL, "reward.judged_updates=2", "policy.horizon=16"]}
    with pytest.raises(drasrl_bench.JobsFailed, match="ZeroDivisionError"):
        learn("counting:Counting-v0", **options)
    learn("counting:Counting-v0", **options)
    calls = sys.modules["informed"].calls
    assert len(calls) == 10 and len(read_answers(Path("out"))) == 9
    for observations, infos in calls:
        assert infos == [{"speeds": list(observations[1 : t + 2, 0]), "gear": "low"} for t in range(50)]


def test_locomotion_gives_gymnasiums_infos_and_atari_refuses_them():
    recording = random_play(environment("HalfCheetah-v5"), 1, keep_info="whole", time_limit=5)
    paid = [info["reward_forward"] + info["reward_ctrl"] for info in recording.infos]
    assert paid == pytest.approx(recording.rewards) and len(paid) == 5
    write("informed.py", INFORMED)
    with pytest.raises(ValueError, match="gives no `info` dicts"):
        plan_of("atari-small", "feedback.judge=informed:judge", envs=["Breakout"], methods=["DRASRL"], seeds=[0])


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("raises", "1 / 0", r"raised ZeroDivisionError.*raises.py:4\), on episode 6"),
        ("nan", "float('nan')", "gave nan"),
    ],
)
def test_a_judge_that_fails_loses_no_answer_and_is_asked_none_twice(name, fault, message):
    write(
        f"{name}.py",
        f"calls = []\ndef judge(o, a):\n calls.append(0)\n return {fault} if len(calls) == 6 else o.sum()",
    )
    options = {"judge": f"{name}:judge", "answers": 9, "set": [*SMALL, "reward.judged_updates=2", "policy.horizon=16"]}
    options["set"] += ["compute.checkpoint_seconds=0"]
    with pytest.raises(drasrl_bench.JobsFailed, match=message):
        learn(**options)
    kept = read_answers(Path("out"))
    assert list(Path("out/.cache/partial").glob("policy-*/checkpoint"))
    learn(**options)
    assert len(kept) == 5 and read_answers(Path("out"))[:5] == kept and len(sys.modules[name].calls) == 10
    write(f"{name}.py", "def judge(o, a): return 0")
    with pytest.raises(ValueError, match="judge_sha256"):
        learn(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": "human"}, "must be person, success, simulated or MODULE:FUNCTION"),
        ({"judge": "nowhere:judge"}, "cannot be imported"),
        ({"answers": 20}, "needs a --judge"),
        ({"judge": "simulated", "learner": "gail"}, "takes no feedback"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, message):
    with pytest.raises(ValueError, match=message):
        learn(**options)
    assert not Path("out").exists()


def test_a_users_own_answers_csv_is_left_alone():
    write("out/answers.csv", "name,answer\nme,42\n")
    with pytest.raises(ValueError, match="move it away"):
        learn(judge="person")


def test_a_job_stopped_between_rounds_resumes_to_the_same_bits():
    class Stopper(Observer):
        def progress(self, done, total, unit, values):
            if "judged_loss" in values and 256 < done < total:
                raise KeyboardInterrupt

    suite = tiny_suite("unseen: false\nfeedback: {judge: simulated, answers: 10, rounds: 4, error: 0.3}")
    settings = "compute.checkpoint_seconds=0", "reward.judged_updates=3"
    whole = run_here(suite, *settings, out="whole")["DRASRL"]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("drasrl_bench.training.stage_run.REPORT_SECONDS", 0)
        run_here(suite, *settings, observer=Stopper())
    assert list(Path("results/.cache/partial").glob("policy-*/checkpoint"))
    resumed = run_here(suite, *settings)["DRASRL"]
    assert (resumed.files, resumed.feedback) == (whole.files, whole.feedback)


def test_tables_count_answers_and_rank_no_method_with_one_that_had_none(cli):
    made_up_result("plain", returns=[1.0])
    made_up_result("helped", returns=[2.0], feedback={"judge": "simulated", "answers": 60})
    out = cli("table", "results", "--format", "markdown")[1]
    assert "helped used 60 answers" in out and "not ranked" in out and "**" not in out.partition("| Env")[2]
    assert "is not compared" in cli("table", "results", "--against", "plain")[2]


def test_a_result_made_without_a_judge_does_not_answer_for_one_with():
    suite = tiny_suite("unseen: false")
    run_here(suite)
    assert "without feedback" in plan_of(suite, "feedback.judge=simulated").conflicts[0]


def test_trex_with_no_order_is_refused_although_its_untrained_reward_is_cached():
    suite = tiny_suite("unseen: false\nmethods: {DRASRL: false, T: {reward: {learner: trex}}}")
    run_here(suite, "feedback.judge=simulated", until="reward")
    with pytest.raises(ValueError, match="order of episodes alone"):
        plan_of(suite)


def test_more_of_an_unranked_metric_is_not_called_better(cli):
    for seed in range(3):
        for method, count in (("few", 10), ("many", 90)):
            made_up_result(method, seed=seed, lengths=[count + seed])
    assert ",higher" in cli("table", "results", "--against", "few", "--metric", "length", "--format", "csv")[1]


def test_the_judge_success_gives_the_environments_flag_and_needs_one():
    played, judge = random_play(environment("odd_envs:Goal-v0"), 40), SuccessJudge(0, 0, scores_demos=False)
    judge.ask([Query(n, lambda n=n: played.select(np.arange(40) == n)) for n in range(40)])
    assert [*judge.scores().values()] == played.successes.tolist() and 0 < played.successes.mean() < 1
    with pytest.raises(ValueError, match="gives neither"):
        learn(judge="success")
