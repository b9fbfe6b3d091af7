"""Every metric, each one function: of a result, or of the episodes that a reward has labelled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np

from drasrl_bench.base import InputError, suggest
from drasrl_bench.results import statistics
from drasrl_bench.results.files import Result

LOCAL_STEPS = 40
_COLUMNS = ("suite", "env", "method", "seed", "demo_return", "random_return", "warnings", "file")


@dataclass(frozen=True, eq=False)
class Labelled:
    """The ranked episodes and then the unseen ones, end to end. The first four are (steps,) rewards."""

    learned: np.ndarray
    shaped: np.ndarray
    true: np.ndarray
    clipped: np.ndarray
    """The true reward as agents are trained on it."""
    lengths: np.ndarray
    unseen: np.ndarray
    """(episodes,) truth values."""

    def totals(self, rewards: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rewards, np.cumsum(self.lengths) - self.lengths)


@dataclass(frozen=True)
class Metric:
    column: str
    title: str
    """What it is, as a caption says it."""
    of: Callable[[Result], float | None]
    fraction: bool
    """It is of the order of 1, and is shown with three decimals."""
    ranked: bool
    """More is better."""


METRICS: dict[str, Metric] = {}
REWARD_METRICS: dict[str, Callable[[Labelled], float | None]] = {}
"""The stage `quality` works these out, and keeps them in the result."""

FunctionT = TypeVar("FunctionT", bound=Callable[..., float | None])


def metric(column: str, title: str, fraction: bool = False, ranked: bool = True) -> Callable[[FunctionT], FunctionT]:
    def register(function: FunctionT) -> FunctionT:
        METRICS[function.__name__.rstrip("_")] = Metric(column, title, function, fraction, ranked)
        return function

    return register


def reward_metric(column: str, title: str, ranked: bool = True) -> Callable[[FunctionT], FunctionT]:
    def register(function: FunctionT) -> FunctionT:
        REWARD_METRICS[name := function.__name__] = function
        METRICS[name] = Metric(column, title, lambda result: getattr(result.quality, name, None), True, ranked)
        return function

    return register


@metric("Return", "true return")
def return_(result: Result) -> float | None:
    return result.mean_return


@metric("Normalised return", "normalised return (random play 0, demonstrations 1)")
def normalized(result: Result) -> float | None:
    ours, random, demos = result.mean_return, result.random_return, result.demo_return
    if ours is None or random is None or demos is None or demos <= random:
        return None
    return (ours - random) / (demos - random)


@reward_metric("Pearson r, raw return", "Pearson r of learned and true return")
def pearson(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.totals(episodes.learned), episodes.totals(episodes.true))


@reward_metric("Spearman ρ", "Spearman rank correlation of learned and true return")
def spearman(episodes: Labelled) -> float | None:
    return statistics.spearman(episodes.totals(episodes.learned), episodes.totals(episodes.true))


@reward_metric("Pearson r, unseen", "Pearson r of learned and true return over the unseen episodes")
def pearson_unseen(episodes: Labelled) -> float | None:
    learned, true = (episodes.totals(steps)[episodes.unseen] for steps in (episodes.learned, episodes.true))
    return statistics.pearson(learned, true)


@reward_metric("Partial r", "Pearson r over the unseen episodes, with length regressed out of both returns")
def pearson_partial(episodes: Labelled) -> float | None:
    learned, true = (episodes.totals(steps)[episodes.unseen] for steps in (episodes.learned, episodes.true))
    return statistics.partial_correlation(learned, true, episodes.lengths[episodes.unseen])


@reward_metric(
    f"Pearson r, {LOCAL_STEPS} steps", f"Pearson r of learned and true reward summed over {LOCAL_STEPS} unseen steps"
)
def pearson_local(episodes: Labelled) -> float | None:
    owner = np.arange(len(episodes.lengths)).repeat(episodes.lengths)
    first = np.arange(len(owner) - LOCAL_STEPS + 1)
    first = first[(owner[first] == owner[first + LOCAL_STEPS - 1]) & episodes.unseen[owner[first]]]
    if not len(first):
        return None
    windows = (
        np.lib.stride_tricks.sliding_window_view(steps, LOCAL_STEPS) for steps in (episodes.learned, episodes.clipped)
    )
    return statistics.pearson(*(some.sum(axis=1)[first] for some in windows))


@reward_metric("Pearson r, per step", "Pearson r of learned and true reward per step")
def pearson_step(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.learned, episodes.true)


@reward_metric("Pearson r, shaped return", "Pearson r of shaped and true return")
def pearson_shaped(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.totals(episodes.shaped), episodes.totals(episodes.true))


@reward_metric("Pearson r, episode length", "Pearson r of episode length and true return", ranked=False)
def pearson_length(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.lengths, episodes.totals(episodes.true))


@metric("Feature order", "Pearson r of a window's noise level and its neighbours' under t-SNE", fraction=True)
def feature_order(result: Result) -> float | None:
    if not (result.quality and (points := result.quality.embedding)):
        return None
    return statistics.neighbour_correlation(list(zip(points.x, points.y, strict=True)), points.point_levels)


@metric("Idle pay", "shaped return of doing nothing, as a share of a demonstration's", fraction=True, ranked=False)
def idle_pay(result: Result) -> float | None:
    return getattr(result.quality, "idle_pay", None)


@metric("Episode length", "episode length", ranked=False)
def length(result: Result) -> float | None:
    return fmean(result.lengths) if result.lengths else None


@metric("Success rate", "success rate", fraction=True)
def success_rate(result: Result) -> float | None:
    return result.success_rate


@metric("Environment steps", "environment steps that the method took", ranked=False)
def env_steps(result: Result) -> float | None:
    if result.env_steps is None:
        return None
    return sum(result.env_steps.get(name, 0) for name, stage in result.stages.items() if stage.learning)


@metric("Answers", "episodes whose order a judge or the user gave", ranked=False)
def answers(result: Result) -> float | None:
    return result.feedback.answers + result.feedback.scored if result.feedback else 0


@metric("Seconds", "seconds of computing, shared stages included", ranked=False)
def seconds(result: Result) -> float | None:
    return sum(stage.seconds for stage in result.stages.values())


def main_correlation(results: Iterable[Result]) -> str:
    """A correlation that does not depend on the reward's zero, which a ranking loss leaves free."""
    unstandardized = any(result.setting("shaping.normalize") == "none" for result in results)
    return "pearson_local" if unstandardized else "pearson_shaped"


