"""Beside the results, a copy of the suite as it was run, with the user's files that it needs. Nothing here runs it."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from drasrl_bench.base import is_library, safe_name
from drasrl_bench.base.transactions import exclusively, replace_together
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.runner.plan import Plan
from drasrl_bench.sources.digests import neighbours
from drasrl_bench.suite.loading import Suite
from drasrl_bench.suite.writing import as_yaml, flatten

FOLDER, LARGEST = "as-run", 100 * 2**20
_HEADING = "The suite as it was run. Running it runs the code beside it."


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


def _code(suite: Suite, plan: Plan, late: Iterable[str]) -> list[Path]:
    """The user's files that environments and judges run or read."""
    nodes = {node for job in plan.jobs for node in job.nodes.values()}
    used = {name for node in nodes for name in node.env.fingerprint.files}
    used |= {name for node in nodes if "feedback" in node.settings for name in node.files}
    for name in late:
        used.update([str(Path(root, name)) for root in suite.folders if Path(root, name).exists()][:1])
    return [file for name in sorted(used) if not is_library(name) for file in _within(Path(name), "*.py")]


def keep_suite(suite: Suite, plan: Plan, registry: Registry, out: Path, late: Iterable[str] = ()) -> list[Path]:
    """Returns the files that are not copied. `late` names those that were first opened during the run.

    A run with other settings or code gets the next folder, so that each result's suite stays.
    """
    parent, left_out, places = out.resolve() / safe_name(suite.name), list[Path](), dict[Path, Path]()
    plugins, sources = _plugins(registry)
    for file in _code(suite, plan, late):
        # What an environment reads from elsewhere, or from a hidden file, may be a secret.
        place = next((file.relative_to(root) for root in suite.folders if file.is_relative_to(root)), None)
        if place and _visible(place) and file.stat().st_size <= LARGEST:
            sources[place] = file
        else:
            left_out.append(file)

    def copied(source: Path) -> str:
        """Of demonstrations or scores."""
        files = _within(source, "*")
        size = sum(file.stat().st_size for file in files)
        if parent.is_relative_to(source) or size > LARGEST or not _visible(Path(source.name)):
            left_out.append(source)
            return str(source)
        place = places.setdefault(source, Path("demos", str(len(places) + 1), source.name))
        sources.update({place / file.relative_to(source): file for file in files})
        return place.as_posix()

    text = as_yaml(flatten(suite), _HEADING, plugins, copied)
    contents = {place: file.read_bytes() for place, file in sources.items()} | {Path("suite.yaml"): text}
    with exclusively(out):
        for number in itertools.count(1):
            folder = parent / (FOLDER + f"-{number}" * (number > 1))
            copies = {folder / place: content for place, content in contents.items()}
            new = {path: content for path, content in copies.items() if not path.exists()}
            if all(path.is_file() and path.read_bytes() == copies[path] for path in copies.keys() - new):
                replace_together(out, new)
                break
    return left_out
