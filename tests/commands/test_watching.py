"""`play`, `inspect`, and the report's videos of a user's environment."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
import torch

import odd_spaces
from drasrl_bench.api import RewardModel
from drasrl_bench.commands.inspect import probes
from support import QUICKLY, environment, random_play, run_here, tiny_suite, write

ECHO = "--env", "odd_spaces:Echo-v0", "--env-kwarg", "kind=dict"


@pytest.fixture
def learned(cli):
    cli("demos", "record", *ECHO, "--policy", "odd_spaces:echo", "--out", "demos.npz")
    assert cli("learn", *ECHO, "--demos", "demos.npz", "--out", "out", *QUICKLY, "--set", "reward.actions=true")[0] == 0


def test_from_no_data_to_a_video_a_page_and_a_report(cli, learned, monkeypatch):
    status, _, err = cli("play", "out", "--video", "both.mp4", "--episodes", 2)
    assert status == 0 and len(re.findall("returns of the policy: -.* and of the clone: -", err)) == 2
    about, *frames = imageio_ffmpeg.read_frames("both.mp4")
    width, height = about["size"]
    image = np.frombuffer(frames[-1], np.uint8).reshape(height, width, 3)
    assert len(frames) == 20 and np.allclose(image[height // 2, [width // 4, -width // 4]], (200, 30, 30), atol=12)
    assert cli("play", "out", "--video", "both.mp4")[0] == 2

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert cli("play", "out")[0] == 0

    assert cli("inspect", "out", "--out", "page.html")[0] == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count("<img") == 4 and all(name in page for name in ("goal[0]", "goal[1]", "mode", "action[1]"))
    assert "ran out of time</th><td>10</td>" in page

    shutil.copytree("out/learn", "elsewhere")
    assert cli("report", "elsewhere")[0] == 0
    assert Path("report.html").read_text(encoding="utf-8").count("<video") == 2

    shutil.rmtree("out/.cache")
    status, _, err = cli("inspect", "out", "--out", "other.html")
    assert status == 2 and "not in the cache" in err

    shutil.copy(odd_spaces.__file__, "out")
    with chdir("out"):
        status, _, err = cli("play", ".", "--video", "x.mp4")
    assert status == 2 and "unless you name it" in err


def test_an_environment_that_cannot_draw_says_so(cli):
    run_here(tiny_suite("unseen: false"))
    write("old.mp4", "kept")
    status, _, err = cli("play", "results/tiny/Cart/DRASRL/seed-0", "--video", "old.mp4", "--force")
    assert status == 2 and "render_modes" in err and Path("old.mp4").read_text() == "kept"


def test_a_game_is_shown_in_colour_and_scored_as_it_is_played():
    env = environment("ALE/Breakout-v5", max_episode_steps=300)
    shown = list(env.watch(lambda observations: np.array([3]), 0))
    assert shown[0][0].shape == (210, 160, 3) and len({image.tobytes() for image, _ in shown}) > 20


class Known(RewardModel):
    uses_actions = True

    def encode(self, observations, actions):
        return -3 * observations[:, 1] + 0 * torch.ones(len(actions))


def test_the_responses_of_a_known_reward():
    env, rng = environment(), np.random.default_rng(0)
    found = {each.name: each for each in probes.responses(Known(), env.spaces, random_play(env, 30).episodes, rng)}
    # The mean gap between two uniform numbers is 2/√3 of their standard deviation.
    assert found["observation[1]"].size == pytest.approx(2 / 3**0.5, rel=0.05)
    assert found["observation[1]"].trend == pytest.approx(-1)
    assert found["observation[0]"].size == found["action[0]"].size == 0


def test_states_that_were_never_seen_lie_far_and_others_near():
    env, rng = environment(), np.random.default_rng(0)
    seen, alike, far = (random_play(env, count, seed).episodes for seed, count in enumerate((40, 5, 5)))
    far.storage[:, 1] += 3
    for played, share in ((alike, 0), (far, 1)):
        found = probes.distances(environment().spaces, seen, played, rng)
        assert (found.policy > np.percentile(found.usual, 99)).mean() == pytest.approx(share, abs=0.04)
