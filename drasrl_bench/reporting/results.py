"""Result files: their format, and finding and reading them."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from drasrl_bench.errors import InputError
from drasrl_bench.files import safe_name, write_text

FORMAT = 1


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


class Quality(_Record):
    pearson: float | None = None
    spearman: float | None = None
    pearson_unseen: float | None = None
    pearson_step: float | None = None
    pearson_shaped: float | None = None
    pearson_length: float | None = None
    probe: dict[str, float] = {}
    points: dict[str, Points] = {}
    embedding: Embedding | None = None


class Curve(_Record):
    steps: list[int]
    true_return: list[float] | None
    learned_return: list[float] | None


class Played(_Record):
    returns: list[float] | None
    lengths: list[int]
    success_rate: float | None


class StageRecord(_Record):
    key: str
    seconds: float
    cached: bool


class Result(_Record):
    """One job. `docs/results.md` describes each key."""

    format: int
    suite: str
    env: str
    method: str
    seed: int
    key: str
    recipe: str | None = None
    baseline: str | None = None
    planned_seeds: list[int] = []
    position: tuple[int, int] = (0, 0)
    returns: list[float] | None = Field(min_length=1)
    lengths: list[int] | None = None
    success_rate: float | None = None
    timeouts: int | None = None
    demo_returns: list[float] | None = Field(None, min_length=1)
    demo_lengths: list[int] = []
    demo_success_rate: float | None = None
    demos_sha256: str | None = None
    demonstrator_steps: int | None = None
    random_return: float | None = None
    noise_returns: dict[str, float] | None = None
    clone: Played | None = None
    shaping_offset: float | None = None
    quality: Quality | None = None
    curve: Curve | None = None
    warnings: list[str] = []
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

    def setting(self, dotted: str) -> Any:
        section, _, key = dotted.partition(".")
        return self.settings.get(section, {}).get(key)


class NewerFormat(InputError):
    pass


def result_path(out: Path, suite: str, env: str, method: str, seed: int) -> Path:
    return out.joinpath(*map(safe_name, (suite, env, method)), f"seed-{seed}.json")


def write_result(path: Path, result: Result) -> None:
    """A key a line: small, and still readable in a diff."""
    compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
    lines = [f'"{key}": {json.dumps(value, **compact)}' for key, value in result.model_dump(mode="json").items()]
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_result(path: Path) -> Result:
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise NewerFormat(
                f"{path}: this result has format {content['format']}, from a newer drasrl-bench. Upgrade to read it."
            )
        return Result.model_validate(content)
    except OSError as error:
        raise InputError(f"{path}: this result cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{path}: this result is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
        ) from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: this result is damaged: it is not JSON ({error}).") from error


def _result_files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    if path.is_file():
        yield path
    for folder, below, names in os.walk(path):
        below[:] = sorted(name for name in below if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if name.startswith("seed-") and name.endswith(".json"))


def read_results(paths: Sequence[Path]) -> tuple[dict[Path, Result], list[str]]:
    """Every result under these paths, and a message for each file that cannot be read."""
    results, problems = {}, []
    for file in {os.path.abspath(file): file for path in paths for file in _result_files(path)}.values():  # noqa: PTH100 - resolve() is slow
        try:
            results[file] = read_result(file)
        except InputError as error:
            problems.append(str(error))
    return results, problems
