"""Writing a loaded suite out again, as one file that stands on its own."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from drasrl_bench.suite.loading import Suite
from drasrl_bench.suite.located import Located, plain


class _Dumper(yaml.SafeDumper):
    """Quotes text such as 1e5, which our reader would take for a number."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d_.]+([eE][-+]?\d+)?$"), list("-+0123456789.")
)


def as_yaml(entries: dict[str, Any]) -> str:
    return yaml.dump(entries, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _rebased(entries: Any, folder: Path) -> Any:
    """Plain values, with each `demos.path` made relative to `folder`."""
    if not isinstance(entries, Located):
        return plain(entries)
    values = {key: _rebased(value, folder) for key, value in entries.items()}
    if isinstance(demos := entries.get("demos"), Located) and isinstance(demos.get("path"), str):
        values["demos"]["path"] = os.path.relpath(
            demos.places["path"].resolve(demos["path"]).resolve(), folder.resolve()
        )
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


def flatten(suite: Suite, folder: Path) -> dict[str, Any]:
    """The suite for a file in `folder`, with what it extends and what `--set` changed written in."""
    entries, overrides = {"name": suite.name} | _rebased(suite.entries, folder), _rebased(suite.overrides, folder)
    of_envs = {key: overrides.pop(key) for key in ("kwargs", "mask_rows") if key in overrides}
    _lay(entries, overrides, only_over=False)
    for group in ("envs", "methods"):
        entries[group] = {name: {} if entry is None else entry for name, entry in entries[group].items()}
    for env in filter(lambda entry: entry is not False, entries["envs"].values()):
        _lay(env, of_envs, only_over=False)
        _lay(env, overrides, only_over=True)
    for method in filter(None, entries["methods"].values()):
        for layer in (method, *filter(None, (method.get("envs") or {}).values())):
            _lay(layer, overrides, only_over=True)
    if suite.plugins:
        entries["plugins"] = [os.path.relpath(path.resolve(), folder.resolve()) for path in suite.plugins]
    return entries
