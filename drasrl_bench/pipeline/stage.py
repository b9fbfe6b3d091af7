"""What a method is, and what a stage is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field

from drasrl_bench.api import Backend, RewardLearner
from drasrl_bench.base import write_text
from drasrl_bench.base.settings import Resolved, SectionT, typed
from drasrl_bench.envs.base import Environment
from drasrl_bench.pipeline.task import Task
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.sources.digests import run_source
from drasrl_bench.training.reward import Rule


@dataclass(frozen=True)
class Method:
    stages: tuple[str, ...]
    """Those that it may have, in the order of `--until`."""
    reward: Rule | None = None
    """For a baseline that runs RL: its reward, in place of a learned one."""


@dataclass(frozen=True)
class Setup:
    """A method with its settings in one environment: all that decides which stages a job has."""

    baseline: str | None
    method: Method
    settings: Resolved
    environment: Environment
    registry: Registry

    def section(self, model: type[SectionT]) -> SectionT:
        return typed(model, self.settings)

    @property
    def learner(self) -> type[RewardLearner]:
        return self.registry.get("learner", self.settings["reward"]["learner"]).cls

    @property
    def backend(self) -> type[Backend]:
        """The policy's."""
        return self.registry.get("backend", self.settings["policy"]["backend"]).cls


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
    uses_baseline: ClassVar[bool] = False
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
    @cache
    def source(cls) -> str:
        return run_source(cls.__module__)[:16]

    @classmethod
    @cache
    def slots(cls) -> dict[str, Slot]:
        hints, slots = get_type_hints(cls), {}
        for field in fields(cls):
            model = (get_args(hints[field.name]) or [hints[field.name]])[0]
            is_input = issubclass(model, Output)
            slots[field.name] = Slot(model, _stage_name(model) if is_input else model.section, is_input)
        return slots

    @classmethod
    def filled(cls, settings: Resolved, inputs: dict[str, Path]) -> Self:
        """From the sections that a job gives it, and the folders of its inputs' artifacts."""
        values = dict.fromkeys(cls.slots())
        for field, (model, source, is_input) in cls.slots().items():
            if source in (inputs if is_input else settings):
                values[field] = model.load(inputs[source]) if is_input else typed(model, settings)
        return cls(**values)

    @classmethod
    def output(cls) -> type[Output]:
        return cls.make.__annotations__["return"]
