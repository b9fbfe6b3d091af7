"""Whether a policy is better than its clone, by the one test of significance, over evaluation episodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from drasrl_bench.results import statistics
from drasrl_bench.results.files import Played, Result
from drasrl_bench.results.groups import Group

Verdict = Literal["better", "worse", "unclear", "unknown"]


class Comparison(NamedTuple):
    verdict: Verdict
    measure: str | None = None
    lead: statistics.Lead | None = None


def _successes(played: Played) -> np.ndarray | None:
    count = len(played.lengths)
    return None if played.success_rate is None else 1.0 * (np.arange(count) < round(played.success_rate * count))


def verdict_on(policy: Played, clone: Played, scores: Mapping[str, Sequence[float]]) -> Comparison:
    """By success where that is decisive, and else by the first measure there is. A reward that is all 0 is none."""
    returns = (
        (policy.returns, clone.returns) if any([*(policy.returns or ()), *(clone.returns or ())]) else (None, None)
    )
    sides = {
        "true return": returns,
        "success rate": (_successes(policy), _successes(clone)),
        "score from the judge": (scores.get("policy") or None, scores.get("clone") or None),
    }
    leads = {name: statistics.lead([a], [b]) for name, (a, b) in sides.items() if a is not None and b is not None}
    if not leads:
        return Comparison("unknown")
    # A reward only stands for the task. A policy that learned from yes or no may succeed without collecting it.
    decisive = "success rate" in leads and leads["success rate"].verdict != "unclear"
    measure = "success rate" if decisive else next(iter(leads))
    return Comparison(leads[measure].verdict, measure, leads[measure])


def verdict_of(result: Result) -> Comparison | None:
    """None for a job that has no clone or no policy to compare."""
    if result.clone is None or not result.lengths:
        return None
    return verdict_on(result.played, result.clone, result.feedback.final if result.feedback else {})


def below_their_clones(groups: Sequence[Group]) -> Iterator[str]:
    """A warning for each learned method with a seed whose verdict is `worse`."""
    for group in filter(lambda group: group.learned, groups):
        found = {result.seed: verdict_of(result) for result in group.results}
        if worse := {str(seed): one.measure for seed, one in found.items() if one and one.verdict == "worse"}:
            seeds, measure = (
                f"seed{'s' * (len(worse) > 1)} {', '.join(worse)}",
                " or ".join(sorted(map(str, set(worse.values())))),
            )
            yield f"Warning: in {group.env}, {group.method} ends below its clone in {measure}, on {seeds}."
