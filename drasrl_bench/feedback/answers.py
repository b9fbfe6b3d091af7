"""`answers.csv`, and beside it the episodes that it is about. They lie outside the cache, and are never pruned."""

import csv
import io
import math
import os
import re
import shutil
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from statistics import fmean

import numpy as np

from drasrl_bench.base import InputError, digest, file_digest, write_text
from drasrl_bench.base.locks import locked
from drasrl_bench.episodes.errors import errors_at
from drasrl_bench.episodes.score_sheets import ScoreSheet


@dataclass(frozen=True)
class Answer:
    job: str
    judge: str
    """With a hash of what its scores depend on."""
    question: int
    episode: str
    score: float | None
    """None if the cell is empty, and NaN if the episode was skipped."""


_HEADER = [field.name for field in fields(Answer)]


def _ascii_name(name: str) -> str:
    """In ASCII, which no spreadsheet mangles. The first release had `·` between a job's parts, and they did."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if between := re.search(r"( \S+ )seed \d+$", name):
        name = name.replace(between[1], " / ")
    return name.encode("ascii", "backslashreplace").decode()


@lru_cache(maxsize=1)
def _read(path: Path, content: bytes) -> tuple[Answer, ...]:
    sheet = ScoreSheet(path, {name: [name] for name in _HEADER}, " If this file is not a judge's, move it away.")
    answers = []
    for line, score in sheet.scores().items():
        job, judge, question, episode, _ = sheet.rows[line].values()
        number = re.fullmatch(r"\d{1,9}([.,]\d*)?(e\+?0?\d)?", question, re.I)
        for column, fits in {"job": job, "judge": judge, "question": number, "episode": episode.isalnum()}.items():
            if not fits:
                raise InputError(f"line {line} is not an answer: its {column} is '{sheet.rows[line][column]}'.")
        answers.append(
            Answer(
                _ascii_name(job), _ascii_name(judge), round(float(question.replace(",", "."))), episode.lower(), score
            )
        )
    return tuple(answers)


def read_answers(out: Path) -> list[Answer]:
    with errors_at(path := out / "answers.csv"):
        return list(_read(path, content)) if path.exists() and (content := path.read_bytes()) else []


def same_order(these: Sequence[float], those: Sequence[float]) -> bool:
    """With no score, NaN, in the same places. Nothing else of them reaches a learner."""
    one, other = (np.where(np.isnan(side), -1, np.unique(side, return_inverse=True)[1]) for side in (these, those))
    return np.array_equal(one, other)


def _lines(answers: Iterable[Answer]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for row in answers:
        writer.writerow([*astuple(row)[:-1], "skipped" if row.score and math.isnan(row.score) else row.score])
    return text.getvalue()


class AnswerSheet:
    """The rows of one job and one judge. Several jobs may write at once, and an answer is on disk once written."""

    def __init__(self, out: Path, job: str, judge: str) -> None:
        self.out, self.job, self.judge, self.path = out, _ascii_name(job), _ascii_name(judge), out / "answers.csv"
        self.folder = out / "answers"

    def file(self, name: str, suffix: str) -> Path:
        return self.folder / f"{name}{suffix}"

    def _is_own(self, row: Answer) -> bool:
        return (row.job, row.judge) == (self.job, self.judge)

    def episodes(self) -> dict[int, str]:
        """Each question's last. Earlier ones are of another run."""
        return {row.question: row.episode for row in read_answers(self.out) if self._is_own(row)}

    def scores(self) -> dict[str, float | None]:
        """By episode. One that has several rows, as the first release wrote for identical ones, has their mean."""
        cells: dict[str, list[float]] = {}
        for row in filter(self._is_own, read_answers(self.out)):
            cells.setdefault(row.episode, []).extend([] if row.score is None else [row.score])
        return {
            episode: fmean([score for score in given if not math.isnan(score)] or given) if given else None
            for episode, given in cells.items()
        }

    def _has_our_header(self) -> bool:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.readline() == ",".join(_HEADER) + "\n"

    def _rewrite(self, rows: list[Answer]) -> None:
        if self.path.exists() and not self._has_our_header():  # it may have a title, or notes in further columns
            shutil.copyfile(self.path, self.file(f"as-saved-{file_digest(self.path)[:8]}", ".csv"))
        write_text(self.path, ",".join(_HEADER) + "\n" + _lines(rows))

    def add(self, question: int, episode: str, score: float) -> None:
        """For an episode that has no row."""
        row = Answer(self.job, self.judge, question, episode, score)
        with locked(self.file(".lock", "")):
            if not (self.path.exists() and self._has_our_header()):
                return self._rewrite([*read_answers(self.out), row])
            with self.path.open("rb+", buffering=0) as file:
                size = file.seek(-1, os.SEEK_END) + 1
                line = b"\n" * (file.read() not in b"\r\n") + _lines([row]).encode()
                if file.write(line) != len(line):  # half of 75 would read as 7
                    file.truncate(size)
                    raise OSError(f"{self.path}: the disk is full.")
                os.fsync(file.fileno())

    def change(self, episode: str, score: float) -> None:
        with locked(self.file(".lock", "")):
            rows = read_answers(self.out)
            self._rewrite(
                [replace(row, score=score) if self._is_own(row) and row.episode == episode else row for row in rows]
            )

    @property
    def name(self) -> str:
        """For files about this sheet."""
        return digest([self.job, self.judge])[:16]
