"""What a user may say about how to read a file of demonstrations."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import ValidationError, field_validator

from drasrl_bench.base import InputError, suggest
from drasrl_bench.base.settings import Settings
from drasrl_bench.episodes.naming import OBSERVED, ROLE_OF, SPELLINGS, fold

_SEVERAL = (*OBSERVED, "actions", "terminated", "truncated")


class ReadOptions(Settings):
    map: dict[str, str | list[str]] = {}
    """The file's arrays or columns for each role, as in {observations: [x, y], episode: run}. [] leaves a role out."""
    observed: Literal["before", "after"] = "before"
    """Whether the observation in a row was logged before that row's action, or after it."""
    mask: str | None = None
    """Of a robomimic file, read only the episodes that this mask names, such as `better`."""
    accept: list[Literal["flags", "still", "actions", "observations", "jumps", "length", "dynamics"]] = []
    """Checks whose refusals become warnings, for a file that you know to be right."""

    @field_validator("map", mode="before")
    @classmethod
    def _roles_and_names(cls, value: Any) -> dict[str, list[str]]:
        if not isinstance(value, Mapping):
            raise ValueError("should give names for roles, as in {observations: [x, y], actions: force}")
        return _checked(list(value.items()))

    @property
    def names(self) -> dict[str, list[str]]:
        return {role: [names] if isinstance(names, str) else names for role, names in self.map.items()}


def _checked(entries: Sequence[tuple[Any, Any]]) -> dict[str, list[str]]:
    """Roles under their own names, each with a list, so that two ways to write one map give the same settings."""
    checked: dict[str, list[str]] = {}
    for written, given in entries:
        head, dot, key = str(written).strip().partition(".")
        role = head if head in SPELLINGS else ROLE_OF.get(fold(head))
        if role is None or (dot and (role not in OBSERVED or not key)):
            raise InputError(f"'{written}' is not a role. {suggest(head, SPELLINGS)}")
        listed = given.split(",") if isinstance(given, str) else given
        if not isinstance(listed, list | tuple) or not all(isinstance(name, str) for name in listed):
            raise InputError(f"{written} takes a name or a list of names. Put a name that is a number in quotes")
        names = [name.strip() for name in listed if name.strip()]
        if not names and not dot and role in ("observations", "actions"):
            raise InputError(f"{role} needs a name")
        if len(names) > 1 and role not in _SEVERAL:
            raise InputError(f"{role} takes one name, not {len(names)}")
        if len(set(names)) < len(names):
            raise InputError(f"{role} has the same name twice")
        if role + dot + key in checked:
            raise InputError(f"{role + dot + key} is given twice. Give all its names at once, with commas between")
        checked[role + dot + key] = names
    return checked


def parse_map(flags: Sequence[str]) -> dict[str, list[str]]:
    """The setting `map`, from the values of `--map ROLE=NAMES`."""
    for flag in flags:
        if "=" not in flag:
            raise InputError(f"--map {flag}: write ROLE=NAMES, such as observations=x,y,speed.")
    try:
        return _checked([flag.partition("=")[::2] for flag in flags])
    except InputError as error:
        raise InputError(f"--map: {error}{'' if str(error).endswith(('.', '?')) else '.'}") from error


def options_from(flags: Sequence[str], assignments: Sequence[Mapping[str, Any]]) -> ReadOptions:
    """From `--map`, and from each `--set` as nested keys."""
    mapping, others = parse_map(flags), dict[str, Any]()
    try:
        for assignment in assignments:
            section = assignment.get("demos")
            if not isinstance(section, Mapping) or not section.keys() <= ReadOptions.model_fields.keys():
                raise InputError("--set takes only demos.observed, demos.map, demos.mask and demos.accept here.")
            mapping = ReadOptions(**section).names | mapping
            others |= section
        return ReadOptions.model_validate(others | {"map": mapping})
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Input ").removeprefix("Value error, ").rstrip(".")
        raise InputError(f"--set demos.{problem['loc'][0]}: {reason}.") from error
