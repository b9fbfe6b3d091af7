"""What a method is, and what a stage is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field

from drasrl_bench.api import Backend, RewardLearner
from drasrl_bench.base import write_text
from drasrl_bench.base.settings import Resolved, Section, SectionT, typed
from drasrl_bench.envs.base import Environment
from drasrl_bench.pipeline.task import Task
from drasrl_bench.plugins.registry import PluginEntry, Registry
from drasrl_bench.sources.digests import run_source
from drasrl_bench.training.reward import Rule


@dataclass(frozen=True)
class Method:
    stages: tuple[str, ...]
    """Those that it may have, in the order of `--until`."""
    reward: Rule | None = None
    """For a baseline that runs RL: what it is paid, in place of a learned reward."""


@dataclass(frozen=True)
class Setup:
    """A method with its settings in one environment: all that decides which stages a job has."""

    method: Method
    settings: Resolved
    environment: Environment
    registry: Registry

    def section(self, model: type[SectionT]) -> SectionT:
        return typed(model, self.settings)

    def plugin(self, model: type[Section]) -> PluginEntry:
        """The plugin that a section chooses."""
        assert model.plugin_kind
        return self.registry.get(model.plugin_kind, self.settings[model.section][model.plugin_kind])

    def learner(self, model: type[Section]) -> type[RewardLearner]:
        return self.plugin(model).cls

    def backend(self, model: type[Section]) -> type[Backend]:
        return self.plugin(model).cls


def _stage_name(cls: type) -> str:
    return cls.__module__.rpartition(".")[2]


class Output(BaseModel):
    """What a stage made: small values as fields, and files in `folder`. It is defined in its stage's file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kept: ClassVar[tuple[str, ...]] = ()
    """Its files that go beside the job's result."""
    folder: Path = Field(default=Path(), exclude=True)

    def save(self, folder: Path) -> None:
        write_text(folder / "output.json", self.model_dump_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "output.json").read_bytes()).model_copy(update={"folder": folder})

    def reported(self) -> dict[str, Any]:
        """Its keys of the result file. Where several stages give a mapping for one key, they are merged."""
        return {"outputs": {_stage_name(type(self)): self.model_dump(mode="json")}}


class Slot(NamedTuple):
    """A field of a stage."""

    model: Any
    source: str
    """The section, or the stage, that fills it."""
    is_input: bool


@dataclass(frozen=True)
class Stage(ABC):
    """A function of its fields and its seed. Each field is a `Section` of settings, or an earlier stage's `Output`.

    A field is None where the method lacks that stage, or `omitted` names it.
    """

    version: ClassVar[int] = 1
    """Results pool by it: raise it when the stage comes to compute something else. The cache follows `source`."""
    shared_by: ClassVar[Literal["seeds and methods", "methods"] | None] = None
    on_demand: ClassVar[bool] = False
    """It runs only if a later stage of the job takes its output."""
    reports: ClassVar[bool] = True
    """A run that stops after it has something to put in a result."""
    learning: ClassVar[bool] = False
    """Its environment steps are the method's, and not the harness's own, spent on demonstrations or on measuring."""
    uses_rule: ClassVar[bool] = False
    """It uses `Method.reward`, which is then part of its key."""

    @abstractmethod
    def make(self, task: Task) -> Output: ...

    @classmethod
    def omitted(cls, setup: Setup) -> set[str]:
        """The fields that this job has no use for. It may refuse the job, with InputError."""
        return set()

    @classmethod
    def seed_for(cls, setup: Setup, seed: int) -> tuple[int, bool]:
        """Its own seed in a job of this `seed`, and whether that is the job's alone."""
        return (setup.settings["demos"]["seed"], False) if cls.shared_by == "seeds and methods" else (seed, True)

    @classmethod
    def planned_steps(cls, setup: Setup) -> int:
        """Its steps of RL, at most."""
        return 0

    @classmethod
    def check(cls, setup: Setup) -> list[str]:
        """Before any work, if it has yet to be made: raise InputError for bad input, and return warnings."""
        return []

    @classmethod
    def name(cls) -> str:
        return _stage_name(cls)

    @classmethod
    @cache
    def source(cls) -> str:
        return run_source(cls.__module__)[:16]

    @classmethod
    @cache
    def slots(cls) -> dict[str, Slot]:
        hints, slots = get_type_hints(cls), {}
        for field in cls.__dataclass_fields__.keys() - Stage.__dataclass_fields__.keys():
            model = (get_args(hints[field]) or [hints[field]])[0]
            is_input = issubclass(model, Output)
            slots[field] = Slot(model, _stage_name(model) if is_input else model.section, is_input)
        return {field: slots[field] for field in cls.__dataclass_fields__ if field in slots}

    @classmethod
    def filled(cls, settings: Resolved, inputs: dict[str, Path]) -> Self:
        """From the sections that a job gives it, and the folders of its inputs' artifacts."""
        fields = dict.fromkeys(cls.slots())
        for field, (model, source, is_input) in cls.slots().items():
            if source in (inputs if is_input else settings):
                fields[field] = model.load(inputs[source]) if is_input else typed(model, settings)
        return cls(**fields)

    @classmethod
    def output(cls) -> type[Output]:
        return cls.make.__annotations__["return"]
