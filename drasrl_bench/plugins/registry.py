"""Finding plugins: installed ones through their entry points, and bare files."""

import inspect
import json
import sys
import types
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy
from pydantic_core import to_jsonable_python

from drasrl_bench.api import Backend, RewardLearner
from drasrl_bench.api.learner import NEEDS
from drasrl_bench.api.plugin import Plugin
from drasrl_bench.base import InputError, describe, digest, suggest
from drasrl_bench.base.settings import PluginKind, Settings
from drasrl_bench.envs.spaces import Layout, Spaces
from drasrl_bench.sources.digests import run_source, source_digest

_VECTORS = Spaces(layout=Layout(kind="box", shape=(1,)), action_shape=(1,), action_low=(-1,), action_high=(1,))
_hookspec = pluggy.HookspecMarker("drasrl_bench")
_HOOKS: dict[PluginKind, str] = {"learner": "drasrl_bench_reward_learners", "backend": "drasrl_bench_backends"}
_RESERVED = {"learner": {"learner"}, "backend": {"backend", "steps", "init"}}
_CHOICES = {"observations": {"vectors", "frames"}, "actions": {"continuous", "discrete"}, "needs": set(NEEDS)}


class _Hooks:
    @_hookspec
    def drasrl_bench_reward_learners(self) -> Any:
        """A list of `RewardLearner` classes."""

    @_hookspec
    def drasrl_bench_backends(self) -> Any:
        """A list of `Backend` classes."""


@dataclass(frozen=True)
class PluginEntry:
    """A plugin's class, and where it came from."""

    kind: PluginKind
    cls: Any
    origin: str
    """The package and its version, or the file."""

    @property
    def name(self) -> str:
        return self.cls.name

    @property
    def _classes(self) -> list[type]:
        bases = (Plugin, RewardLearner, Backend)
        return [cls for cls in self.cls.__mro__ if issubclass(cls, Plugin) and cls not in bases]

    @cached_property
    def fingerprint(self) -> str:
        """Results pool by it: the version of the plugin and of each that it subclasses, or else their source."""
        return digest(
            [self.name, *(vars(cls).get("version") or source_digest(cls.__module__) for cls in self._classes)]
        )

    @cached_property
    def source(self) -> str:
        """Keys hold it, so that an edit is never answered from the cache, whatever version is declared."""
        return digest([run_source(cls.__module__) for cls in self._classes])[:16]

    def unsupported(self, spaces: Spaces) -> str | None:
        """What it cannot handle in these spaces, if anything."""
        observations = "frames" if spaces.frames else "vectors"
        actions = "discrete" if spaces.discrete else "continuous"
        if observations not in self.cls.observations:
            return observations
        return None if actions in self.cls.actions else f"{actions} actions"

    def described(self) -> list[str]:
        """The lines of `plugins list`."""
        cls, kind = self.cls, "reward learner" if self.kind == "learner" else "RL backend"
        version = f", version {cls.version}" if vars(cls).get("version") else ""
        lines = [f"{self.name}: {kind} from {self.origin}{version}"]
        lines += [f"  {line}" for line in inspect.cleandoc(cls.__doc__ or "").splitlines()[:1]]
        lines.append(f"  Takes {' or '.join(cls.observations)}, and {' or '.join(cls.actions)} actions.")
        helps, on_vectors = {}, cls.defaults(_VECTORS) if "vectors" in cls.observations else {}
        for name, field in cls.Config.model_fields.items():
            default = "(required)"
            if name in on_vectors or not field.is_required():
                default = json.dumps(
                    to_jsonable_python(on_vectors.get(name, field.get_default(call_default_factory=True)))
                )
            helps[f"{name}: {default}"] = " ".join((field.description or "").split())
        return lines + [f"    {pair:{max(map(len, helps))}}  {text}".rstrip() for pair, text in helps.items()]


