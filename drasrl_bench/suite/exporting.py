"""A copy of a suite that reads its demonstrations from files beside it."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from drasrl_bench.base import InputError, safe_name
from drasrl_bench.suite.loading import Suite
from drasrl_bench.suite.writing import flatten, layers_of


def exported(suite: Suite, uses: Sequence[tuple[str, str, str]]) -> tuple[dict[str, Any], dict[str, str]]:
    """The copy, and the file name for each set of demonstrations. `uses` holds environment, method and set."""
    entries, names = flatten(suite), dict[str, str]()
    by_env: dict[str, dict[str, str]] = defaultdict(dict)
    families = {method.name: method.family for method in suite.methods}
    for env, method, key in uses:
        if key not in names:
            # No other environment's file is taken: the second set of `a` leaves `a-2.npz` to the environment `a-2`.
            taken = [*names.values(), *(f"{safe_name(other)}.npz" for other in suite.envs if other != env)]
            choices = (f"{safe_name(env)}{f'-{number}' if number > 1 else ''}.npz" for number in itertools.count(1))
            names[key] = next(name for name in choices if name.casefold() not in map(str.casefold, taken))
        if by_env[env].setdefault(families[method], names[key]) != names[key]:
            raise InputError(
                f"'{families[method]}' sweeps over demonstrations, so its copy could not name one file. Give each set a"
                " method."
            )

    methods = {name: method for name, method in entries["methods"].items() if method is not False}
    of_methods = [layer for method in methods.values() for layer in layers_of(method)]
    for layer in filter(None, [entries, *entries["envs"].values(), *of_methods]):
        # `demos.seed` stays, as it also seeds the unseen episodes; a file has no demonstrator for them to go on from.
        if kept := {key: value for key, value in (layer.pop("demos", None) or {}).items() if key == "seed"}:
            layer["demos"] = kept
        if isinstance(layer.get("unseen"), dict):
            layer["unseen"].pop("init", None)

    def point(layer: dict[str, Any], name: str) -> None:
        layer["demos"] = layer.get("demos", {}) | {"path": name}

    for env in entries["envs"]:
        if env not in by_env:
            entries["envs"][env] = False
            continue
        point(entries["envs"][env], usual := next(iter(by_env[env].values())))
        for method, name in by_env[env].items():
            if name != usual:
                methods[method]["envs"] = own = methods[method].get("envs") or {}
                own[env] = own.get(env) or {}
                point(own[env], name)
    return entries, names
