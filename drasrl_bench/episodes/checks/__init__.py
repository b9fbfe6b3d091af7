"""Whether the environment can have made demonstrations that have its shapes."""

from pathlib import Path

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.checks import alone, dynamics, jumps, limits
from drasrl_bench.episodes.checks.probing import probe
from drasrl_bench.episodes.formats.table import Misleading
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import AS_WRITTEN, Demonstrations, enough_memory, read_demos

CHECKS = (alone.flags, alone.still, limits.actions, limits.observations, jumps.jumps, limits.length, dynamics.dynamics)
"""`demos.accept` knows each by its function's name. Each gives one finding at most."""


def examine(demos: Demonstrations, environment: Environment) -> tuple[list[str], list[str]]:
    """What would mislead a learner, and what may. Steps the environment for a few seconds at most, from fixed seeds."""
    probed, accepted = probe(environment, demos.recording.episodes), demos.options.accept
    found = {check.__name__: finding for check in CHECKS for finding in check(demos, environment, probed)}
    refusing = [name for name, finding in found.items() if finding.refuses and name not in accepted]
    faults = [found.pop(name).text for name in refusing]
    if faults:
        faults[-1] += f" If the data is right, add --set 'demos.accept=[{','.join([*accepted, *refusing])}]'."
    return faults, demos.warnings + [finding.text for finding in found.values()]


def require_sound(path: Path, environment: Environment, options: ReadOptions = AS_WRITTEN) -> list[str]:
    """Raises for demonstrations that `demos check` would fail, and returns its warnings."""
    with enough_memory(path):
        faults, warnings = examine(read_demos(path, environment, options), environment)
    if faults:
        raise Misleading(f"{path}: {' Also, '.join(faults)}")
    return [f"{path.name}: {warning}" for warning in warnings]
