"""The draws of settings from which `standard`'s were chosen, in `benchmarks/results/tuning/standard-tuning`."""

from committed import committed
from drasrl_bench.results.groups import Group


def draws() -> dict[str, list[Group]]:
    """By method, each one's in the order in which they were drawn."""
    by_method: dict[str, list[Group]] = {}
    for found in committed("benchmarks/results/tuning/standard-tuning"):
        by_method.setdefault(found.method.partition(" ")[0], []).append(found)
    return {method: sorted(some, key=lambda found: found.method) for method, some in by_method.items()}
