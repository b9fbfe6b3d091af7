"""Laying a job's settings over one another, and checking the outcome."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from drasrl_bench.base import InputError, digest, say, suggest
from drasrl_bench.base.settings import Resolved, Section, typed
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.bounds import bounds_for, may_be_placeholder
from drasrl_bench.episodes.options import ReadOptions
from drasrl_bench.episodes.reading import locate, read_demos
from drasrl_bench.episodes.scores import FROM_THE_EPISODES
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.pipeline.graph import outline
from drasrl_bench.pipeline.methods import SECTIONS, method_of
from drasrl_bench.pipeline.stage import Setup
from drasrl_bench.pipeline.stages.demos import DemosSettings
from drasrl_bench.pipeline.stages.unseen import UnseenSettings
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.suite.auto_settings import with_a_backend, with_a_chunk
from drasrl_bench.suite.loading import MethodEntry, Suite
from drasrl_bench.suite.located import Located
from drasrl_bench.suite.validation import check_keys, validate
from drasrl_bench.training.agent import PolicySettings
from drasrl_bench.training.clones import CloneSettings

_AUTO_READS = {"bc": ("demos",), "policy": ("demos", "bc", "reward")}
"""The earlier sections that an `auto` in each of these depends on."""


def _of_an_action_log(merged: Located, values: dict[str, Any]) -> dict[str, Any]:
    if (name := values.pop("path")) is None:
        return values
    if not (file := merged.places["path"].resolve(name)).is_file():
        raise InputError(f"{merged.places['path']}: unseen.path: there is no file {file}.")
    return {"enabled": values["enabled"], "path": str(file.resolve())}


def _of_a_file(merged: Located, values: dict[str, Any]) -> dict[str, Any]:
    """A file replaces the settings for recording that came before it. One that comes after it would go unheeded."""
    keys, kept = list(merged), ("seed", "per_seed", "scores", "exclude", *ReadOptions.model_fields)
    if values["scores"] not in (None, *FROM_THE_EPISODES):
        if not (file := merged.places["scores"].resolve(values["scores"])).is_file():
            raise InputError(
                f"{merged.places['scores']}: demos.scores: there is no file {file}. Give a CSV, or one of"
                f" {', '.join(FROM_THE_EPISODES)}."
            )
        values = values | {"scores": str(file.resolve())}
    if values["exclude"] is not None:
        place = merged.places["exclude"]
        if values["path"] is None:
            raise InputError(f"{place}: demos.exclude names episodes of a file, and demos.path gives none.")
        if not (file := place.resolve(values["exclude"])).is_file():
            raise InputError(f"{place}: demos.exclude: there is no file {file}.")
        values = values | {"exclude": str(file.resolve())}
    if values["path"] is None:
        for key, field in ReadOptions.model_fields.items():
            if values[key] != field.default:
                raise InputError(f"{merged.places[key]}: demos.{key} is for a file, and there is no demos.path.")
        return values
    place = merged.places["path"]
    if values["per_seed"]:
        raise InputError(
            f"{merged.places['per_seed']}: demos.per_seed needs a demonstrator for each seed, but {place} reads one"
            f" set from a file. Set demos.path to null, or demos.per_seed to false."
        )
    for key in keys[keys.index("path") + 1 :]:
        if key not in kept:
            raise InputError(
                f"{merged.places[key]}: demos.{key} is for recording demonstrations, but {place} reads them from a"
                f" file. To record, set demos.path to null."
            )
    try:
        path = locate(values["path"].strip(), place.folder)
    except InputError as error:
        raise InputError(f"{place}: demos.path: {error}") from error
    return {"path": str(path.resolve())} | {key: values[key] for key in kept}


class Resolver:
    """The settings of each method in one environment."""

    def __init__(self, suite: Suite, label: str, environment: Environment, registry: Registry) -> None:
        self._suite, self._label, self._spaces, self._registry = suite, label, environment.spaces, registry
        self._family = Located({section: Located(values) for section, values in environment.defaults().items()})
        self._environment, self._shared, self._fitted = environment, Resolved(), dict[str, Environment]()
        self._read = dict[str, Episodes]()

    def setup(self, method: MethodEntry) -> Setup:
        settings = self.resolve(method)
        if (demos := digest(settings["demos"])) not in self._fitted:
            self._fitted[demos] = self._fitted_to(typed(DemosSettings, settings))
        return Setup(method.baseline, method_of(method.baseline), settings, self._fitted[demos], self._registry)

    def _demonstrations(self, demos: DemosSettings) -> Episodes | None:
        """Those of a file."""
        options = demos.model_dump_json(include={"path", *ReadOptions.model_fields})
        if demos.path and options not in self._read:
            self._read[options] = read_demos(Path(demos.path), self._environment, demos).recording.episodes
        return self._read.get(options)

    def _fitted_to(self, demos: DemosSettings) -> Environment:
        """The environment, with `action_bounds` from a file of demonstrations where its own are a placeholder."""
        environment = self._environment
        if environment.spec.action_bounds or not may_be_placeholder(self._spaces):
            return environment
        if not (episodes := self._demonstrations(demos)) or not (bounds := bounds_for(self._spaces, episodes.actions)):
            return environment
        say(
            f"{self._label}: the demonstrations use little of the actions' range, so actions are kept between"
            f" {list(bounds[0])} and {list(bounds[1])}. For another range, set action_bounds."
        )
        return open_environment(environment.spec.model_copy(update={"action_bounds": bounds}))

    def resolve(self, method: MethodEntry) -> Resolved:
        """Every section, used or not: a typo must not wait for the method that uses it."""
        kinds = ["frames" if self._spaces.frames else "vectors"]
        settings = self._resolve(method, kinds)
        if (
            "off_policy" in method.entries
            and self._registry.get("backend", settings["policy"]["backend"]).cls.replay != "none"
        ):
            return self._resolve(method, [*kinds, "off_policy"])
        return settings

    def _resolve(self, method: MethodEntry, kinds: Sequence[str]) -> Resolved:
        entries = method.entries
        own = [entries, *map(entries.section, kinds), entries.section("envs").section(self._label), method.swept]
        changed = {name for name in SECTIONS if any(name in layer for layer in own)}
        settings = Resolved()
        for name, model in SECTIONS.items():
            if {name, *_AUTO_READS.get(name, ())} & changed:
                settings[name] = self._section(model, own, method, settings)
            else:
                self._shared[name] = settings[name] = self._shared.get(name) or self._section(
                    model, own, method, settings
                )
        return settings

    def _layers(self, own: Sequence[Located]) -> list[Located]:
        """Each is laid over those before it. `own` are the method's."""
        return [self._family, self._suite.entries, self._suite.envs[self._label], *own, self._suite.overrides]

    def _section(
        self, model: type[Section], own: Sequence[Located], method: MethodEntry, earlier: Resolved
    ) -> dict[str, Any]:
        merged, name = Located(), model.section
        for layer in self._layers(own):
            merged = layer.section(name).over(merged)
        if model is PolicySettings:
            learner = self._registry.get("learner", earlier["reward"]["learner"]).cls
            merged = with_a_backend(merged, self._environment, earlier["bc"]["action_chunk"], learner, self._registry)
        if model is CloneSettings:
            merged = with_a_chunk(merged, self._spaces, lambda: self._demonstrations(typed(DemosSettings, earlier)))
        ours = merged.only(model.model_fields) if model.plugin_kind else merged
        checked = validate(model, ours, name)
        for key, reason in checked.problems(self._spaces):
            place = merged.places.get(key) or [method.place, *merged.places.values()][-1]
            raise InputError(f"{place}: in {self._label}, {name}.{key} {reason}.")
        values = checked.model_dump(mode="json")
        if model.plugin_kind:
            return values | self._of_plugin(model, values[model.plugin_kind], merged, own, method)
        if model is UnseenSettings:
            return _of_an_action_log(merged, values)
        return _of_a_file(merged, values) if model is DemosSettings else values

    def _of_plugin(
        self, model: type[Section], chosen: str, merged: Located, own: Sequence[Located], method: MethodEntry
    ) -> dict[str, Any]:
        kind, name = model.plugin_kind, model.section
        assert kind
        place = merged.places.get(kind, method.place)
        try:
            cls = self._registry.get(kind, chosen).cls
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        declared = cls.Config.model_fields
        anyones = {key for other in self._registry.of_kind(kind) for key in other.cls.Config.model_fields}
        theirs = Located(cls.defaults(self._spaces))
        for layer in self._layers(own):
            of_method = any(layer is one for one in own)
            where = f"under '{name}'" + (f" for the {kind} '{chosen}'" if of_method else "")
            check_keys(layer.section(name), {*model.model_fields, *(declared if of_method else anyones)}, where)
            theirs.take(layer.section(name), declared)
        return validate(cls.Config, theirs, name, place).model_dump(mode="json")


def require_effect(overrides: Located, setups: Sequence[Setup]) -> None:
    """Each `--set` must reach one of these jobs. A file's settings need not, since other suites extend it."""
    takers: dict[str, list[dict[str, Any]]] = {name: [] for name in SECTIONS}
    for setup in setups if overrides.keys() & SECTIONS else ():
        try:
            stages = outline(setup).values()
        except InputError:  # the plan will refuse this job, and say which it is
            return
        for name in {"compute", *(slot.source for slots in stages for slot in slots if not slot.is_input)}:
            takers[name].append(setup.settings[name])
    for name, model in SECTIONS.items():
        for key, value in (entries := overrides.section(name)).items():
            refusal = f"{entries.places[key]}: {name}.{key} would have no effect"
            if model.plugin_kind and takers[name] and not any(key in values for values in takers[name]):
                chosen = " or ".join(sorted({f"'{values[model.plugin_kind]}'" for values in takers[name]}))
                hint = suggest(key, (known for values in takers[name] for known in values))
                raise InputError(f"{refusal}: it is not a setting of the {model.plugin_kind} {chosen}. {hint}")
            if not takers[name] and value:  # 0, false or null may be what turned the section off
                raise InputError(f"{refusal}: with these settings, no job uses the section '{name}'.")
