"""The results in the repository, from which the docs' figures are made."""

from pathlib import Path

from drasrl_bench.results.files import Result, read_results
from drasrl_bench.results.groups import Group, group

ROOT = Path(__file__).parents[1]


def read_all(folders: list[Path]) -> dict[Path, Result]:
    """Stops at any file that cannot be read, so that no figure leaves a run out."""
    results, problems = read_results(folders)
    if problems:
        raise SystemExit("\n".join(problems))
    return results


def committed(folder: str = "results/reference") -> list[Group]:
    return group(read_all([ROOT / folder]).values())
