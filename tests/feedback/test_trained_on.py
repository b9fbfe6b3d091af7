"""Training uses exactly the answers that `answers.csv` shows and the result names."""

import re
import sys
import threading
import uuid
from pathlib import Path

import numpy as np
import pytest

from drasrl_bench.envs import toy
from drasrl_bench.feedback.answers import read_answers
from drasrl_bench.feedback.person import Person
from drasrl_bench.results.summary import verdict_in_words
from drasrl_bench.training.stage_run import Observer
from drasrl_learners import drasrl
from support import plan_of, run_here, tiny_suite, write

QUICK = "unseen: false\ndemos: {steps: 128}\nbc: {updates: 1}\nreward: {iterations: 1, judged_updates: 2}\n"
BY_TARGET = """
    import pathlib
    calls = []
    {top}
    def judge(observations, actions):
        calls.append(0)
        {within}
        return -abs(observations[:, 0].mean() - target)
    """
READ = "target = float(pathlib.Path('target.txt').read_text())"


@pytest.fixture
def name(monkeypatch):
    """For a module that no other test has imported."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    return f"judge_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def learned(monkeypatch):
    """The ranks that the learner was handed, at each update."""
    handed, follow = [], drasrl.follow

    def spy(model, judged, *rest):
        handed.extend([judged.ranks.tolist()] if judged else [])
        follow(model, judged, *rest)

    monkeypatch.setattr(drasrl, "follow", spy)
    return handed


def judged_by(judge, answers=8, more=""):
    return tiny_suite(f"{QUICK}feedback: {{judge: '{judge}', answers: {answers}, rounds: 3}}\n{more}")


def in_the_file(out="results"):
    return [row.score for row in read_answers(Path(out))]


def ranks(scores):
    return np.unique(scores, return_inverse=True)[1].tolist()


@pytest.mark.parametrize("place", ["top", "within"])
def test_an_edit_of_a_file_that_the_judge_reads_leaves_none_of_its_earlier_scores_in_use(place, name, learned):
    write(f"{name}.py", BY_TARGET.format(**{"top": "", "within": ""} | {place: READ}))
    write("target.txt", "5")
    run_here(suite := judged_by(f"{name}:judge"))
    assert not plan_of(suite).pending
    write("target.txt", "-9")
    assert "it read target.txt, which has been edited" in plan_of(suite).conflicts[0]
    run_here(suite, force=True)
    old, new = np.split(np.array(in_the_file()), 2)
    assert (abs(old + 5) < 1).all() and (abs(new + 9) < 1).all() and learned[-1] == ranks(new)
    assert not plan_of(suite).pending


def test_a_file_that_changes_under_the_judge_stops_it_but_one_that_it_makes_does_not(name):
    made = "__import__('os').system(f'sleep 0.02; echo {len(calls)} > made.txt'); open('made.txt').read()"
    edited = "len(calls) == 3 and __import__('os').system('echo -9 > target.txt')"
    write(f"{name}.py", BY_TARGET.format(top=READ, within=f"{made}; {edited}"))
    write("target.txt", "5")
    with pytest.raises(RuntimeError, match=r"^target.txt was changed"):
        run_here(judged_by(f"{name}:judge"))
    assert len(in_the_file()) == 2


def test_scores_that_are_edited_in_the_file_are_trained_on_and_none_is_asked_again(name, learned):
    write(f"{name}.py", BY_TARGET.format(top="target = 5", within=""))
    before = run_here(suite := judged_by(f"{name}:judge"))["DRASRL"]
    scores, file = in_the_file(), Path("results/answers.csv")
    file.write_text("Turned round\n" + file.read_text().replace(",-", ",").replace(",", ";").replace(".", ","))
    assert not plan_of(suite).conflicts
    after = run_here(suite)["DRASRL"]
    assert learned[-1] == ranks(np.negative(scores)) and len(sys.modules[name].calls) == 8
    assert after.files != before.files and after.feedback.sha256 != before.feedback.sha256
    assert after.env_steps == before.env_steps and not plan_of(suite).pending


class Judging(Observer):
    """A person, who calls `act(person, numbers that are open)` whenever training waits."""

    def __init__(self, monkeypatch, act):
        self.act, self.people, begin = act, [], Person.__init__
        monkeypatch.setattr(Person, "__init__", lambda *given: (self.people.append(given[0]), begin(*given))[1])
        monkeypatch.setattr("drasrl_bench.feedback.person.POLL_SECONDS", 0.1)

    def note(self, text):
        if text.startswith("waiting"):
            person = self.people[-1]
            self.act(person, [one["number"] for one in person.state()["episodes"] if one["open"]])


SCORES = [30, 10, 20, 50, 40, 80, 60, 70]


def answer(person, numbers):
    for number in numbers:
        person.answer(number, SCORES[number])


def test_finish_now_after_a_restart_uses_every_answer_and_outlives_the_next_restart(monkeypatch, learned):
    def stop_after_seven(person, numbers):
        answer(person, [number for number in numbers if number < 7])
        if 7 in numbers:
            raise KeyboardInterrupt

    def finish_and_stop(text):
        judging.people[-1].finish()
        raise KeyboardInterrupt

    suite, judging = judged_by("person"), Judging(monkeypatch, stop_after_seven)
    with pytest.raises(KeyboardInterrupt):
        run_here(suite, observer=judging)
    judging.note = finish_and_stop
    with pytest.raises(KeyboardInterrupt):
        run_here(suite, observer=judging)
    learned.clear()
    judging.note = lambda text: text.startswith("waiting") and pytest.fail("it asked again")
    assert run_here(suite, observer=judging)["DRASRL"].feedback.answers == 7 and learned[-1] == ranks(SCORES[:7])


def test_nothing_is_left_of_a_typo_in_the_last_answer_and_the_page_gets_the_verdict(monkeypatch, learned):
    def with_a_typo(person, numbers):
        answer(person, numbers)
        if 7 in numbers:
            person.answer(7, 7)
            typed.set()

    class Correcting(Judging):
        def progress(self, done, total, unit, values):
            if typed.is_set() and (done, unit) == (total, "steps"):
                self.people[-1].answer(7, SCORES[7])

    suite, typed = judged_by("person", more="evaluation: {clone: true}"), threading.Event()
    corrected = run_here(suite, observer=(judging := Correcting(monkeypatch, with_a_typo)))["DRASRL"]
    assert ranks([*SCORES[:7], 7]) in learned and learned[-1] == ranks(SCORES)
    assert re.match("The run has ended. Verdict: (better|worse|unclear)", judging.people[0].state()["outcome"])
    clean = run_here(suite, out="clean", observer=Judging(monkeypatch, answer))["DRASRL"]
    assert (corrected.files, corrected.feedback, corrected.env_steps) == (clean.files, clean.feedback, clean.env_steps)


def same_start_and_no_reward(name, answers):
    source = f"""
        import random
        import gymnasium as gym
        from drasrl_bench.envs.toy import Cart

        class Still(Cart):
            def reset(self, **options):
                return super().reset(seed=0)
            def step(self, action):
                observation, _, *rest = super().step(action)
                return observation, 0.0, *rest

        gym.register("{name}-v0", entry_point=Still, max_episode_steps={toy.STEPS})

        def judge(observations, actions):
            return random.SystemRandom().random()
        """
    write(f"{name}.py", source)
    more = f"evaluation: {{clone: true}}\nenvs: {{Cart: {{id: '{name}:{name}-v0'}}}}"
    return judged_by(f"{name}:judge", answers, more)


def test_identical_episodes_are_one_sample_in_a_run_and_in_its_rerun(name):
    first = run_here(suite := same_start_and_no_reward(name, 12))["DRASRL"]
    Path("results/tiny/Cart/DRASRL/seed-0.json").unlink()
    for manifest in Path("results/.cache/artifacts").glob("policy-*/manifest.json"):
        manifest.unlink()
    again = run_here(suite)["DRASRL"]
    assert first.feedback == again.feedback and not again.stages["policy"].cached
    assert [len(scores) for scores in again.feedback.final.values()] == [1, 1]
    assert again.feedback.answers == len(in_the_file()) <= 8 and "Verdict: unclear" in verdict_in_words(again)


def test_too_few_answers_for_a_verdict_are_named_before_any_work(name):
    assert "Give --answers 12 or more" in plan_of(same_start_and_no_reward(name, 11)).notes[0]
    assert not plan_of(judged_by(f"{name}:judge", 11)).notes
