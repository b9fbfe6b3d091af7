"""From a suite's file, the files it extends and `--set`, to its checked structure."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from drasrl_bench.base import InputError, bundled, safe_name, suggest
from drasrl_bench.base.settings import Seed, Settings
from drasrl_bench.pipeline.methods import BASELINES, SECTIONS
from drasrl_bench.results.files import Headline
from drasrl_bench.suite import sweeps
from drasrl_bench.suite.located import Assignments, Located, Place, read_assignments, read_yaml
from drasrl_bench.suite.slurm_settings import SlurmSettings
from drasrl_bench.suite.validation import check_keys, validate

MAX_JOBS = 100_000
MAX_EXTENDS = 16

_OWN = ("name", "description", "headline")
"""A suite does not inherit these."""
_TOP = (*_OWN, "seeds", "extends", "plugins", "slurm", "envs", "methods", "action_chunk", *SECTIONS)
ENV_KEYS = ("kwargs", "mask_rows", "action_bounds", "step_seconds")
KINDS = ("vectors", "frames", "off_policy")
"""A method's settings for those observations, and for a backend that replays old steps."""
_ENV = ("id", *ENV_KEYS, *SECTIONS)
_METHOD = ("extends", "baseline", "sweep", "only", "envs", *KINDS, *SECTIONS)
_SET = ("name", "seeds", "slurm", "action_chunk", *ENV_KEYS, *SECTIONS)


class _Head(Settings, coerce_numbers_to_str=True):
    name: Annotated[str, Field(min_length=1)]
    description: str = ""
    headline: Headline = False
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] = (0,)

    @field_validator("seeds", mode="before")
    @classmethod
    def _once_each(cls, seeds: Any) -> Any:
        if not isinstance(seeds, list) or any(isinstance(seed, bool) for seed in seeds):
            raise ValueError("should be a list of whole numbers, such as [0, 1, 2]")
        if len(set(map(str, seeds))) < len(seeds):
            raise ValueError("should hold no seed twice")
        return seeds


@dataclass(frozen=True)
class MethodEntry:
    name: str
    family: str
    """Its name before a sweep was expanded."""
    place: Place
    entries: Located
    swept: Located
    baseline: str | None
    only: Sequence[str] | None


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    headline: Headline
    seeds: tuple[int, ...]
    entries: Located
    """The file, laid over those that it extends."""
    overrides: Located
    envs: Located
    methods: list[MethodEntry]
    plugins: list[Path]
    slurm: SlurmSettings
    folders: tuple[str, ...]
    """Where the module of a `module:Id` may lie."""


def find_suite(name: str, folder: Path = Path()) -> Path:
    """A suite's file, by its path or by the name of a bundled one."""
    known = {path.stem: path for path in bundled("suites").glob("*.yaml")}
    if (folder / name).is_file():
        return folder / name
    if name.removesuffix(".yaml") in known:
        return known[name.removesuffix(".yaml")]
    if (folder / name / "suite.yaml").is_file():
        raise InputError(f"'{name}' is a folder. Did you mean '{Path(name, 'suite.yaml')}'?")
    nearby = [str(Path(name).parent / path.name) for path in (folder / name).parent.glob("*.y*ml")]
    raise InputError(f"there is no suite '{name}'. {suggest(name, [*known, *nearby])}")


def _listed(entries: Located, key: str) -> list[str]:
    value = entries.get(key) or []
    values = value if isinstance(value, list) else [value]
    if not all(type(item) in (str, int) for item in values):
        raise InputError(f"{entries.places[key]}: '{key}' must be a list of names.")
    return list(map(str, values))


def spelled_out(entries: Located) -> Located:
    """`unseen: false` and `action_chunk` as settings of their sections, at every level, so that they layer as those."""
    if "action_chunk" in entries:
        place = entries.places["action_chunk"]
        chunk = Located({"action_chunk": entries.pop("action_chunk")}, place)
        entries.put("bc", chunk.over(entries.section("bc")), place)
    if isinstance(entries.get("unseen"), bool):
        entries["unseen"] = Located({"enabled": entries["unseen"]}, entries.places["unseen"])
    for entry in (*entries.section("envs").values(), *entries.section("methods").values(), *map(entries.get, KINDS)):
        if isinstance(entry, Located):
            spelled_out(entry)
    return entries


def _inherited(parent: Located, method: Located) -> Located:
    """Without its sweep, and without what its inner layers would lay over the settings of `method`."""

    def yielding(layer: Located) -> Located:
        kept = Located().take(layer)
        for name in layer.keys() & SECTIONS:
            kept[name] = layer.section(name).only(layer.section(name).keys() - method.section(name).keys())
        return kept

    inherited, by_env = parent.only(parent.keys() - {"sweep"}), parent.section("envs")
    inherited |= {kind: yielding(parent.section(kind)) for kind in KINDS if kind in parent}
    if by_env:
        inherited["envs"] = Located().take(by_env)
        inherited["envs"] |= {env: yielding(by_env.section(env)) for env in by_env}
    return inherited


def _with_variants(entries: Located, base: Located) -> Located:
    """Lays each method that `extends` another over that one: an earlier one, or one of the suite `base`."""
    methods, known = entries.section("methods"), Located().take(base.section("methods"))
    for name, method in methods.items():
        if isinstance(method, Located) and "extends" in method:
            parent, place = str(method.pop("extends")), method.places.pop("extends")
            if known.get(parent, False) is False:
                hint = suggest(parent, [other for other in known if known[other] is not False])
                raise InputError(f"{place}: there is no method '{parent}' before '{name}', or it was dropped. {hint}")
            methods[name] = method.over(_inherited(known.section(parent), method))
        if method is not False:
            known = methods.only([name]).over(known)
    return entries


