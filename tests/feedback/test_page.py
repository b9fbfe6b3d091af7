"""The page for a person: its server by plain requests, and with `tox -e report` the whole of it in Chromium."""

import itertools
import json
import os
import re
import threading
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

from drasrl_bench.envs import toy
from drasrl_bench.feedback.answers import AnswerSheet, read_answers
from drasrl_bench.feedback.judges import Query
from drasrl_bench.feedback.person import Person
from drasrl_bench.feedback.queries import AnswersChanged, QuerySchedule
from drasrl_bench.feedback.settings import FeedbackSettings
from support import SMALL, environment, random_play, start, wait_until

LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(address, body=..., **headers):
    data = None if body is ... else json.dumps(body).encode()
    try:
        with LOCAL.open(
            urllib.request.Request(address, data, {"Content-Type": "application/json"} | headers)
        ) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def asking(env, count, made, total=4, for_verdict=0):
    """A person who is being asked in another thread, the page's address, and that thread."""
    said = []
    person = Person(
        env, AnswerSheet(Path("out").resolve(), "job <b>", "person"), "run", total, for_verdict, said.append
    )
    questions = [Query(n, lambda n=n: made.append(n) or random_play(env, 1, n)) for n in range(count)]
    (thread := threading.Thread(target=person.ask, args=(questions,), daemon=True)).start()
    wait_until(lambda: len(said) > 1)
    return person, said[0].split()[-1], thread


def scores():
    return [str(row.score) for row in read_answers(Path("out"))]


def test_answers_are_on_disk_at_once_can_be_changed_and_are_not_asked_again():
    person, address, thread = asking(environment(), 2, made := [])
    with closing(person):
        episodes = json.loads(request(f"{address}state")[1])["episodes"]
        assert len(json.loads(request(f"{address}media/{episodes[0]['file']}")[1])) == 2  # plots, as it cannot draw
        assert request(f"{address}answer/0", 7)[0] == 200 and scores() == ["7.0"]
        assert request(f"{address}answer/0", -1.5)[0] == request(f"{address}answer/1", None)[0] == 200
        thread.join(10)
        assert not thread.is_alive() and scores() == ["-1.5", "nan"]
    person, address, thread = asking(environment(), 3, made)
    with closing(person):
        assert made == [0, 1, 2] and request(f"{address}finish", None)[0] == 200
        thread.join(10)
        assert not thread.is_alive() and scores() == ["-1.5", "nan"]


def test_a_score_counts_for_the_verdict_only_if_it_is_about_that_very_episode():
    env, sheet = environment(), AnswerSheet(Path("out").resolve(), "job", "person")

    def asked(seed):
        with closing(Person(env, sheet, "run", 1, 1, lambda text: None)) as person:
            person.finish()
            person.ask([Query(0, lambda: random_play(env, 1, seed), for_verdict=True)])
            known = person.scores()
            person.answer(0, 10 + seed)
        return known

    assert [asked(0), asked(1), asked(0)] == [{0: None}, {0: None}, {0: 10}] and scores() == ["10.0", "11.0"]


def test_the_verdicts_questions_are_withdrawn_when_a_score_that_was_trained_on_changes():
    def act(text):
        if text.startswith("waiting"):
            waits.append(text)
            for number in range(6):
                person.answer(number, number * (-1) ** len(waits))

    env, waits, seeds = environment(), [], itertools.count()
    with closing(person := Person(env, AnswerSheet(Path("out").resolve(), "job", "person"), "run", 12, 6, act)):
        settings, demos = FeedbackSettings(judge="person", answers=12, rounds=1), random_play(env, 3, 99)
        queries = QuerySchedule(settings, person, demos, lambda *_: random_play(env, 1, next(seeds)), 100, 3)
        assert queries.ask(0, None)
        with pytest.raises(AnswersChanged):
            queries.compare(None, None, np.random.default_rng(0))


def test_a_tab_that_has_not_seen_a_score_does_not_overwrite_it():
    person, address, _ = asking(environment(), 2, [])
    with closing(person):
        as_both_tabs_saw_it = f"{address}answer/0?version={quote(person.state()['episodes'][0]['version'])}"
        assert request(as_both_tabs_saw_it, 7)[0] == 200
        status, body = request(as_both_tabs_saw_it, 9)
        assert status == 409 and b"is now 7" in body and scores() == ["7.0"]
        person.finish()


def test_only_the_page_itself_is_answered():
    person, address, _ = asking(environment(frames=True), 1, [])
    with closing(person):
        root, video = address.rsplit("/", 2)[0], person.state()["episodes"][0]["file"]
        assert root.startswith("http://127.0.0.1:") and request(f"{address}media/{video}")[1][4:8] == b"ftyp"
        refused = [
            request(f"{root}/"),
            request(f"{root}/wrong/answer/0", 1),
            request(f"{address}answer/0", 1, Origin="http://localhost:1"),
            request(f"{address}state", Host="other.invalid"),
            request(f"{address}media/{video.replace('.mp4', '.npz')}"),
            request(f"{address}media/..%2Fanswers.csv"),
            request(f"{address}answer/0", "9"),
            request(f"{address}answer/0", float("nan")),
            request(f"{address}answer/5", 1),
        ]
        assert [status for status, _ in refused] == [403, 403, 403, 400, 404, 404, 400, 400, 404]
        assert scores() == []
        person.finish()


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM", "/usr/bin/chromium"))


