"""How far `learn`'s defaults get on the suite `tasks`, on scales that its tasks share."""

from collections.abc import Sequence
from statistics import fmean, median

from drasrl_bench.results.grids import EMPTY, Grid
from drasrl_bench.results.groups import Group

ALONE, JUDGED = "drasrl", ("drasrl-feedback", "drasrl-sloppy")


def by_task(groups: Sequence[Group]) -> dict[str, dict[str, Group]]:
    own = [found for found in groups if found.suite == "tasks"]
    return {one.env: {other.method: other for other in own if other.env == one.env} for one in own}


def gain(value: float, task: dict[str, Group]) -> float:
    """The share of the way from the demonstrations to `true-reward`."""
    demos = fmean(task["true-reward"].demo_returns)
    return (value - demos) / (fmean(task["true-reward"].values("return")) - demos)


def lead_over_the_clone(found: Group) -> float:
    """As a share of the way from random play to the clone."""
    clone = fmean(fmean(result.clone.returns) for result in found.results)
    return (fmean(found.values("return")) - clone) / (clone - fmean(result.random_return for result in found.results))


def gain_table(groups: Sequence[Group]) -> Grid:
    tasks, methods = by_task(groups), (ALONE, *JUDGED)
    gains = {env: [gain(fmean(task[name].values("return")), task) for name in methods] for env, task in tasks.items()}
    rows = [["Task", "Gain with no answers", "With 100", "With 100 noisy ones", "Lead over the clone with no answers"]]
    for env, task in tasks.items():
        rows.append([env, *(f"{value:.0%}" for value in gains[env]), f"{lead_over_the_clone(task[ALONE]):+.2f}"])
    rows.append(["Median", *(f"{median(column):.0%}" for column in zip(*gains.values(), strict=True)), EMPTY])
    return Grid.of("", rows)
