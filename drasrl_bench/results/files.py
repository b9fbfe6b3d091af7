"""Result files: their format, and finding and reading them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from drasrl_bench.base import InputError, safe_name
from drasrl_bench.results.migration import migrated

FORMAT = 3
_NAME = re.compile(r"seed-\d+\.json")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Points(_Record):
    true: list[float]
    learned: list[float]


class Embedding(_Record):
    """Equally many points for each level, one level after another."""

    levels: list[float]
    x: list[int]
    y: list[int]

    @property
    def point_levels(self) -> list[float]:
        return [level for level in self.levels for _ in range(len(self.x) // len(self.levels))]


class Quality(_Record, extra="allow"):
    """Its further keys are the reward metrics, each a number or null."""

    __pydantic_extra__: dict[str, float | None]

    probe: dict[str, float] = {}
    points: dict[str, Points] = {}
    embedding: Embedding | None = None


class Curve(_Record):
    steps: list[int]
    true_return: list[float] | None
    learned_return: list[float] | None
    per_step: bool = False
    """Too few episodes ended, so these are the mean rewards of a step."""


class Series(_Record):
    """Each value is the mean of what was logged since the one before, up to that many calls."""

    calls: list[int]
    values: list[float]


class Measure(_Record):
    """A number of the environment's `info`, in each episode that had it."""

    mean: list[float] = Field(min_length=1)
    last: list[float] = Field(min_length=1)


class Played(_Record):
    returns: list[float] | None
    lengths: list[int]
    success_rate: float | None
    info: dict[str, Measure] = {}


class Feedback(_Record):
    judge: str | None = None
    answers: int = 0
    """The episodes that the judge scored."""
    scored: int = 0
    """The demonstrations that came with a score."""
    sha256: str | None = None
    final: dict[str, list[float]] = {}
    """Its scores of the `policy` and of the `clone`, where nothing else could compare them."""


class StageRecord(_Record):
    key: str
    seconds: float
    cached: bool
    learning: bool = False


Headline = Literal["published"] | bool


class Listing(NamedTuple):
    """What a job's suite says of its place in tables."""

    planned_seeds: tuple[int, ...]
    position: tuple[int, int]
    """Of the environment and the method, in the suite."""
    headline: Headline
    description: str


class Result(_Record):
    """One job. `docs/tables.md` describes each key."""

    format: int
    suite: str
    env: str
    method: str
    seed: int
    key: str
    recipe: str | None = None
    code: dict[str, str] = {}
    sources: dict[str, str] = {}
    behaviour: str | None = None
    family: str = "Gymnasium"
    baseline: str | None = None
    planned_seeds: list[int] = []
    position: tuple[int, int] = (0, 0)
    headline: Headline = False
    description: str = ""
    returns: list[float] | None = Field(min_length=1)
    lengths: list[int] | None = None
    success_rate: float | None = None
    timeouts: int | None = None
    info: dict[str, Measure] = {}
    demo_returns: list[float] | None = Field(None, min_length=1)
    demo_lengths: list[int] = []
    demo_success_rate: float | None = None
    demos_sha256: str | None = None
    demonstrator_steps: int | None = None
    random_return: float | None = None
    noise_returns: dict[str, float] | None = None
    clone: Played | None = None
    shaping_offset: float | None = None
    feedback: Feedback | None = None
    quality: Quality | None = None
    curve: Curve | None = None
    outputs: dict[str, Any] = {}
    env_steps: dict[str, int] | None = None
    logged: dict[str, dict[str, Series]] = {}
    warnings: list[str] = []
    files: dict[str, str] = {}
    stages: dict[str, StageRecord] = {}
    settings: dict[str, dict[str, Any]] = {}
    versions: dict[str, Any] = {}
    clips: dict[str, Any] = {}

    @property
    def mean_return(self) -> float | None:
        return None if self.returns is None else sum(self.returns) / len(self.returns)

    @property
    def demo_return(self) -> float | None:
        return None if self.demo_returns is None else sum(self.demo_returns) / len(self.demo_returns)

    @property
    def played(self) -> Played:
        return Played(returns=self.returns, lengths=self.lengths or [], success_rate=self.success_rate, info=self.info)

    @property
    def saw_a_reward(self) -> bool:
        """Many environments that have no reward give 0."""
        seen = self.returns, self.demo_returns, self.clone and self.clone.returns, (self.noise_returns or {}).values()
        return bool(self.random_return) or any(any(returns or ()) for returns in seen)

    @property
    def consulted_files(self) -> dict[str, str]:
        """The hash of each file that its environment or its judge opened as it ran."""
        return self.outputs.get("consulted", {}).get("files", {})

    @property
    def had_caution(self) -> bool:
        """What turns `auto` off is found only after the settings are fixed."""
        unaided = not self.feedback and (self.shaping_offset or 0) >= 0
        weights = self.settings.get("caution", {}).values()
        return any(unaided if weight == "auto" else weight for weight in weights)

    def setting(self, dotted: str) -> Any:
        section, _, key = dotted.partition(".")
        return self.settings.get(section, {}).get(key)


class NotOursToReplace(InputError):
    """A file that cannot be read as a result, and is not merely a damaged one."""


def result_path(out: Path, suite: str, env: str, method: str, seed: int) -> Path:
    return out.joinpath(*map(safe_name, (suite, env, method)), f"seed-{seed}.json")


def encoded(result: Result) -> bytes:
    """A key a line: small, and still readable in a diff."""
    compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
    lines = [f'"{key}": {json.dumps(value, **compact)}' for key, value in result.model_dump(mode="json").items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def read_result(path: Path) -> Result:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise NotOursToReplace(f"{path}: this result cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this result is damaged: it is not JSON ({error}).") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise NotOursToReplace(f"{path}: this is not a result of drasrl-bench.")
    if content["format"] > FORMAT:
        raise NotOursToReplace(
            f"{path}: this result has format {content['format']}, from a newer drasrl-bench. Upgrade to read it."
        )
    try:
        return Result.model_validate(migrated(content))
    except ValidationError as error:
        problem = error.errors()[0]
        raise NotOursToReplace(
            f"{path}: this result is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
        ) from error
    except (AttributeError, KeyError, TypeError) as error:
        raise NotOursToReplace(f"{path}: this result is damaged: its keys are not those of its format.") from error


def _result_files(folder: str, seen: set[tuple[int, int]], problems: list[str]) -> Iterator[Path]:
    """Links are followed, to each folder once."""
    try:
        status = os.stat(folder)  # noqa: PTH116 - a Path for each of many thousands of folders is slow
        if (status.st_dev, status.st_ino) in seen:
            return
        seen.add((status.st_dev, status.st_ino))
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry for entry in listing if not entry.name.startswith(".")), key=lambda entry: entry.name
            )
        for entry in entries:
            if _NAME.fullmatch(entry.name):
                yield Path(entry.path)
            elif entry.is_dir() or (entry.is_symlink() and not entry.is_file()):
                yield from _result_files(entry.path, seen, problems)
    except OSError as error:
        problems.append(f"{folder}: this folder cannot be read: {error.strerror}.")


def read_results(paths: Sequence[Path]) -> tuple[dict[Path, Result], list[str]]:
    """Every result under these paths, and a message for each file or folder that cannot be read."""
    results, problems, seen = {}, list[str](), set[tuple[int, int]]()
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        for file in [path] if path.is_file() else _result_files(str(path), seen, problems):
            try:
                results[file] = read_result(file)
            except InputError as error:
                problems.append(str(error))
    return results, problems
