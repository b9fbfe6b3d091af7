"""Laying a job's settings over one another, and checking the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from drasrl_bench.envs.base import Environment
from drasrl_bench.errors import InputError
from drasrl_bench.plugins.registry import Kind, Registry
from drasrl_bench.suite.loading import Method, Suite
from drasrl_bench.suite.located import Located
from drasrl_bench.suite.schema import SECTIONS
from drasrl_bench.suite.validation import check_keys, validate

Resolved = dict[str, dict[str, Any]]
"""Every setting of a job, by section, as JSON values."""

PLUGIN_SECTIONS: dict[str, Kind] = {"reward": "learner", "policy": "backend", "demonstrator": "backend"}


@dataclass(frozen=True)
class _Layer:
    entries: Located
    of_method: bool = False


def used_sections(baseline: str | None) -> set[str]:
    unused = {"reward", "shaping", "unseen", "quality"} | ({"policy", "ranked"} if baseline == "bc" else set())
    return set(SECTIONS) - (unused if baseline else set())


def _demos_file(demos: Located) -> str:
    """A file replaces the settings for recording that came before it. One that comes after it would go unheeded."""
    place, keys = demos.places["path"], list(demos)
    for key in keys[keys.index("path") + 1 :]:
        if key != "seed":
            raise InputError(
                f"{demos.places[key]}: demos.{key} is for recording demonstrations, but {place} reads them from a"
                " file. To record, set demos.path to null."
            )
    if not (path := place.resolve(demos["path"])).exists():
        raise InputError(f"{place}: demos.path: there is no file or folder {path}.")
    return str(path.resolve())


class Resolver:
    """The settings of each method in one environment."""

    def __init__(self, suite: Suite, label: str, environment: Environment, registry: Registry) -> None:
        self._suite, self._label, self._environment, self._registry = suite, label, environment, registry
        self._family = Located({section: Located(values) for section, values in environment.defaults().items()})
        self._shared: dict[tuple[str, bool], dict[str, Any]] = {}

    def resolve(self, method: Method) -> Resolved:
        suite, used = self._suite, used_sections(method.baseline)
        own = [method.entries, method.entries.section("envs").section(self._label), method.swept]
        layers = [_Layer(entries) for entries in (self._family, suite.entries, suite.envs[self._label])]
        layers += [*(_Layer(entries, of_method=True) for entries in own), _Layer(suite.overrides)]
        settings = {}
        for section in SECTIONS:
            # A section that this method does not use is still checked: a typo must not wait for the method that does.
            if any(section in entries for entries in own):
                values = self._section(section, layers, method, section in used)
            elif (values := self._shared.get((section, section in used), {})) == {}:
                values = self._shared[section, section in used] = self._section(
                    section, layers, method, section in used
                )
            if section in used:
                settings[section] = values
        return settings

    def _section(self, section: str, layers: Sequence[_Layer], method: Method, used: bool) -> dict[str, Any]:
        merged = Located()
        for layer in layers:
            merged = layer.entries.section(section).over(merged)
        if section in PLUGIN_SECTIONS:
            return self._with_plugin(section, merged, layers, method, used)
        values = validate(SECTIONS[section], merged, section).model_dump(mode="json")
        discrete = self._environment.spaces.discrete
        if section == "demos" and values["path"] is not None:
            return {"path": _demos_file(merged), "seed": values["seed"]}
        for key, wrong in (("noise", values.get("noise") == "gaussian"), ("control_cost", values.get("control_cost"))):
            if wrong and discrete:
                raise InputError(
                    f"{merged.places[key]}: this {section}.{key} needs continuous actions; those of {self._label} are"
                    " discrete."
                )
        has_lowest_rank = section == "ranked" and (values["idle_episodes"] or values["held_episodes"])
        if has_lowest_rank and values["idle_level"] < max(values["noise_levels"]):
            place = merged.places.get("idle_level") or merged.places["noise_levels"]
            raise InputError(
                f"{place}: ranked.idle_level is below the highest noise level, so it would not be the lowest rank."
            )
        return values

    def _with_plugin(
        self, section: str, merged: Located, layers: Sequence[_Layer], method: Method, used: bool
    ) -> dict[str, Any]:
        kind, harness_keys, spaces = PLUGIN_SECTIONS[section], SECTIONS[section].model_fields, self._environment.spaces
        ours = Located()
        for key in merged.keys() & harness_keys:
            ours.put(key, merged[key], merged.places[key])
        values = validate(SECTIONS[section], ours, section).model_dump(mode="json")
        place = merged.places.get(kind, method.place)
        try:
            entry = self._registry.get(kind, values[kind])
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        if used and (what := entry.unsupported(spaces)):
            raise InputError(
                f"{place}: the {kind} '{entry.name}' does not support {what}, which {self._label} has. "
                f"Give the method '{method.family}' the environments that it can run as only: […]."
            )

        declared = entry.cls.Config.model_fields
        anyones = {key for other in self._registry.of_kind(kind) for key in other.cls.Config.model_fields}
        theirs = Located(entry.cls.defaults(spaces))
        for layer in layers:
            entries = layer.entries.section(section)
            valid = {*harness_keys, *(declared if layer.of_method else anyones)}
            check_keys(
                entries, valid, f"under '{section}'" + (f" for the {kind} '{entry.name}'" if layer.of_method else "")
            )
            for key in entries.keys() & declared:
                theirs.put(key, entries[key], entries.places[key])
        return values | validate(entry.cls.Config, theirs, section, place).model_dump(mode="json")
