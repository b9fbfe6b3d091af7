"""The base of every group of settings, the harness's and plugins' alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

if TYPE_CHECKING:
    from drasrl_bench.envs.spaces import Spaces

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Steps = Annotated[int, Field(ge=1, le=10**12)]
Count = Annotated[int, Field(ge=1, le=10_000)]
PluginKind = Literal["learner", "backend"]


@dataclass(frozen=True)
class Paper:
    """Marks a setting in which a run may depart from the papers: `Annotated[int, Paper("why", mujoco=4)]`."""

    reason: str
    mujoco: Any = None
    atari: Any = None
    """The papers' values. None where the setting has no bearing."""


class Settings(BaseModel):
    """Typed, frozen settings. A docstring under a field is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_value_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and info.field_name:
            annotation = cls.model_fields[info.field_name].annotation
            kinds = (annotation, *get_args(annotation))
            if bool not in kinds and (int in kinds or float in kinds):
                raise ValueError("should be a number, not true or false")
        return value


class Section(Settings):
    """The harness's own settings under one key of a suite."""

    section: ClassVar[str]
    plugin_kind: ClassVar[PluginKind | None] = None
    """If given, the field of this name chooses a plugin, and further keys of the section are that plugin's."""

    @classmethod
    def files(cls, values: dict[str, Any], search_path: Sequence[str]) -> dict[str, list[Path]]:
        """By key, the files that these values name. Their content goes into the stage's key."""
        return {}

    def problems(self, spaces: "Spaces") -> Iterator[tuple[str, str]]:
        """Each key whose value does not suit the others or these spaces, with the reason."""
        return iter(())


SectionT = TypeVar("SectionT", bound=Section)
Resolved = dict[str, dict[str, Any]]
"""Settings as they are hashed and stored: JSON values, by section. A stage gets them typed."""


def typed(model: type[SectionT], settings: Resolved) -> SectionT:
    """The harness's own part of a section."""
    return model(**{key: value for key, value in settings[model.section].items() if key in model.model_fields})
