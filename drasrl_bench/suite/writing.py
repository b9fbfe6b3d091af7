"""Writing a loaded suite out again, as one file that stands on its own."""

import os
import re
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


def as_yaml(entries: dict[str, Any]) -> str:
    return yaml.dump(entries, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _seen_from(folder: Path | None, path: Path) -> str:
    return os.path.relpath(path.resolve(), folder.resolve()) if folder else str(path.resolve())


def _rebased(entries: Any, folder: Path | None) -> Any:
    """Plain values, with each path under `demos` made relative to `folder`, or without one absolute."""
    if not isinstance(entries, Located):
        return plain(entries)
    values = {str(key): plain(value) if key == "kwargs" else _rebased(value, folder) for key, value in entries.items()}
    demos, sweep = (entries[key] if isinstance(entries.get(key), Located) else Located() for key in ("demos", "sweep"))

    def moved(key: str, name: Any, place: Place) -> Any:
        if not isinstance(name, str) or (key == "scores" and name in FROM_THE_EPISODES):
            return name
        path = place.resolve(name)  # where there is no such file, it is a Minari id
        return _seen_from(folder, path) if path.exists() else name

    for key in ("path", "scores"):
        if key in demos:
            values["demos"][key] = moved(key, values["demos"][key], demos.places[key])
        if isinstance(names := sweep.get(swept := f"demos.{key}"), list):
            values["sweep"][swept] = [moved(key, name, sweep.places[swept]) for name in names]
    return values


def _lay(entries: dict[str, Any], overrides: dict[str, Any], only_over: bool) -> None:
    """With `only_over`, a key is set only where it is present."""
    for section, values in overrides.items():
        if not isinstance(values, dict):
            if not only_over:
                entries[section] = values
        elif present := {
            key: value for key, value in values.items() if not only_over or key in (entries.get(section) or {})
        }:
            entries[section] = (entries.get(section) or {}) | present


def layers_of(method: dict[str, Any]) -> list[dict[str, Any]]:
    """Each place in a method's entry that may hold settings."""
    return [method, *filter(None, [*map(method.get, KINDS), *(method.get("envs") or {}).values()])]


def flatten(suite: Suite, folder: Path | None) -> dict[str, Any]:
    """The suite for a file in `folder`, with what it extends and what `--set` changed written in."""
    entries, overrides = {"name": suite.name} | _rebased(suite.entries, folder), _rebased(suite.overrides, folder)
    of_envs = {key: overrides.pop(key) for key in ENV_KEYS if key in overrides}
    _lay(entries, overrides, only_over=False)
    for group in ("envs", "methods"):
        entries[group] = {name: {} if entry is None else entry for name, entry in entries[group].items()}
    for env in filter(lambda entry: entry is not False, entries["envs"].values()):
        _lay(env, of_envs, only_over=False)
        _lay(env, overrides, only_over=True)
    for method in filter(None, entries["methods"].values()):
        for layer in layers_of(method):
            _lay(layer, overrides, only_over=True)
    if suite.plugins:
        entries["plugins"] = [_seen_from(folder, path) for path in suite.plugins]
    return entries
