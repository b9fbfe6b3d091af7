"""`answers.csv`: reading it as a spreadsheet saves it, and writing it."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from drasrl_bench.base import InputError
from drasrl_bench.feedback.answers import AnswerSheet, read_answers
from drasrl_bench.pipeline.late_inputs import UsedAnswers
from support import ROOT

STORED = ROOT / "tests/stored/answers-1/answers.csv"
FILE = Path("answers.csv")
SHEETS = [
    AnswerSheet(Path(), "job Pendulum-v1 · drasrl · seed 0", "person 5f0c1a2b"),
    AnswerSheet(Path(), "job Pendulum-v1 · drasrl · seed 1", "my_file:judge 12345e78"),
]
SCORES = [
    {"x01a2b3c4d5e6f70": 50, "x1e234567890abcd": math.nan, "x2f00000000000aa": -1.5, "x3c9d8e7f6a5b4c3": None},
    {"x4aaaaaaaaaaaaaa": -1203.4567890123456, "x5bbbbbbbbbbbbbb": 1.25e-7, "x6cccccccccccccc": 3.5},
]
SAVED = {
    "as the first release wrote it": lambda text: text,
    "by Excel on Windows": lambda text: "\ufeff" + text.encode().decode("cp1252").replace("\n", "\r\n"),
    "by Excel on a Mac": lambda text: text.encode().decode("mac_roman").rstrip(),
    "with decimal commas": lambda text: text.replace(",", ";").replace(".", ",").replace("e-07", "E-07"),
    "with no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "with thousands": lambda text: text.replace("-1203.4567890123456", '"-1,203.4567890123456"'),
    "with tabs": lambda text: text.replace(",", "\t"),
    "with a title and notes": lambda text: "My scores,,\n\n" + text.replace("\n", ",Note\n") + ",,,,,\n",
    "sorted": lambda text: "\n".join([text.splitlines()[0].title(), *reversed(text.splitlines()[1:])]),
}


def shown():
    return [sheet.scores() for sheet in SHEETS]


@pytest.mark.parametrize("how", SAVED)
def test_it_reads_the_same_however_it_was_saved_and_takes_further_answers(how):
    FILE.write_bytes(saved := SAVED[how](STORED.read_text(encoding="utf-8")).encode())
    assert len(read_answers(Path())) == 8
    np.testing.assert_equal(shown(), SCORES)
    SHEETS[0].add(4, "xnew", 7.125)
    SHEETS[0].change("x3c9d8e7f6a5b4c3", 2)
    np.testing.assert_equal(shown(), [SCORES[0] | {"xnew": 7.125, "x3c9d8e7f6a5b4c3": 2}, SCORES[1]])
    assert FILE.read_bytes().isascii()
    assert b"Note" not in saved or saved in [copy.read_bytes() for copy in Path("answers").glob("*.csv")]


def test_a_new_answer_is_appended():
    shutil.copyfile(STORED, FILE)
    before = FILE.stat().st_ino
    SHEETS[0].add(4, "xnew", 7)
    assert FILE.stat().st_ino == before
    assert FILE.read_bytes() == STORED.read_bytes() + b"job Pendulum-v1 / drasrl / seed 0,person 5f0c1a2b,4,xnew,7\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",50.0", ",good", "on line 2, score is 'good'"),
        (",2,x2f", ",,x2f", "line 4 is not an answer: its question is ''"),
    ],
)
def test_a_bad_row_is_named(old, new, message):
    FILE.write_text(STORED.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_answers(Path())


def test_a_spreadsheets_rounding_is_no_edit():
    def differ(score):
        FILE.write_bytes(STORED.read_bytes().replace(b"-1203.4567890123456", score))
        return UsedAnswers(job=SHEETS[1].job, judge=SHEETS[1].judge, scores=SCORES[1]).differ(Path())

    assert [differ(score) for score in (b"-1203.456789", b"-1200", b"9", b"", b"skipped")] == [False, *[True] * 4]
