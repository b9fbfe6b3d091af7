"""Results as a DataFrame."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from drasrl_bench.base import InputError, Location
from drasrl_bench.results.files import Result, read_results
from drasrl_bench.results.groups import group
from drasrl_bench.results.metrics import METRICS, measure_names, metric_named


def as_frame(results: Mapping[Path, Result]) -> pd.DataFrame:
    files = {id(result): str(path) for path, result in results.items()}
    metrics = {name: metric_named(name) for name in [*METRICS, *measure_names(results.values())]}
    numbers = [*metrics, "demo_return", "random_return"]
    rows = [
        [
            *(found.suite, found.env, found.method, result.seed),
            *(metric.of(result) for metric in metrics.values()),
            *(result.demo_return, result.random_return, result.warnings, files[id(result)]),
        ]
        for found in group(results.values())
        for result in found.results
    ]
    frame = pd.DataFrame(rows, columns=["suite", "env", "method", "seed", *numbers, "warnings", "file"])
    return frame.astype(dict.fromkeys(numbers, float))


def load_results(*paths: Location) -> pd.DataFrame:
    """A row a job, and a column a metric. Results that may not be pooled have different names, as in `table`."""
    folders = [Path(path) for path in paths or ["results"]]
    results, problems = read_results(folders)
    if problems or not results:
        raise InputError(
            "\n".join(problems) or f"there are no results (seed-N.json) in {', '.join(map(str, folders))}."
        )
    return as_frame(results)