def measure_names(results: Iterable[Result]) -> list[str]:
    """The metrics that the environments' `info` gives: each number's mean over steps, and its last value."""
    names = dict.fromkeys(name for result in results for name in result.info)
    return [
        f"{'info.' * (name in METRICS or name in _COLUMNS)}{name}{part}" for name in names for part in ("", ".last")
    ]


def logged_names(results: Iterable[Result]) -> list[str]:
    """The metrics that plugins logged, as `STAGE:NAME`."""
    logged = ((stage, series) for result in results for stage, series in result.logged.items())
    return list(dict.fromkeys(f"{stage}:{name}" for stage, series in logged for name in series))


def resolved(name: str, results: Sequence[Result]) -> str:
    """The metric that a user means. A logged value needs no stage before it, if it is the learner's or unambiguous."""
    known, logged = [*METRICS, *measure_names(results)], logged_names(results)
    if name in known or name in logged:
        return name
    matches = [one for one in logged if one.partition(":")[2] == name]
    if len(matches) == 1 or f"reward:{name}" in matches:
        return matches[0] if len(matches) == 1 else f"reward:{name}"
    if matches:
        raise InputError(f"--metric {name}: several stages logged it. Write one of {', '.join(matches)}.")
    raise InputError(f"--metric {name}: there is no such metric. {suggest(name, [*known, *logged])}")


def metric_named(name: str) -> Metric:
    """One of `METRICS`, `measure_names` or `logged_names`."""
    if name in METRICS:
        return METRICS[name]

    stage, _, logged = name.partition(":")

    def of(result: Result) -> float | None:
        if (series := result.logged.get(stage, {}).get(logged)) and series.values:
            return series.values[-1]
        for key in (name, name.removeprefix("info.")):
            if key in result.info:
                return fmean(result.info[key].mean)
            if key.removesuffix(".last") in result.info:
                return fmean(result.info[key.removesuffix(".last")].last)
        return None

    if logged:
        title = f"last {logged} logged by the stage {stage}"
    else:
        title = (
            f"last {name.removesuffix('.last')} of an episode" if name.endswith(".last") else f"mean {name} per step"
        )
    return Metric(name, title, of, fraction=False, ranked=False)