@pytest.mark.browser
def test_no_slip_loses_a_score(browser):
    from playwright.sync_api import expect

    person, address, _ = asking(environment(frames=True), 9, [], total=15, for_verdict=6)
    page, other = (browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True) for _ in range(2))

    def at(number, *saved, tab=page):
        expect(tab.locator("#title")).to_have_text(f"Episode {number}")
        wait_until(lambda: scores() == [*map(str, saved)], 5)

    with closing(person):
        page.goto(address)
        at(1)
        page.keyboard.type("1,200\n")
        page.wait_for_timeout(1200)
        expect(page.locator("#unsaved")).to_contain_text("no thousands separator")
        page.fill("#score", "")
        page.keyboard.type("7,5\n\n60\n")  # a decimal comma, a double Enter, and no wait for the server
        at(3, 7.5, 60.0)
        page.dblclick("#skip")
        at(4, 7.5, 60.0, "nan")
        page.keyboard.type("40")
        page.hover("#score")
        page.mouse.wheel(0, 300)
        page.keyboard.type("n")
        at(5, 7.5, 60.0, "nan", 40.0)
        page.wait_for_timeout(700)
        page.keyboard.type("ps")
        expect(page.locator("#unsaved")).to_contain_text("first empty the field")
        page.keyboard.type("n")

        other.goto(address)
        at(5, 7.5, 60.0, "nan", 40.0, tab=other)
        other.keyboard.type("1")
        page.keyboard.type("55\n")
        at(6, 7.5, 60.0, "nan", 40.0, 55.0)
        other.wait_for_timeout(700)
        other.keyboard.type("\n")
        expect(other.locator("#unsaved")).to_contain_text("is now 55")
        at(5, 7.5, 60.0, "nan", 40.0, 55.0, tab=other)
        other.keyboard.type("\n")
        at(6, 7.5, 60.0, "nan", 40.0, 1.0, tab=other)

        sizes = page.evaluate("[...document.querySelectorAll('video')].map(video => video.clientWidth)")
        assert len(sizes) == 4 and len(set(sizes)) == 1
        wait_until(lambda: page.evaluate("document.querySelector('#shown video').currentTime"), 5)
        page.tap("#shown video")
        assert page.evaluate("document.querySelector('#shown video').paused")

        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
        page.fill("#score", "80")
        page.click("#finish")
        expect(page.locator("#status")).to_contain_text("That was all")
        assert scores()[5:] == ["80.0"] and "NO VERDICT" in asked[0]


@pytest.mark.browser
def test_one_key_says_whether_an_episode_worked(browser):
    from playwright.sync_api import expect

    person, address, _ = asking(environment(), 5, [], total=5)
    page = browser.new_page(viewport={"width": 390, "height": 800})
    with closing(person):
        page.goto(address)
        presses = (lambda: page.keyboard.type("yy"), lambda: page.keyboard.type("X"), lambda: page.dblclick("#worked"))
        for number, press in enumerate(presses, 1):
            expect(page.locator("#title")).to_have_text(f"Episode {number}")
            press()
            page.wait_for_timeout(700)
        page.keyboard.type("7x")
        expect(page.locator("#unsaved")).to_contain_text("first empty the field")
        wait_until(lambda: scores() == ["100.0", "0.0", "100.0"], 5)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        person.finish()


@pytest.mark.browser
@pytest.mark.parametrize(("width", "env"), [(1280, "Pendulum-v1"), (390, toy.ID)])
def test_a_whole_run_by_keyboard_with_a_reload_a_kill_and_a_restart(browser, width, env):
    from playwright.sync_api import expect

    episodes = random_play(environment(env), 3).episodes
    np.savez("d.npz", observations=episodes.storage, actions=episodes.actions, episode_lengths=episodes.lengths)
    settings = [word for one in (*SMALL, "policy.horizon=8", "feedback.rounds=2") for word in ("--set", one)]

    def begin():
        command = start(
            "learn", "--env", env, "--demos", "d.npz", "--out", "out", "--judge", "person", "--answers", 6, *settings
        )
        page.goto(next(found[0] for line in command.stderr if (found := re.search(r"http://\S+", line))))
        return command

    def answer(number, keys):
        expect(page.locator("#title")).to_have_text(f"Episode {number}", timeout=60_000)
        expect(page.locator("#score")).to_be_focused()
        page.keyboard.type(keys)

    page, fetched, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda one: fetched.append(one.url))
    page.on("pageerror", lambda error: errors.append(error))
    command = begin()
    try:
        answer(1, "50\n")
        answer(2, "s")
        answer(3, "")
        page.reload()
        answer(3, "20\n")
        answer(4, "")
        command.kill()
        expect(page.locator("#problem")).to_contain_text("same command again")
        command = begin()
        answer(4, "p")
        answer(3, "25.5\n")
        answer(4, "30")
        expect(page.locator("#anchors figure")).to_have_count(2)
        expect(page.locator("#left")).to_have_text("3 left, 1 in this round")
        if env == toy.ID:
            expect(page.locator("#shown polyline")).to_have_count(2)
        else:
            wait_until(lambda: page.evaluate("[...document.querySelectorAll('video')].every(v => v.currentTime)"))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(path=Path(os.environ.get("SCREENSHOTS", "."), f"judge-{width}.png"), full_page=True)
        page.keyboard.press("Enter")
        answer(5, "70\n")
        answer(6, "")
        page.on("dialog", lambda dialog: dialog.accept())
        page.click("#finish")
        expect(page.locator("#status")).to_contain_text("The run has ended. Verdict: ", timeout=60_000)
        assert command.wait(120) == 0
    finally:
        command.kill()
    assert scores() == ["50.0", "nan", "25.5", "30.0", "70.0"] and not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in fetched)
    assert "scored 4 episodes" in Path("out/summary.md").read_text(encoding="utf-8")
