import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from drasrl_bench.commands.report import known_departures
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results import latex
from drasrl_bench.results.departures import in_force
from drasrl_bench.results.grids import Grid
from drasrl_bench.results.groups import group
from drasrl_bench.results.report import curves, figures, videos
from drasrl_bench.training.curve import ReturnCurve
from drasrl_learners import DRASRL
from support import ROOT, made_up_result, run_here, tiny_suite

HOSTILE = "A_b & 50% <x> =1+1"


def hostile_results():
    methods = f"{{'{HOSTILE}': {{reward: {{learner: drex}}}}, '$\\bad{{ <script>~^#λ 語': {{baseline: true-reward}}}}"
    run_here(tiny_suite(f"quality: {{embedding: 5}}\nmethods: {methods}"))


def test_the_report_is_made_from_result_files_alone_and_names_stay_text(cli):
    hostile_results()
    shutil.rmtree("results/.cache")
    status, _, err = cli("report", "results", "--out", "deep/report.html")
    page = Path("deep/report.html").read_text(encoding="utf-8")
    assert status == 0 and "A_b &amp; 50% &lt;x&gt; =1+1" in page and "<script" not in page and "<x>" not in page
    # Three curves, two scatters, one embedding and the clone's noise.
    assert (
        page.count("<img")
        == len(list(Path("deep/report-files").glob("*.pdf")))
        == len(list(Path("deep/report-files").glob("*.svg")))
        == 8
    )
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert "Beside the paper" not in page and "Losses" in page
    assert "never imports code" in err and "No videos of Cart" in page


