"""Whether a policy is better than its clone, by the one test of significance, over evaluation episodes."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from drasrl_bench.results import statistics
from drasrl_bench.results.files import Played

Verdict = Literal["better", "worse", "unclear", "unknown"]


class Comparison(NamedTuple):
    verdict: Verdict
    measure: str | None = None
    lead: statistics.Lead | None = None


def _successes(played: Played) -> np.ndarray | None:
    count = len(played.lengths)
    return None if played.success_rate is None else 1.0 * (np.arange(count) < round(played.success_rate * count))


def verdict_on(policy: Played, clone: Played, scores: Mapping[str, Sequence[float]]) -> Comparison:
    """By the first measure that there is. A reward that is 0 throughout is none."""
    returns = (
        (policy.returns, clone.returns) if any([*(policy.returns or ()), *(clone.returns or ())]) else (None, None)
    )
    for measure, (ours, theirs) in (
        ("true return", returns),
        ("success rate", (_successes(policy), _successes(clone))),
        ("score from the judge", (scores.get("policy") or None, scores.get("clone") or None)),
    ):
        if ours is not None and theirs is not None:
            lead = statistics.lead([ours], [theirs])
            return Comparison(lead.verdict, measure, lead)
    return Comparison("unknown")
