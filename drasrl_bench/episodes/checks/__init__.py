"""Whether the environment can have made demonstrations that have its shapes."""

from pathlib import Path

from drasrl_bench.base import counted
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.checks import alone, dynamics, jumps, limits
from drasrl_bench.episodes.checks.probing import probe
from drasrl_bench.episodes.errors import DataMismatch, errors_at
from drasrl_bench.episodes.naming import listing
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import AS_WRITTEN, Demonstrations, read_demos

ALONE = (alone.flags, alone.still)
CHECKS = (*ALONE, limits.actions, limits.observations, jumps.jumps, limits.length, dynamics.dynamics)
"""`demos.accept` knows each by its function's name. Each gives one finding at most."""


def examine(demos: Demonstrations, environment: Environment | None) -> tuple[list[str], list[str]]:
    """What would mislead a learner, and what may. Steps the environment for a few seconds at most, from fixed seeds."""
    if environment:
        probed = probe(environment, demos.recording.episodes)
        found = {check.__name__: finding for check in CHECKS for finding in check(demos, environment, probed)}
    else:
        found = {check.__name__: finding for check in ALONE for finding in check(demos, None, None)}
    accepted = demos.options.accept
    refusing = [name for name, finding in found.items() if finding.refuses and name not in accepted]
    faults = [found.pop(name).text for name in refusing]
    if faults:
        faults[-1] += f" If the data is right, add --set 'demos.accept=[{','.join([*accepted, *refusing])}]'."
    return faults, demos.warnings + [finding.text for finding in found.values()]


def read_sound(
    path: Path, environment: Environment | None, options: ReadOptions = AS_WRITTEN
) -> tuple[Demonstrations, list[str]]:
    """Raises for demonstrations that `demos check` would fail, and returns them with its warnings."""
    demos = read_demos(path, environment, options)
    with errors_at(path):
        faults, warnings = examine(demos, environment)
    if faults:
        raise DataMismatch(f"{path}: {' Also, '.join(faults)}")
    return demos, [f"{path.name}: {warning}" for warning in warnings]


def _shapes(demos: Demonstrations, environment: Environment | None) -> list[str]:
    if environment:
        clipped = limits.beyond_bounds(demos, environment)[1].mean()
        beyond = f"; {clipped:.0%} of action values are clipped to the bounds" if clipped else ""
        return [f"shapes:   those of {environment.spec.id}, with no NaN{beyond}"]
    spaces, parts = demos.spaces, list(demos.spaces.layout.spans())
    seen = ", ".join(f"{key} {part.shape}".strip() for key, part, _ in parts)
    names = [name for role, found in demos.names.items() if role.startswith("observations") for name in found]
    taken = f"{spaces.action_count} choices"
    if not spaces.discrete:
        taken = f"{spaces.action_shape}, from {min(spaces.action_low):.4g} to {max(spaces.action_high):.4g}"
    return [
        f"states:   {seen}, from {listing(names)}, with no NaN",
        f"actions:  {taken}",
        *[f"unused:   {listing(demos.unused)}"] * bool(demos.unused),
        "Without --env, it was not checked whether an environment can have made these steps.",
    ]


def describe_demos(path: Path, environment: Environment | None, options: ReadOptions) -> tuple[list[str], bool]:
    """What `demos check` prints, and whether they pass. Raises InputError for a file that cannot be read."""
    try:
        demos = read_demos(path, environment, options)
    except DataMismatch as error:
        return [f"FAILED: {error}"], False
    with errors_at(path):
        (faults, warnings), sha = examine(demos, environment), demos.recording.episodes.sha256()
    lengths, returns, successes = demos.lengths, demos.returns, demos.recording.successes
    usable = f"Usable, with {counted(len(warnings), 'warning')}" if warnings else "OK"
    return [
        f"episodes: {len(lengths):,}, with {lengths.sum():,} steps (SHA-256 {sha[:12]})",
        f"lengths:  mean {lengths.mean():,.1f}, from {lengths.min():,} to {lengths.max():,}",
        "returns:  not known, as there are no rewards"
        if returns is None
        else f"returns:  mean {returns.mean():,.1f}, from {returns.min():,.1f} to {returns.max():,.1f}",
        f"ends:     {f'from {demos.ends_from}' if demos.ends_from else 'not marked, so this is one episode'}",
        *([] if successes is None else [f"success:  {successes.sum():,} of {len(successes):,}"]),
        *_shapes(demos, environment),
        *(f"warning: {warning}" for warning in warnings),
        *([f"FAILED: {fault}" for fault in faults] or [usable]),
    ], not faults
