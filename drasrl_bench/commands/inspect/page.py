"""`inspect`: one page on what a reward has learned."""

import base64
import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from drasrl_bench.base import InputError, printable, require_free, write_text
from drasrl_bench.commands.inspect import probes
from drasrl_bench.commands.trained_folder import TrainedFolder
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.pipeline.stages.demos import Demos
from drasrl_bench.pipeline.stages.ranked import Ranked
from drasrl_bench.results.report.style import STYLE

EPISODES, SHOWN_INPUTS, BEYOND = 10, 20, 99
BLUE, GREY = "#0072B2", "#8A8A8A"


def _chart(**labels: str) -> Any:
    axes = Figure(figsize=(4.6, 2.8), layout="constrained").subplots()
    axes.set(**labels)
    return axes


def _image(axes: Any) -> dict[str, str]:
    axes.figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return {
        "source": f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}",
        "alt": axes.get_title(),
    }


def _along(title: str, recording: Recording, learned: np.ndarray, limits: tuple[float, float]) -> dict[str, str]:
    axes = _chart(title=title, xlabel="step", ylabel="learned reward")
    lines = axes.plot(learned, color=BLUE, linewidth=1, label="learned")
    axes.set_ylim(*limits)
    if recording.rewards is not None and recording.rewards[: len(learned)].any():
        (twin := axes.twinx()).set_ylabel("true reward")
        lines += twin.plot(recording.rewards[: len(learned)], color=GREY, linewidth=0.8, linestyle="--", label="true")
        axes.figure.legend(handles=lines, loc="outside lower center", ncols=2)
    return _image(axes)


def _patches(key: str, found: list[probes.Response], frame: np.ndarray) -> dict[str, str]:
    axes = _chart(title=f"Where in {printable(key) or 'the frame'}".replace("$", r"\$"))
    sizes = np.reshape([response.size for response in found[: probes.PATCHES**2]], (probes.PATCHES, -1))
    axes.imshow(frame, cmap="gray", extent=(0, 1, 0, 1))
    axes.figure.colorbar(axes.imshow(sizes, cmap="inferno", alpha=0.55, extent=(0, 1, 0, 1), vmin=0), label="response")
    axes.set_axis_off()
    return _image(axes)


def _distance_charts(found: probes.Distances, first_length: int, edge: float) -> list[dict[str, str]]:
    spread = _chart(title="All states", xlabel="distance to the nearest state of training", ylabel="share within it")
    spread.ecdf(found.usual, color=GREY, linestyle="--", label="training, to other episodes")
    spread.ecdf(found.policy, color=BLUE, label="the policy")
    spread.figure.legend(loc="outside lower center", ncols=2)
    along = _chart(title="Along the policy's episode", xlabel="step", ylabel="distance")
    first = found.steps < first_length
    along.plot(found.steps[first], found.policy[first], color=BLUE, linewidth=1)
    along.axhline(edge, color=GREY, linestyle="--", label=f"{BEYOND}% of training states lie within this")
    along.set_ylim(bottom=0)
    along.figure.legend(loc="outside lower center")
    return [_image(spread), _image(along)]


def _by_ending(recording: Recording, learned: np.ndarray) -> list[tuple[str, int, float, float]]:
    """For each way in which episodes ended: its name, their number, and their mean length and learned return."""
    episodes = recording.episodes
    endings = np.where(episodes.terminated, "ended early", "ran out of time").astype(object)
    if recording.successes is not None:
        endings += np.where(recording.successes, ", with success", ", without success")
    totals = episodes.totals(learned)
    return [
        (name, int(own.sum()), episodes.lengths[own].mean(), totals[own].mean())
        for name in sorted(set(endings))
        for own in [endings == name]
    ]


def inspect(folder: TrainedFolder, env: str | None, out: Path, seed: int, force: bool) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: name the page's file, ending in .html.")
    (reward, header), rng = folder.model("reward"), np.random.default_rng(seed)
    if header.shaping is None:
        raise InputError(f"{folder.path}: `inspect` needs a run with RL. Give `learn` an --env, and no --until.")
    policy, model = folder.trained_policy()[0], reward.model
    if not (demos_folder := folder.artifact("demos")) or not (ranked_folder := folder.artifact("ranked")):
        raise InputError(
            f"{folder.path}: the episodes that this reward was trained on are not in the cache. Give the --cache that"
            " holds them, or run the job again with another --out."
        )
    require_free(out, force)
    environment, demos = folder.environment(header, env), npz.load(Demos.load(demos_folder).file)
    trained_on = Episodes.join([demos.episodes, replace(Ranked.load(ranked_folder).episodes(), noise_levels=None)])
    played = play(environment, policy.act, EPISODES, rng)

    shown = {"The first demonstration": demos, "An episode of the policy": played}
    firsts = [recording.episodes.first(1) for recording in shown.values()]
    rewards = [reward.label(first).rewards for first in firsts]
    low, high = np.concatenate(rewards).min(), np.concatenate(rewards).max()
    limits = low - 0.05 * (high - low) - 1e-6, high + 0.05 * (high - low) + 1e-6
    responses = probes.responses(model, header.spaces, trained_on, rng)
    distances = probes.distances(header.spaces, trained_on, played.episodes, rng)
    edge = float(np.percentile(distances.usual, BEYOND))
    images = header.spaces.images(demos.episodes.states(demos.episodes.lengths[:1] // 2))
    listed = responses[len(images) * probes.PATCHES**2 :]
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        charts = {
            "patches": [
                _patches(key, responses[index * probes.PATCHES**2 :], images[index][0, -1])
                for index, key in enumerate(header.spaces.image_shapes)
            ],
            "along": [_along(*pair, values, limits) for pair, values in zip(shown.items(), rewards, strict=True)],
            "distances": _distance_charts(distances, played.episodes.lengths[0], edge),
        }
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters["printable"] = printable
    page = templates.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        env=environment.spec.id,
        learner=header.plugin,
        responses=sorted(listed, key=lambda response: -response.size)[:SHOWN_INPUTS],
        unlisted=max(0, len(listed) - SHOWN_INPUTS),
        sees_actions=model.uses_actions,
        means=[values.mean() for values in rewards],
        endings=_by_ending(played, reward.label(played.episodes).rewards),
        offset=reward.shaping.offset,
        beyond=(distances.policy > edge).mean(),
        within=BEYOND,
        episodes=EPISODES,
        **charts,
    )
    write_text(out, page)
