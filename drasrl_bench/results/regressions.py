"""Methods whose policies came out worse than plain cloning."""

from collections.abc import Iterator, Sequence

from drasrl_bench.results.groups import Group
from drasrl_bench.results.verdict import verdict_on


def below_their_clones(groups: Sequence[Group]) -> Iterator[str]:
    """A sentence for each learned method with a seed that gets the verdict `worse`, as `learn` would give it."""
    for group in filter(lambda group: group.learned, groups):
        found = {
            result.seed: verdict_on(result.played, result.clone, result.feedback.final if result.feedback else {})
            for result in group.results
            if result.clone and result.lengths
        }
        if worse := [seed for seed, one in found.items() if one.verdict == "worse"]:
            seeds, measure = f"seed{'s' * (len(worse) > 1)} {', '.join(map(str, worse))}", found[worse[0]].measure
            yield f"Warning: in {group.env}, {group.method} ends below its clone in {measure}, on {seeds}."
