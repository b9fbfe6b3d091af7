"""The results in the repository, from which the docs' figures are made."""

from pathlib import Path

from drasrl_bench.reporting.groups import Group, group
from drasrl_bench.reporting.results import Result, read_results

ROOT = Path(__file__).parents[1]


def read_all(folders: list[Path]) -> dict[Path, Result]:
    """Stops at any file that cannot be read, so that no figure leaves a run out."""
    results, problems = read_results(folders)
    if problems:
        raise SystemExit("\n".join(problems))
    return results


def committed(folder: str = "results/reference") -> list[Group]:
    return group(read_all([ROOT / folder]).values())