def _import_file(path: Path) -> types.ModuleType:
    if str(path.parent) not in sys.path:  # so that it can import the files beside it
        sys.path.append(str(path.parent))
    # Compiled from the source each time: cached bytecode can miss an edit made within the same second.
    module = types.ModuleType(f"drasrl_plugin_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def _validate(kind: PluginKind, cls: Any) -> None:
    base = RewardLearner if kind == "learner" else Backend
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{_HOOKS[kind]}() must return a list of {base.__name__} classes, and holds {cls!r}.")
    if not isinstance(vars(cls).get("name"), str):
        raise InputError(f'{cls.__name__} has no name of its own. Add the line: name = "…"')
    if not (isinstance(cls.Config, type) and issubclass(cls.Config, Settings)):
        raise InputError(f"{cls.__name__}.Config must be a subclass of Settings.")
    for key in _RESERVED[kind] & cls.Config.model_fields.keys():
        raise InputError(f"{cls.__name__}.Config has a field '{key}', which is the harness's own setting.")
    if getattr(cls, "replay", "none") not in ("none", "stored", "relabelled", "fixed"):
        raise InputError(f"{cls.__name__}.replay must be one of none, stored, relabelled, fixed.")
    for attribute, valid in (_CHOICES | ({"needs": {"demos", "ranked"}} if kind == "backend" else {})).items():
        if not set(getattr(cls, attribute, ())) <= valid:
            raise InputError(f"{cls.__name__}.{attribute} must be a tuple of any of {', '.join(sorted(valid))}.")


class Registry:
    """Every plugin that loads. An installed one that does not is noted in `problems`; a named file is an error."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self.files = tuple(dict.fromkeys(path.resolve() for path in files))
        self.entries: list[PluginEntry] = []
        self.from_files: list[PluginEntry] = []
        self.problems: list[str] = []
        for point in sorted(entry_points(group="drasrl_bench"), key=lambda point: point.value):
            origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.value
            try:
                self._add(point.load(), origin)
            except (Exception, SystemExit) as error:
                self.problems.append(f"The plugin '{point.name}' of {origin} failed to load: {describe(error)}")
        for path in self.files:
            if not path.is_file():
                raise InputError(f"{path}: there is no such plugin file.")
            try:
                self.from_files += self._add(_import_file(path), str(path))
            except (Exception, SystemExit) as error:
                raise InputError(
                    f"{path}{_line_of(error, path)}: the plugin failed to load: {describe(error)}"
                ) from error

    def _add(self, module: Any, origin: str) -> list[PluginEntry]:
        # A manager for each module, so that one's fault cannot hide another's classes.
        manager = pluggy.PluginManager("drasrl_bench")
        manager.add_hookspecs(_Hooks)
        manager.register(module)
        manager.check_pending()
        found = [(kind, cls) for kind, hook in _HOOKS.items() for some in getattr(manager.hook, hook)() for cls in some]
        if not found:
            raise InputError(
                f"it offers nothing. Return its classes from {' or '.join(_HOOKS.values())}, under @hookimpl."
            )
        for kind, cls in found:
            _validate(kind, cls)
        for kind, cls in found:
            # An installed plugin that is also named as a file is one plugin.
            if not any(_place(entry.cls) == _place(cls) for entry in self._named(kind, cls.name)):
                self.entries.append(PluginEntry(kind, cls, origin))
        return [PluginEntry(kind, cls, origin) for kind, cls in found]

    def _named(self, kind: PluginKind, name: str) -> list[PluginEntry]:
        return [entry for entry in self.of_kind(kind) if entry.name == name]

    def of_kind(self, kind: PluginKind) -> list[PluginEntry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def clashes(self) -> list[str]:
        """A sentence for each name that several plugins claim."""
        names = dict.fromkeys((entry.kind, entry.name) for entry in self.entries)
        return [_clash(same) for kind, name in names if len(same := self._named(kind, name)) > 1]

    def get(self, kind: PluginKind, name: str) -> PluginEntry:
        same = self._named(kind, name)
        if len(same) > 1:
            raise InputError(_clash(same))
        if not same:
            advice = suggest(name, [entry.name for entry in self.of_kind(kind)])
            raise InputError(" ".join([f"There is no {kind} '{name}'.", advice, *self.problems]))
        return same[0]


def _place(cls: type) -> tuple[Path, str]:
    return Path(inspect.getfile(cls)).resolve(), cls.__qualname__


def _clash(same: list[PluginEntry]) -> str:
    origins = " and ".join(entry.origin for entry in same)
    return f"The {same[0].kind} name '{same[0].name}' is claimed by {origins}. Rename or remove one."


def _line_of(error: BaseException, path: Path) -> str:
    frames = inspect.getinnerframes(error.__traceback__) if error.__traceback__ else []
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f":{lines[-1]}" if lines else ""