def test_without_opengl_the_install_line_is_given(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert "apt install libosmesa6" in videos.draw({"id": "Hopper-v5"}, [{"poses": [[0, 1.25, 0, 0, 0, 0]]}])


def test_an_atari_video_needs_no_opengl():
    (video,) = videos.draw({"id": "ALE/Pong-v5"}, [{"seed": 0, "actions": [0, 2, 3]}])
    assert video[4:8] == b"ftyp"


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    status, _, err = cli("report", "results")
    assert status == 2 and 'pip install -c constraints.txt ".[report]"' in err


@pytest.mark.browser
def test_the_camera_follows_a_robot_that_has_run_far():
    (video,) = videos.draw({"id": "HalfCheetah-v5"}, [{"poses": [[0] * 9, [20] + [0] * 8]}])
    Path("clip.mp4").write_bytes(video)
    _, *frames = imageio_ffmpeg.read_frames("clip.mp4")
    pixels = np.array([np.frombuffer(frame, np.uint8).reshape(-1, 3) for frame in frames], dtype=int)
    near, far = (pixels[..., 0] - pixels[..., 2] > 30).sum(axis=1)  # only the robot is orange
    assert near > 100 and far == pytest.approx(near, rel=0.3)


def test_a_latex_table_that_is_too_wide_goes_on_in_another_with_no_cell_lost():
    rows = [["Reward", *(f"measure {n}" for n in range(30))], ["ours", *(f"{n},000" for n in range(30))]]
    text = latex.latex(Grid.of("Wide", rows, ["A note."]))
    lines = [line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if line.startswith("ours")]
    assert len(lines) > 1 and [cell for line in lines for cell in line[1:]] == rows[1][1:]
    assert text.count("A note.") == 1 and len(set(re.findall(r"\\label\{.*\}", text))) == len(lines)


@pytest.mark.browser
def test_the_latex_tables_compile(cli):
    hostile_results()
    made_up_result("".join(map(chr, range(0xA1, 0x180))), suite="letters")
    made_up_result("Dvor\u030cák", suite="name")
    for env, method in itertools.product(range(9), range(9)):
        made_up_result(f"a-learner-{method}", env=f"SomeEnvironment{env}-v0", suite="wide")
    cli("report", "results", "--no-videos")
    Path("printed.tex").write_text(cli("table", "results", "--format", "latex", "--published")[1], encoding="utf-8")
    inputs = "".join(
        f"\\input{{{path.as_posix()}}}\\clearpage\n"
        for path in [Path("printed.tex"), *Path("report-files").glob("*.tex")]
    )
    Path("all.tex").write_text(
        f"\\documentclass[twocolumn]{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{inputs}\\end{{document}}\n"
    )
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"],
        capture_output=True,
        errors="replace",
        check=False,
    )
    assert compiled.returncode == 0, compiled.stdout[-2000:]
    assert not re.search(r"too wide.*\n \[\]\[\]", compiled.stdout)  # as pdfLaTeX shows a table that is too wide
    assert (
        "b & 50% <x> =1+1"
        in subprocess.run(["pdftotext", "all.pdf", "-"], capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.browser
def test_the_report_of_quick_in_a_browser_with_no_network(cli):
    """Screenshots go to $SCREENSHOTS, if that is set."""
    from playwright.sync_api import sync_playwright

    assert cli("report", ROOT / "results/reference/quick")[0] == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        for name, width in (("wide", 1280), ("narrow", 375)):
            page, complaints = (
                browser.new_context(viewport={"width": width, "height": 900}, offline=True).new_page(),
                [],
            )
            page.on("console", complaints.append)
            page.on("pageerror", complaints.append)
            page.on("requestfailed", complaints.append)
            page.goto(Path("report.html").resolve().as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            assert page.locator("img").count() == 10 and page.locator("video").count() == 5
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.width >= 300)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            for video in page.locator("video").all():
                video.scroll_into_view_if_needed()
                for _ in range(100):
                    if video.evaluate("video => video.currentTime") > 0.2:
                        break
                    page.wait_for_timeout(100)
                else:
                    pytest.fail("a video does not play")
            page.screenshot(path=Path(os.environ.get("SCREENSHOTS", "."), f"{name}.png"), full_page=True)
            assert not complaints


def test_no_method_is_dropped_from_the_curves_and_each_table_and_figure_has_a_link(cli):
    curve = {"steps": [1, 2], "true_return": [0, 1], "learned_return": None}
    for number in range(9):
        made_up_result(f"m{number}", curve=curve, position=(0, number), headline=True)
    made_up_result(suite="aside", curve=curve)
    assert cli("report", "results", "--no-videos")[0] == 0
    drawn = "".join(path.read_text(encoding="utf-8") for path in Path("report-files").glob("*.svg"))
    assert re.findall(r"<!-- +(m\d) -->", "".join(sorted(re.findall("<!-- +m. -->", drawn)))) == [
        f"m{n}" for n in range(9)
    ]
    page = Path("report.html").read_text(encoding="utf-8")
    assert page.index("Suite s<") < page.index("Other suites<") and "Lead over m0" in page
    assert set(re.findall(r'<(?:h4|figure) id="([^"]*)"', page)) < set(re.findall(r'href="#([^"]*)"', page))


def test_a_video_is_drawn_once(cli, monkeypatch):
    asked = []
    monkeypatch.setattr(videos.filming, "draw", lambda spec, clips: asked.extend(clips) or [b"film"] * len(clips))
    for method, seed in (("A", 1), ("B", 2)):
        made_up_result(method, clips={"policy": {"seed": seed}})
        assert cli("report", "results")[0] == 0
    assert asked == [{"seed": 1}, {"seed": 2}] and Path("report.html").read_text(encoding="utf-8").count("<video") == 2


def test_a_subclass_departs_from_the_paper_as_its_parent_does():
    settings = {"reward": DRASRL.Config().model_dump() | {"learner": "variant"}}
    other = {"reward": {"learner": "other", "unit_features": True}}
    known = known_departures(Registry())
    found = [in_force(group([made_up_result(env="Hopper-v5", settings=one)]), known) for one in (settings, other)]
    assert "reward.unit_features" in [row[0] for row in found[0]] and not found[1]


def test_a_band_is_the_seeds_mean_and_standard_deviation():
    steps, mean, spread = curves.band([([0, 10], [0, 10]), ([2, 10], [4, 12])])
    assert (steps[0], steps[-1]) == (2, 10) and np.allclose(mean, steps + 1) and np.allclose(spread, 2**0.5)


def test_a_run_in_which_no_episode_ends_has_a_curve_of_rewards():
    curve = ReturnCurve(2, 8)
    curve.add(np.arange(8.0).reshape(4, 2), np.ones((4, 2)), np.zeros((4, 2), bool))
    points = curve.points()
    assert points.per_step and (points.steps, points.true_return) == ([2, 4, 6, 8], [0.5, 2.5, 4.5, 6.5])
    figure = curves.returns(group([made_up_result(curve=points)]), {"A": "red"}, per_step=True)
    assert figure.axes[0].get_ylabel() == "true reward a step"


def test_the_gain_is_drawn_against_the_demonstrations():
    results = [made_up_result(env=f"E{level}", returns=[3 * level], demo_returns=[level]) for level in (20, 10)]
    assert figures.gains(group(results), {"A": "red"}).axes[0].lines[0].get_xydata().tolist() == [[10, 30], [20, 60]]
    assert figures.gains(group(results[:1]), {"A": "red"}) is None
