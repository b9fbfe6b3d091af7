"""Beside the results, a copy of the suite as it was run, with the user's files that it needs. Nothing here runs it."""

import itertools
from pathlib import Path
from typing import Any

from drasrl_bench.base import is_library, safe_name, say
from drasrl_bench.base.transactions import exclusively, replace_together
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.runner.plan import Plan
from drasrl_bench.sources.digests import neighbours
from drasrl_bench.suite.loading import Suite
from drasrl_bench.suite.writing import as_yaml, flatten, layers_of

FOLDER, LARGEST = "as-run", 100 * 2**20
_NOT_COPIED = "{} is not copied beside the results, so a rerun elsewhere needs it too."
_HEADING = "# The suite as it was run. Running it runs the code beside it.\n"


def _visible(place: Path) -> bool:
    return not any(part.startswith(".") for part in place.parts)


def _within(path: Path, pattern: str) -> list[Path]:
    files = sorted(path.rglob(pattern)) if path.is_dir() else [path]
    return [file for file in files if file.is_file() and _visible(file.relative_to(path))]


def _plugins(registry: Registry) -> tuple[list[str], dict[Path, Path]]:
    """Their places; and each copy's place, with the file that it is a copy of. Each folder of plugins stays apart."""
    folders = list(dict.fromkeys(plugin.parent for plugin in registry.files))
    places = {folder: Path("plugins", str(number)) for number, folder in enumerate(folders, 1)}
    copies = {
        places[plugin.parent] / file.relative_to(plugin.parent): file
        for plugin in registry.files
        for part in (plugin, *neighbours(plugin))
        for file in _within(part, "*.py")
    }
    return [(places[plugin.parent] / plugin.name).as_posix() for plugin in registry.files], copies


def _code(suite: Suite, plan: Plan) -> dict[Path, Path]:
    """Of environments and judges."""
    found = {}
    nodes = {node for job in plan.jobs for node in job.nodes.values()}
    used = {name for node in nodes for name in node.world.fingerprint.files}
    used |= {name for node in nodes if "feedback" in node.settings for name in node.files}
    for file in (file for name in sorted(used) if not is_library(name) for file in _within(Path(name), "*.py")):
        # What an environment reads from elsewhere, or from a hidden file, may be a secret.
        places = [file.relative_to(root) for root in suite.folders if file.is_relative_to(root)]
        if places and _visible(places[0]) and file.stat().st_size <= LARGEST:
            found[places[0]] = file
        else:
            say(_NOT_COPIED.format(file))
    return found


def _data(entries: dict[str, Any], folder: Path) -> dict[Path, Path]:
    """Points the suite at copies of its demonstrations and scores."""
    methods = list(filter(None, entries["methods"].values()))
    layers = filter(None, [entries, *entries["envs"].values(), *(part for one in methods for part in layers_of(one))])
    copies, places = dict[Path, Path](), dict[Path, Path]()

    def copied(name: Any) -> Any:
        if not isinstance(name, str) or not (source := Path(name)).is_absolute():
            return name
        files = _within(source, "*")
        size = sum(file.stat().st_size for file in files)
        if folder.is_relative_to(source) or size > LARGEST or not _visible(Path(source.name)):
            say(_NOT_COPIED.format(source))
            return name
        place = places.setdefault(source, Path("demos", str(len(places) + 1), source.name))
        copies.update({place / file.relative_to(source): file for file in files})
        return place.as_posix()

    for layer, key in itertools.product(layers, ("path", "scores")):
        if key in (layer.get("demos") or {}):
            layer["demos"][key] = copied(layer["demos"][key])
        if f"demos.{key}" in (layer.get("sweep") or {}):
            layer["sweep"][f"demos.{key}"] = list(map(copied, layer["sweep"][f"demos.{key}"]))
    return copies


def keep_suite(suite: Suite, plan: Plan, registry: Registry, out: Path) -> None:
    """A run with other settings or code gets the next folder, so that each result's suite stays."""
    parent, entries = out.resolve() / safe_name(suite.name), flatten(suite, None)
    plugins, sources = _plugins(registry)
    sources |= _code(suite, plan) | _data(entries, parent)
    entries |= {"plugins": plugins} if plugins else {}
    contents = {place: file.read_bytes() for place, file in sources.items()}
    contents[Path("suite.yaml")] = (_HEADING + as_yaml(entries)).encode()
    with exclusively(out):
        for number in itertools.count(1):
            folder = parent / (FOLDER + f"-{number}" * (number > 1))
            copies = {folder / place: content for place, content in contents.items()}
            if all(
                path.is_file() and path.read_bytes() == content for path, content in copies.items() if path.exists()
            ):
                replace_together(out, {path: content for path, content in copies.items() if not path.exists()})
                return
