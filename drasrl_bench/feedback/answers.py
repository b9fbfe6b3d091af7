"""`answers.csv`, and beside it the episodes that it is about. They lie outside the cache, and are never pruned."""

import csv
import io
import math
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from drasrl_bench.errors import InputError
from drasrl_bench.files import write_text
from drasrl_bench.locking import locked


@dataclass(frozen=True)
class Answer:
    job: str
    judge: str
    """With a hash of what its scores depend on."""
    question: int
    episode: str
    score: float | None
    """None until it is given, and NaN if the episode was skipped."""


_HEAD = [field.name for field in fields(Answer)]


def _score(text: str) -> float | None:
    if text in ("", "skipped"):
        return math.nan if text else None
    if not math.isfinite(score := float(text)):
        raise ValueError(text)
    return score


def read_answers(out: Path) -> list[Answer]:
    if not (path := out / "answers.csv").exists():
        return []
    answers = []
    try:
        head, *rows = csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig")))
        for job, judge, question, episode, score in filter(any, rows) if head == _HEAD else [[]]:
            if not episode.isalnum():
                raise ValueError(episode)
            answers.append(Answer(job, judge, int(question), episode, _score(score.strip())))
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"{path}: row {len(answers) + 1:,} is not an answer. The file must be UTF-8, with the columns"
            f" {','.join(_HEAD)}, and each score a number, empty or `skipped`. If it is another file, move it away."
        ) from error
    return answers


@dataclass(frozen=True)
class AnswerSheet:
    """The rows of one job and one judge. Several jobs may write to the file at once."""

    out: Path
    job: str
    judge: str

    def file(self, episode: str, suffix: str) -> Path:
        return self.out / "answers" / f"{episode}{suffix}"

    def _own(self) -> list[Answer]:
        return [row for row in read_answers(self.out) if (row.job, row.judge) == (self.job, self.judge)]

    def rows(self) -> dict[int, Answer]:
        """Each question's last. Earlier ones are about episodes of another run."""
        return {row.question: row for row in self._own()}

    def scores(self) -> dict[str, float]:
        """By episode."""
        return {row.episode: row.score for row in self._own() if row.score is not None}

    def write(self, question: int, episode: str, score: float | None) -> None:
        """It is on the disk when this returns."""
        with locked(self.out / "answers" / ".lock"):
            rows, key = (
                {astuple(row)[:4]: row for row in read_answers(self.out)},
                (self.job, self.judge, question, episode),
            )
            if (last := self.rows().get(question)) and last.episode != episode:
                rows.pop(key, None)
            rows[key] = Answer(*key, score)
            writer = csv.writer(text := io.StringIO(), lineterminator="\n")
            writer.writerow(_HEAD)
            for row in rows.values():
                skipped = row.score is not None and math.isnan(row.score)
                writer.writerow([*astuple(row)[:-1], "skipped" if skipped else row.score])
            write_text(self.out / "answers.csv", text.getvalue())
