"""Checking keys and values, with errors that say where they were written."""

from collections.abc import Collection
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from drasrl_bench.base import InputError, suggest
from drasrl_bench.suite.located import Located, plain

ModelT = TypeVar("ModelT", bound=BaseModel)


def check_keys(entries: Located, valid: Collection[str], where: str) -> None:
    for key in entries:
        if key not in valid:
            hint = "Put a space after the colon." if ":" in key and entries[key] is None else suggest(key, valid)
            raise InputError(f"{entries.places[key]}: unknown key '{key}' {where}. {hint}")


def validate(model: type[ModelT], entries: Located, section: str, fallback: str = "") -> ModelT:
    """`entries` as typed settings. `fallback` is the place of an error that belongs to no key that was written."""
    check_keys(entries, model.model_fields, f"under '{section}'" if section else "here")
    try:
        return model.model_validate(plain(entries))
    except ValidationError as error:
        problems = error.errors()
        key = str(problems[0]["loc"][0]) if problems[0]["loc"] else ""
        reasons = [
            p["msg"].removeprefix("Input ").removeprefix("Value error, ")
            for p in problems
            if p["loc"][:1] == problems[0]["loc"][:1]
        ]
        reason, name = " or ".join(dict.fromkeys(reasons)), ".".join(filter(None, [section, key]))
        if key not in entries:
            written: list[str] = [place for place in entries.places.values() if place != "defaults"]
            raise InputError(f"{(written or [fallback])[-1]}: {name}: {reason}.") from error
        raise InputError(f"{entries.places[key]}: {name} is {plain(entries[key])!r:.80}, and {reason}.") from error
