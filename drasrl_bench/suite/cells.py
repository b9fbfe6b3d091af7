"""Expanding a suite into its jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from drasrl_bench.base import InputError, short_name, suggest
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.pipeline.stage import Setup
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.files import Listing
from drasrl_bench.suite.layering import Resolver, require_effect
from drasrl_bench.suite.loading import ENV_KEYS, MAX_JOBS, Suite
from drasrl_bench.suite.located import Located, Place
from drasrl_bench.suite.validation import validate


@dataclass(frozen=True, eq=False)
class Cell:
    """A method in an environment: one cell of a table, with a job for each seed."""

    suite: str
    env: str
    method: str
    setup: Setup
    seeds: tuple[int, ...]
    """Those to run now."""
    listing: Listing
    place: Place
    """Where the method was written."""


def _pick(flag: str, wanted: Sequence[str], names: Sequence[str], alias: Callable[[int], str]) -> list[int]:
    picked: set[int] = set()
    for name in wanted:
        matches = {i for i, known in enumerate(names) if name.casefold() in (known.casefold(), alias(i).casefold())}
        if not matches:
            raise InputError(f"{flag} {name}: the suite has no such {flag[2:]}. {suggest(name, names)}")
        picked |= matches
    return sorted(picked) if wanted else list(range(len(names)))


def environment_of(suite: Suite, label: str) -> Environment:
    usual = Located({"id": label, "search_path": suite.folders}, suite.envs.places[label])
    entries = suite.overrides.over(suite.envs[label]).only(("id", *ENV_KEYS)).over(usual)
    spec = validate(EnvSpec, entries, "")
    try:
        return open_environment(spec)
    except InputError as error:
        raise InputError(f"{entries.places['id']}: {spec.id}: {error}") from error


def expand(
    suite: Suite, registry: Registry, envs: Sequence[str] = (), methods: Sequence[str] = (), seeds: Sequence[int] = ()
) -> list[Cell]:
    """The cells that the filters leave, each with its settings checked. `seeds` need not be among the suite's."""
    labels, names = list(suite.envs), [method.name for method in suite.methods]
    rows = _pick("--env", envs, labels, lambda i: short_name(labels[i]))
    columns = _pick("--method", methods, names, lambda i: suite.methods[i].family)
    chosen = tuple(dict.fromkeys(seeds)) or suite.seeds
    if len(rows) * len(columns) * len(chosen) > MAX_JOBS:
        raise InputError(f"These seeds make more than {MAX_JOBS:,} jobs, the limit.")
    cells = []
    for row in rows:
        label = labels[row]
        resolver = Resolver(suite, label, environment_of(suite, label), registry)
        for column in columns:
            method = suite.methods[column]
            if method.only is None or label in method.only:
                setup = resolver.setup(method)
                listing = Listing(suite.seeds, (row, column), suite.headline, suite.description)
                cells.append(Cell(suite.name, label, method.name, setup, chosen, listing, method.place))
    if not cells:
        raise InputError("No job is left: these methods' `only` lists leave out these environments.")
    if not envs and not methods:  # else a setting may be for the jobs that were left out
        require_effect(suite.overrides, [cell.setup for cell in cells])
    return cells
