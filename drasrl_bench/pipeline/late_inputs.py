"""What a stage read that its key cannot hold, since it is known only once the stage has run.

That is the files which an environment or a judge opened along the way, and the judge's answers. An artifact, a
checkpoint and a result each keep this record, and are valid only while those files and answers are unchanged.
"""

import math
from pathlib import Path

from pydantic import BaseModel

from drasrl_bench.feedback.answers import AnswerSheet, same_order
from drasrl_bench.pipeline.node import EnvSnapshot
from drasrl_bench.sources.opened import edited

SPREADSHEET_ROUNDING = 1e-5


class UsedAnswers(BaseModel):
    job: str
    judge: str
    scores: dict[str, float | None]
    """By episode. None for one that was skipped or left open."""

    def sheet(self, out: Path) -> AnswerSheet:
        return AnswerSheet(out, self.job, self.judge)

    def differ(self, out: Path) -> bool:
        shown = self.sheet(out).scores()
        then, now = (
            [math.nan if (score := side.get(episode)) is None else score for episode in self.scores]
            for side in (self.scores, shown)
        )
        return not same_order(then, now) or any(
            abs(one - other) > SPREADSHEET_ROUNDING * abs(one) for one, other in zip(then, now, strict=True)
        )


class LateInputs(BaseModel):
    files: dict[str, str] = {}
    """The hash of each."""
    answers: UsedAnswers | None = None

    def add(self, other: "LateInputs") -> None:
        self.files |= other.files
        self.answers = self.answers or other.answers

    def edited_files(self, env: EnvSnapshot) -> list[str]:
        return edited(self.files, env.spec.search_path)

    def unchanged(self, env: EnvSnapshot, out: Path) -> bool:
        return not self.edited_files(env) and not (self.answers and self.answers.differ(out))
