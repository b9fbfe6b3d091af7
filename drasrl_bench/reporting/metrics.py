"""Every metric, each one function: of a result, or of the episodes that a reward has labelled."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np

from drasrl_bench.reporting import statistics
from drasrl_bench.reporting.results import Result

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
    title: str
    of: Callable[[Result], float | None]
    fraction: bool
    """It lies within ±1, and is shown with three decimals."""
    ranked: bool
    """More is better."""


METRICS: dict[str, Metric] = {}
REWARD_METRICS: dict[str, Callable[[Labelled], float | None]] = {}
"""The stage `quality` works these out, and keeps them in the result."""

FunctionT = TypeVar("FunctionT", bound=Callable[..., float | None])


def metric(title: str, fraction: bool = False, ranked: bool = True) -> Callable[[FunctionT], FunctionT]:
    def register(function: FunctionT) -> FunctionT:
        METRICS[function.__name__.rstrip("_")] = Metric(title, function, fraction, ranked)
        return function

    return register


def reward_metric(title: str, ranked: bool = True) -> Callable[[FunctionT], FunctionT]:
    def register(function: FunctionT) -> FunctionT:
        REWARD_METRICS[name := function.__name__] = function
        METRICS[name] = Metric(title, lambda result: getattr(result.quality, name, None), True, ranked)
        return function

    return register


@metric("true return")
def return_(result: Result) -> float | None:
    return result.mean_return


@metric("normalised return (random play 0, its own demonstrations 1)")
def normalized(result: Result) -> float | None:
    ours, random, demos = result.mean_return, result.random_return, result.demo_return
    if ours is None or random is None or demos is None or demos <= random:
        return None
    return (ours - random) / (demos - random)


@reward_metric("Pearson's r of learned and true episode returns")
def pearson(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.totals(episodes.learned), episodes.totals(episodes.true))


@reward_metric("Spearman's rank correlation of learned and true episode returns")
def spearman(episodes: Labelled) -> float | None:
    return statistics.spearman(episodes.totals(episodes.learned), episodes.totals(episodes.true))


@reward_metric("Pearson's r over the unseen episodes alone")
def pearson_unseen(episodes: Labelled) -> float | None:
    learned, true = (episodes.totals(steps)[episodes.unseen] for steps in (episodes.learned, episodes.true))
    return statistics.pearson(learned, true)


@reward_metric("Pearson's r over the unseen episodes, with length regressed out of both returns")
def pearson_partial(episodes: Labelled) -> float | None:
    learned, true = (episodes.totals(steps)[episodes.unseen] for steps in (episodes.learned, episodes.true))
    return statistics.partial_correlation(learned, true, episodes.lengths[episodes.unseen])


@reward_metric(f"Pearson's r of learned and true rewards summed over each {LOCAL_STEPS} unseen steps")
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


@reward_metric("Pearson's r of learned and true rewards, step by step")
def pearson_step(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.learned, episodes.true)


@reward_metric("Pearson's r of shaped and true episode returns")
def pearson_shaped(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.totals(episodes.shaped), episodes.totals(episodes.true))


@reward_metric("Pearson's r of episode length and true return", ranked=False)
def pearson_length(episodes: Labelled) -> float | None:
    return statistics.pearson(episodes.lengths, episodes.totals(episodes.true))


@metric("Pearson's r of a window's noise level and its neighbours' under t-SNE", fraction=True)
def feature_order(result: Result) -> float | None:
    if not (result.quality and (points := result.quality.embedding)):
        return None
    return statistics.neighbour_correlation(list(zip(points.x, points.y, strict=True)), points.point_levels)


@metric("episode length", ranked=False)
def length(result: Result) -> float | None:
    return fmean(result.lengths) if result.lengths else None


@metric("share of episodes that succeed", fraction=True)
def success_rate(result: Result) -> float | None:
    return result.success_rate


@metric("environment steps that the method took", ranked=False)
def env_steps(result: Result) -> float | None:
    if result.env_steps is None:
        return None
    return sum(result.env_steps.get(name, 0) for name, stage in result.stages.items() if stage.learning)


@metric("episodes whose order a judge or the user gave", ranked=False)
def answers(result: Result) -> float | None:
    return result.feedback.answers + result.feedback.scored if result.feedback else 0


@metric("seconds of computing, shared stages included", ranked=False)
def seconds(result: Result) -> float | None:
    return sum(stage.seconds for stage in result.stages.values())


def headline(results: Iterable[Result]) -> str:
    """A correlation that does not depend on the reward's zero, which a ranking loss leaves free."""
    unstandardized = any(result.setting("shaping.normalize") == "none" for result in results)
    return "pearson_local" if unstandardized else "pearson_shaped"


def measure_names(results: Iterable[Result]) -> list[str]:
    """The metrics that the environments' `info` gives: each number's mean over steps, and its last value."""
    names = dict.fromkeys(name for result in results for name in result.info)
    return [
        f"{'info.' * (name in METRICS or name in _COLUMNS)}{name}{part}" for name in names for part in ("", ".last")
    ]


def metric_named(name: str) -> Metric:
    """One of `METRICS`, or of `measure_names`."""
    if name in METRICS:
        return METRICS[name]

    def of(result: Result) -> float | None:
        for key in (name, name.removeprefix("info.")):
            if key in result.info:
                return fmean(result.info[key].mean)
            if key.removesuffix(".last") in result.info:
                return fmean(result.info[key.removesuffix(".last")].last)
        return None

    title = (
        f"{name.removesuffix('.last')}, at an episode's end" if name.endswith(".last") else f"{name}, mean over steps"
    )
    return Metric(title, of, fraction=False, ranked=False)
