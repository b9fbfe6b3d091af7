"""Writing a loaded suite out again, as one file that stands on its own."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import yaml

from drasrl_bench.episodes.scores import FROM_THE_EPISODES
from drasrl_bench.suite.loading import ENV_KEYS, KINDS, Suite
from drasrl_bench.suite.located import Located, Place, plain


class _Dumper(yaml.SafeDumper):
    """Quotes text such as 1e5, which our reader would take for a number."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d_.]+([eE][-+]?\d+)?$"), list("-+0123456789.")
)


def as_yaml(entries: dict[str, Any], heading: str, plugins: Sequence[str], name: Callable[[Path], str]) -> bytes:
    """A flattened suite as a file. `name` says how that is to refer to each file of demonstrations or scores."""

    def named(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: named(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(named, value))
        return name(value) if isinstance(value, Path) else value

    values = named(entries) | ({"plugins": list(plugins)} if plugins else {})
    text = yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return f"# {heading}\n{text}".encode()


def _with_paths(entries: Any) -> Any:
    """Plain values, with an absolute Path for each file that a setting names."""
    if not isinstance(entries, Located):
        return plain(entries)
    values = {str(key): plain(value) if key == "kwargs" else _with_paths(value) for key, value in entries.items()}

    def part(name: str) -> Located:
        return entries[name] if isinstance(entries.get(name), Located) else Located()

    def found(key: str, name: Any, place: Place) -> Any:
        if not isinstance(name, str) or (key == "scores" and name in FROM_THE_EPISODES):
            return name
        path = place.resolve(name)  # where there is no such file, it is a Minari id
        return path.resolve() if path.exists() else name

    for section, key in (("demos", "path"), ("demos", "scores"), ("demos", "exclude"), ("unseen", "path")):
        if key in part(section):
            values[section][key] = found(key, values[section][key], part(section).places[key])
        if isinstance(names := part("sweep").get(swept := f"{section}.{key}"), list):
            values["sweep"][swept] = [found(key, name, part("sweep").places[swept]) for name in names]
    return values


def _override(entries: dict[str, Any], overrides: dict[str, Any], only_present: bool) -> None:
    """With `only_present`, a key is set only where it is present."""
    for section, values in overrides.items():
        if not isinstance(values, dict):
            if not only_present:
                entries[section] = values
        elif present := {
            key: value for key, value in values.items() if not only_present or key in (entries.get(section) or {})
        }:
            entries[section] = (entries.get(section) or {}) | present


def layers_of(method: dict[str, Any]) -> list[dict[str, Any]]:
    """Each place in a method's entry that may hold settings."""
    return [method, *filter(None, [*map(method.get, KINDS), *(method.get("envs") or {}).values()])]


def flatten(suite: Suite) -> dict[str, Any]:
    """The suite with what it extends and what `--set` changed written in."""
    entries, overrides = {"name": suite.name} | _with_paths(suite.entries), _with_paths(suite.overrides)
    of_envs = {key: overrides.pop(key) for key in ENV_KEYS if key in overrides}
    _override(entries, overrides, only_present=False)
    for group in ("envs", "methods"):
        entries[group] = {name: {} if entry is None else entry for name, entry in entries[group].items()}
    for env in filter(lambda entry: entry is not False, entries["envs"].values()):
        _override(env, of_envs, only_present=False)
        _override(env, overrides, only_present=True)
    for method in filter(None, entries["methods"].values()):
        for layer in layers_of(method):
            _override(layer, overrides, only_present=True)
    return entries
