"""The section `feedback`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from drasrl_bench.base import InputError
from drasrl_bench.base.settings import Section
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.sources.digests import source_files
from drasrl_bench.sources.modules import named_function

BUILT_IN = ("simulated", "success", "person")


class FeedbackSettings(Section):
    section = "feedback"

    judge: str | None = None
    """Who scores episodes during RL: `person`, `success`, `simulated` or MODULE:FUNCTION. Without one, nobody does."""
    answers: int = Field(60, ge=2, le=10_000)
    """Episodes to score in all, demonstrations included."""
    rounds: int = Field(10, ge=1, le=1000)
    """How often the judge is asked, over the first 80% of RL."""
    error: float = Field(0.0, ge=0)
    """A simulated judge's noise, as a share of the standard deviation of the returns that it has seen."""

    def problems(self, spaces: Spaces) -> Iterator[tuple[str, str]]:
        if self.judge and self.judge not in BUILT_IN and ":" not in self.judge:
            yield "judge", f"is '{self.judge}', and must be person, success, simulated or MODULE:FUNCTION"
        if self.judge and self.judge != "simulated" and self.error:
            yield "error", "is for the judge `simulated`"

    @classmethod
    def files(cls, values: dict[str, Any], search_path: Sequence[str]) -> dict[str, list[Path]]:
        if (judge := values["judge"]) in (None, *BUILT_IN):
            return {}
        try:
            named_function(judge, search_path)
            parts = source_files(judge.rpartition(":")[0].removesuffix(".py"))
        except InputError as error:
            raise InputError(f"feedback.judge is {judge}: {error}") from error
        return {"judge": [file for part in parts for file in (sorted(part.rglob("*.py")) if part.is_dir() else [part])]}
