"""The results in the repository, from which the docs' figures are made."""

from pathlib import Path

from drasrl_bench.reporting.groups import Group, group
from drasrl_bench.reporting.results import read_results

ROOT = Path(__file__).parents[1]


def committed(folder: str = "reference") -> list[Group]:
    results, problems = read_results([ROOT / "results" / folder])
    if problems:
        raise SystemExit("\n".join(problems))
    return group(results.values())
