"""Reading YAML into plain values that remember where each key was written."""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from drasrl_bench.base import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 200_000

_INTEGER = re.compile(r"[-+]?\d+(_\d+)*", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_WORDS = {
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
    "null": None,
    "~": None,
    "": None,
    ".inf": math.inf,
    "+.inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}

Assignments = Sequence[str] | Mapping[str, Any]
"""A flag's KEY=VALUE texts, or from Python the keys with their values."""


class _NumberKey(str):
    """A key written as a whole number. It names a method as text, and reaches an environment as a number."""


def _key(text: str) -> str:
    return _NumberKey(text) if _INTEGER.fullmatch(text) and len(text) < 100 else text


class Place(str):
    """Where something was written, as `file:line` or a flag; and the folder that its relative paths start from."""

    folder: Path

    def __new__(cls, text: str, folder: Path = Path()) -> "Place":
        place = super().__new__(cls, text)
        place.folder = folder
        return place

    def resolve(self, path: str) -> Path:
        return self.folder / os.path.expanduser(path.strip())  # noqa: PTH111 - Path's can raise


class Located(dict[str, Any]):
    """A mapping with the place of each key."""

    def __init__(self, values: dict[str, Any] | None = None, place: Place | None = None) -> None:
        super().__init__(values or {})
        self.places: dict[str, Place] = dict.fromkeys(self, place or Place("defaults"))

    def put(self, key: str, value: Any, place: Place) -> None:
        self[key], self.places[key] = value, place

    def section(self, key: str) -> "Located":
        """The mapping under `key`; an empty one where there is none."""
        value = self.get(key)
        if value is None:
            return Located()
        if not isinstance(value, Located):
            raise InputError(f"{self.places[key]}: '{key}' must hold `key: value` entries, not {_brief(value)}.")
        return value

    def only(self, keys: Collection[str]) -> "Located":
        return Located().take(self, keys)

    def take(self, source: "Located", keys: Collection[str] | None = None) -> "Located":
        """Put these keys of `source` here, or all of them, each in place of what was here."""
        for key in source:
            if keys is None or key in keys:
                self.put(key, source[key], source.places[key])
        return self

    def over(self, base: "Located") -> "Located":
        """`base` with these entries laid over it, mapping by mapping."""
        merged = Located()
        for source in (base, self):
            for key, value in source.items():
                if isinstance(merged.get(key), Located) and isinstance(value, Located | None):
                    value = source.section(key).over(merged[key])
                merged.put(key, value, source.places[key])
        return merged


def _brief(value: Any) -> str:
    return text if len(text := repr(value)) <= 60 else f"{text[:60]}…"


def plain(value: Any) -> Any:
    """The value without its places."""
    if isinstance(value, dict):
        return {int(key) if isinstance(key, _NumberKey) else key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def _scalar(node: yaml.ScalarNode) -> Any:
    """YAML 1.1's own rules would read 1e7 as text, 010 as 8 and 1:30 as 90."""
    text = node.value
    if node.style:
        return text
    if _INTEGER.fullmatch(text) and len(text) < 100:
        return int(text)
    if _NUMBER.fullmatch(text):
        number = float(text)
        return int(number) if "e" in text.lower() and number.is_integer() and abs(number) < 2**53 else number
    return _WORDS.get(text.lower(), text)


class _Reader:
    def __init__(self, name: str, folder: Path, lines: bool) -> None:
        self._name, self._folder, self._lines, self._values = name, folder, lines, 0

    def _place(self, mark: Any) -> Place:
        return Place(f"{self._name}:{mark.line + 1}" if self._lines and mark else self._name, self._folder)

    def read(self, source: bytes | str) -> Any:
        try:
            depth = 0
            for event in yaml.parse(source, yaml.SafeLoader):
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                self._check_depth(depth, event.start_mark)
            root = yaml.compose(source, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            problem = ", ".join(filter(None, [error.context, error.problem]))
            hint = " Indent with spaces, not tabs." if "'\\t'" in problem else ""
            raise InputError(f"{self._place(error.problem_mark)}: this is not valid YAML: {problem}.{hint}") from error
        except yaml.YAMLError as error:
            raise InputError(
                f"{self._name}: this is not UTF-8 text ({str(error).splitlines()[0]}). Save it as UTF-8."
            ) from error
        return None if root is None else self._convert(root, 1)

    def _check_depth(self, depth: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{self._place(mark)}: this is nested more than {MAX_DEPTH} deep, the limit.")

    def _convert(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(
                f"{self._name}: with its aliases expanded, this holds over {MAX_VALUES:,} values, the limit."
            )
        if not re.fullmatch(r"tag:yaml\.org,2002:[a-z]+", node.tag):
            raise InputError(
                f"{self._place(node.start_mark)}: the tag {node.tag} is not supported; write a plain value."
            )
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        self._check_depth(depth, node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, depth + 1) for item in node.value]
        own, merged = Located(), Located()
        for key_node, value_node in node.value:
            place, value = self._place(key_node.start_mark), self._convert(value_node, depth + 1)
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{place}: a key must be a name.")
            key = key_node.value.strip() if key_node.style else _key(key_node.value)
            if key == "<<":
                for source in reversed(value if isinstance(value, list) else [value]):
                    if not isinstance(source, Located):
                        raise InputError(f"{place}: << merges mappings, not {_brief(source)}.")
                    merged.take(source)
            elif key in own:
                raise InputError(f"{place}: the key '{key}' is given twice; the first is at {own.places[key]}.")
            else:
                own.put(key, value, place)
        return merged.take(own)


def read_yaml(path: Path) -> Located:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read this file: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: this is larger than {MAX_BYTES // 1024} KB, the limit for a suite.")
    value = _Reader(str(path), path.parent, lines=True).read(content)
    if not isinstance(value, Located):
        raise InputError(
            f"{path}:1: a suite holds `key: value` entries, such as envs and methods; this"
            f" {'is empty' if value is None else 'does not'}."
        )
    return value


def nest(dotted: str, value: Any, place: Place) -> Located:
    """`a.b` and a value, as {a: {b: value}}."""
    for key in reversed(dotted.split(".", MAX_DEPTH)):
        value = Located({_key(key.strip()): value}, place)
    return value


def read_assignment(flag: str, text: str) -> Located:
    """A flag's KEY=VALUE, the value read as YAML."""
    key, equals, value = text.partition("=")
    place = Place(f"{flag} {text}")
    if not equals or not key.strip():
        raise InputError(f"{place}: write KEY=VALUE, such as policy.steps=1e5.")
    return nest(key, _Reader(place, Path(), lines=False).read(value), place)


def located(value: Any, place: Place) -> Any:
    """A Python value, as if a suite had held it."""
    if isinstance(value, Mapping) and all(isinstance(key, str | int) for key in value):
        keys = [_NumberKey(key) if isinstance(key, int) else key for key in value]
        return Located({key: located(item, place) for key, item in zip(keys, value.values(), strict=True)}, place)
    if isinstance(value, list | tuple | range):
        return [located(item, place) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"{place}: give numbers, text, lists and mappings, which a suite can hold, not {_brief(value)}."
        )
    return value


def read_assignments(flag: str, assignments: Assignments) -> list[Located]:
    if not isinstance(assignments, Mapping):
        texts = [assignments] if isinstance(assignments, str) else assignments
        return [read_assignment(flag, text) for text in texts]
    return [nest(key, located(value, place := Place(f"{flag} {key}")), place) for key, value in assignments.items()]
