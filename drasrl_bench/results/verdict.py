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

    @property
    def behind(self) -> bool:
        """The policy did less well, whether or not that is significant. `learn` then ships the clone."""
        return self.lead is not None and self.lead.mean < 0


def _successes(played: Played) -> np.ndarray | None:
    count = len(played.lengths)
    return None if played.success_rate is None else 1.0 * (np.arange(count) < round(played.success_rate * count))


def _prevails(success: statistics.Lead, other: statistics.Lead) -> bool:
    """It is decisive, or points the other way by half its margin. Where success ends an episode, failures earn more."""
    contradicts = (
        success.mean * other.mean < 0
        and success.high is not None
        and abs(success.mean) > (success.high - success.mean) / 2
    )
    return success.verdict != "unclear" or contradicts


def verdict_on(policy: Played, clone: Played, scores: Mapping[str, Sequence[float]]) -> Comparison:
    """By success where that prevails, and else by the first measure there is. A reward that is all 0 is none."""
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
    measure = next(iter(leads))
    if (success := leads.get("success rate")) and _prevails(success, leads[measure]):
        measure = "success rate"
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
