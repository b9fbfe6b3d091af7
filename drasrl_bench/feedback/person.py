"""A person as the judge. What they say is on the disk before anything goes on."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from drasrl_bench.base import InputError, write_text
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.types import Recording
from drasrl_bench.feedback.answers import AnswerSheet
from drasrl_bench.feedback.judges import Query, WrittenJudge, episode_name
from drasrl_bench.feedback.server import POLL_SECONDS, Refused, Server
from drasrl_bench.feedback.views import Views


class Person(WrittenJudge):
    def __init__(
        self,
        environment: Environment,
        sheet: AnswerSheet,
        run: str,
        total: int,
        for_verdict: int,
        say: Callable[[str], None],
    ) -> None:
        """The last `for_verdict` of `total` queries give the verdict. "Finish now" holds for each try of `run`."""
        super().__init__(environment, sheet)
        self._total, self._for_verdict, self._say = total, for_verdict, say
        self._views, self._finished = Views(environment, sheet, say), sheet.file(run, ".finished")
        self.scores_demos = not self._views.films  # those from a file cannot be drawn
        self._changed, self._trained = threading.Condition(), False
        self._outcome: str | None = None
        self._server = Server(self)
        say(f"score its episodes at {self._server.address}")

    def ask(self, queries: Sequence[Query]) -> None:
        """A query that was answered in an earlier try keeps its episode, also after "Finish now"."""
        earlier, taken, new = self.sheet.episodes(), dict[int, Recording](), dict[str, Recording]()
        for query in queries:
            if recording := self._load_episode(query, earlier.get(query.number)):
                taken[query.number] = recording
            elif query.for_verdict or not self._finished.exists():
                taken[query.number] = recording = query.make()
                new[episode_name(recording)] = recording
        if not self._finished.exists():
            self._views.prepare(new)
            for name, recording in new.items():
                self._save_episode(name, recording)
        with self._changed:
            self.asked = self.asked | taken
            if not self._answered():
                self._say(f"waiting for your scores at {self._server.address}")
            while not self._answered():
                self._changed.wait(1)

    def _answered(self) -> bool:
        with suppress(InputError):  # the page says what is wrong with the file
            self.while_waiting()
            return None not in self.scores().values() or self._finished.exists()
        return False

    def _shown(self) -> dict[int, dict[str, Any]]:
        """By number: what has been asked, and the answers of an earlier try that training has yet to reach."""
        names = {n: name for n, name in self.sheet.episodes().items() if n < self._total - self._for_verdict}
        names |= {number: episode_name(recording) for number, recording in self.asked.items()}
        known = self.sheet.scores()
        return {
            number: {
                "number": number,
                "name": name,
                "file": self._views.file(name),
                "open": (score := known.get(name)) is None,
                "score": None if score is None or math.isnan(score) else score,
                "version": f"{name} {score}",
            }
            for number, name in sorted(names.items())
            if number in self.asked or known.get(name) is not None
        }

    def state(self) -> dict[str, Any]:
        """For the page."""
        with self._changed:
            return {
                "job": self.sheet.job,
                "total": self._total,
                "for_verdict": self._for_verdict,
                "finished": self._finished.exists(),
                "trained": self._trained,
                "outcome": self._outcome,
                "answers": str(self.sheet.path),
                "episodes": [*self._shown().values()],
            }

    def answer(self, number: int, score: float, version: str | None = None) -> bool:
        """NaN skips it. `version` is the episode's as the page showed it. False if there is no such query."""
        with self._changed:
            if not (shown := self._shown().get(number)):
                return False
            if self._trained:
                raise Refused(f"Training has ended. To change it, edit {self.sheet.path} and give the command again.")
            if version not in (None, shown["version"]):
                now = "empty" if shown["open"] else "skipped" if shown["score"] is None else f"{shown['score']:g}"
                raise Refused(f"It was changed elsewhere, and is now {now}. Save again to replace that.")
            if shown["name"] in self.sheet.scores():
                self.sheet.change(shown["name"], score)
            else:
                self.sheet.add(number, shown["name"], score)
            self._changed.notify_all()
        return True

    def finish(self) -> None:
        with self._changed:
            write_text(self._finished, "The judge pressed Finish now.\n")
            self._changed.notify_all()

    def close(self, trained: bool = False) -> None:
        """After training the page stays, until `show_outcome` is called in whichever process ends the job."""
        with self._changed:
            self._trained = trained
        if trained:
            write_text(self.sheet.file(self.sheet.name, ".outcome"), "")
            threading.Thread(target=self._await_outcome, daemon=True).start()
        else:
            self._server.close()

    def _await_outcome(self) -> None:
        file = self.sheet.file(self.sheet.name, ".outcome")
        with suppress(OSError):
            while not (outcome := file.read_text(encoding="utf-8")):
                time.sleep(0.1)
            self._outcome = outcome
            time.sleep(2 * POLL_SECONDS)
            file.unlink()
        self._server.close()


def show_outcome(sheet: AnswerSheet, verdict: str) -> None:
    """If one is waiting. It returns when the page has had time to fetch it."""
    if (file := sheet.file(sheet.name, ".outcome")).exists():
        write_text(file, f"The run has ended. {verdict}".strip())
        deadline = time.monotonic() + 4 * POLL_SECONDS
        while file.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        file.unlink(missing_ok=True)
