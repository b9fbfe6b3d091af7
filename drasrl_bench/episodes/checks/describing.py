"""What `demos check` says of a file."""

from pathlib import Path

from drasrl_bench.base import counted
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.checks import examine
from drasrl_bench.episodes.checks.limits import beyond_bounds
from drasrl_bench.episodes.formats.table import Misleading
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import enough_memory, read_demos


def describe_demos(path: Path, environment: Environment, options: ReadOptions) -> tuple[list[str], bool]:
    """Lines of text, and whether the demonstrations are sound. Raises InputError for a file that cannot be read."""
    try:
        demos = read_demos(path, environment, options)
    except Misleading as error:
        return [f"FAILED: {error}"], False
    with enough_memory(path):
        (faults, warnings), sha = examine(demos, environment), demos.recording.episodes.sha256()
    lengths, returns, clipped = demos.lengths, demos.returns, beyond_bounds(demos, environment)[1].mean()
    usable = f"Usable, with {counted(len(warnings), 'warning')}" if warnings else "OK"
    return [
        f"episodes: {len(lengths):,}, with {lengths.sum():,} steps (SHA-256 {sha[:12]})",
        f"lengths:  mean {lengths.mean():,.1f}, from {lengths.min():,} to {lengths.max():,}",
        "returns:  not known, as there are no rewards"
        if returns is None
        else f"returns:  mean {returns.mean():,.1f}, from {returns.min():,.1f} to {returns.max():,.1f}",
        f"ends:     {f'from {demos.marks.source}' if demos.marks.source else 'not marked, so this is one episode'}",
        f"shapes:   those of {environment.spec.id}, with no NaN"
        + (f"; {clipped:.0%} of action values are clipped to the bounds" if clipped else ""),
        *(f"warning: {warning}" for warning in warnings),
        *([f"FAILED: {fault}" for fault in faults] or [usable]),
    ], not faults