def _read_chain(path: Path, seen: tuple[Path, ...] = ()) -> Located:
    entries = read_yaml(path)
    check_keys(entries, _TOP, "at the top of the suite")
    spelled_out(entries)
    if "plugins" in entries:
        entries["plugins"] = [str(path.parent / name) for name in _listed(entries, "plugins")]
        for name in entries["plugins"]:
            if not Path(name).is_file():
                raise InputError(f"{entries.places['plugins']}: there is no plugin file {name}.")
    if "extends" not in entries:
        return _with_variants(entries, Located())
    place = entries.places["extends"]
    if not isinstance(entries["extends"], str):
        raise InputError(f"{place}: 'extends' must name one suite.")
    try:
        parent = find_suite(entries.pop("extends"), path.parent)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    seen = (*seen, path.resolve())
    if parent.resolve() in seen or len(seen) > MAX_EXTENDS:
        raise InputError(f"{place}: 'extends' goes round in a circle, or through more than {MAX_EXTENDS} files.")
    base = _read_chain(parent, seen)
    for key in _OWN:
        base.pop(key, None)
    merged = _with_variants(entries, base).over(base)
    if "plugins" in merged:
        merged["plugins"] = base.get("plugins", []) + entries.get("plugins", [])
    return merged


def _present(entries: Located, group: str, valid: Sequence[str], where: str) -> Located:
    """The environments or methods, without those that `false` drops."""
    listed, kept = entries.section(group), Located()
    for name in listed:
        if listed[name] is not False:
            check_keys(listed.section(name), valid, f"in '{name}'")
            kept.put(str(name), listed.section(name), listed.places[name])
    if not kept:
        raise InputError(f"{entries.places.get(group, where)}: the suite has no {group}.")
    return kept


def _methods(name: str, entries: Located, place: Place, env_names: Sequence[str], room: int) -> list[MethodEntry]:
    baseline = entries.get("baseline")
    if baseline is not None and str(baseline) not in BASELINES:
        raise InputError(
            f"{entries.places['baseline']}: there is no baseline '{baseline}'. {suggest(str(baseline), BASELINES)}"
        )
    if baseline and entries.get("reward"):
        raise InputError(
            f"{entries.places['reward']}: the baseline '{baseline}' learns no reward. Remove one of the two."
        )
    by_env, only = entries.section("envs"), _listed(entries, "only")
    check_keys(by_env, env_names, f"under the envs of '{name}'")
    check_keys(Located(dict.fromkeys(only, True), entries.places.get("only")), env_names, f"in the 'only' of '{name}'")
    for env in by_env:
        check_keys(by_env.section(env), SECTIONS, f"in '{env}' of '{name}'")
    for kind in KINDS:
        check_keys(entries.section(kind), SECTIONS, f"in '{kind}' of '{name}'")

    sweep = entries.section("sweep")
    if sweeps.size(sweep) > room:
        raise InputError(f"{place}: with '{name}' the suite has more than {MAX_JOBS:,} jobs, the limit.")
    return [
        MethodEntry(name + suffix, name, place, entries, swept, baseline, None if entries.get("only") is None else only)
        for suffix, swept in sweeps.variants(sweep)
    ]


def _check_paths(named: Sequence[tuple[str, Place]]) -> None:
    taken: dict[str, str] = {}
    for name, place in named:
        folder = safe_name(name).casefold()
        if folder in taken:
            raise InputError(f"{place}: '{name}' and '{taken[folder]}' would share a folder of results. Rename one.")
        taken[folder] = name


def require_method(suite: Suite, flag: str, name: str) -> None:
    """One that `false` drops counts, since the reference results may have it."""
    known = [*map(str, suite.entries.section("methods")), *(method.name for method in suite.methods)]
    if name.casefold() not in map(str.casefold, known):
        raise InputError(f"{flag} {name}: the suite has no such method. {suggest(name, known)}")


def load_suite(name: str, assignments: Assignments = ()) -> Suite:
    path = find_suite(name)
    return structure(_read_chain(path), path, assignments)


def structure(entries: Located, path: Path, assignments: Assignments = ()) -> Suite:
    overrides = Located()
    for assignment in read_assignments("--set", assignments):
        check_keys(assignment, _SET, "for --set")
        overrides = spelled_out(assignment).over(overrides)
    merged = overrides.over(entries)
    checked = validate(_Head, Located({"name": path.stem}).take(merged, _Head.model_fields), "")

    envs, listed = _present(entries, "envs", _ENV, f"{path}:1"), _present(entries, "methods", _METHOD, f"{path}:1")
    methods: list[MethodEntry] = []
    for method in listed:
        room = MAX_JOBS // (len(envs) * len(checked.seeds)) - len(methods)
        methods += _methods(method, listed[method], listed.places[method], list(entries.section("envs")), room)
        for key in sweeps.swept_keys(listed[method].section("sweep")):
            section, _, setting = key.partition(".")
            if setting in overrides.section(section):
                raise InputError(
                    f"{overrides[section].places[setting]}: '{method}' sweeps {key}, so its variants would all be alike"
                    " under different names."
                )
    _check_paths(list(envs.places.items()))
    _check_paths([(method.name, method.place) for method in methods])
    folders = dict.fromkeys(
        str(folder.resolve()) for folder in [*(place.folder for place in envs.places.values()), Path()]
    )
    plugins = [Path(file) for file in entries.get("plugins", [])]
    slurm = validate(SlurmSettings, merged.section("slurm"), "slurm")
    head_values = checked.name, checked.description, checked.headline, checked.seeds
    return Suite(*head_values, entries, overrides, envs, methods, plugins, slurm, tuple(folders))
