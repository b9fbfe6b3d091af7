"""A person as the judge. What they were asked, and what they said, is on the disk before anything goes on."""

import json
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drasrl_bench.envs import filming
from drasrl_bench.envs.base import Clip, Environment
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.types import Recording
from drasrl_bench.feedback.answers import AnswerSheet
from drasrl_bench.feedback.judges import Judge, Question, episode_name
from drasrl_bench.feedback.server import Server
from drasrl_bench.files import replacing, write_text

VIDEO_SECONDS, MOST_IMAGES = 8, 120
PLOTTED_VALUES, PLOTTED_STEPS = 12, 200


class Person(Judge):
    def __init__(self, environment: Environment, sheet: AnswerSheet, total: int, say: Callable[[str], None]) -> None:
        super().__init__()
        self._environment, self._sheet, self._total, self._say = environment, sheet, total, say
        self._films = environment.renders and environment.source != "process"
        self.scores_demos = not self._films  # those from a file cannot be drawn
        self._changed = threading.Condition()
        self._server = Server(self)
        say(f"score its episodes at {self._server.address}")

    def _plot(self, recording: Recording) -> list[dict[str, Any]]:
        rows, spans = recording.episodes.storage, self._environment.spaces.layout.spans()
        times = np.unique(np.linspace(0, len(rows) - 1, PLOTTED_STEPS).astype(int))
        names = [f"{key or 'observation'}[{at}]" for key, _, span in spans for at in range(span.stop - span.start)]
        return [
            {"name": name, "steps": times.tolist(), "values": [float(f"{value:.4g}") for value in rows[times, column]]}
            for column, name in enumerate(names[:PLOTTED_VALUES])
        ]

    def _pace(self, recording: Recording) -> tuple[int, float]:
        """One image in so many is shown, at so many a second."""
        images = recording.episodes.step_count
        every = math.ceil(images / MOST_IMAGES)
        return every, max(self._environment.steps_per_second, images / VIDEO_SECONDS) / every

    def _keep(self, new: dict[str, Recording]) -> None:
        """Each episode, with what the page shows of it."""
        environment, videos = self._environment, list[bytes]()
        if self._films and new:
            paces = map(self._pace, new.values())
            clips = [
                Clip(seed=one.seed, actions=one.episodes.actions.tolist(), every=every, per_second=rate).model_dump()
                for one, (every, rate) in zip(new.values(), paces, strict=True)
            ]
            if isinstance(drawn := filming.draw(environment.spec, clips), str):
                self._say(f"the page shows observations, as episodes cannot be drawn: {drawn}")
                self._films = False
            else:
                videos = drawn
        for index, (name, recording) in enumerate(new.items()):
            with replacing(self._sheet.file(name, ".npz")) as temporary:
                npz.save(temporary, recording)
            if not videos and not environment.spaces.frames:
                write_text(self._sheet.file(name, ".json"), json.dumps(self._plot(recording)))
                continue
            with replacing(self._sheet.file(name, ".mp4")) as temporary:
                if videos:
                    temporary.write_bytes(videos[index])
                else:
                    every, rate = self._pace(recording)
                    frames = recording.episodes.states(np.arange(0, recording.episodes.step_count, every))
                    colours = frames if frames.shape[1] == 3 else frames[:, -1:].repeat(3, axis=1)
                    filming.write_video(temporary, np.moveaxis(colours, 1, -1), rate)

    def ask(self, questions: Sequence[Question]) -> None:
        """A question that an earlier try put keeps its episode and its answer."""
        rows, new = self._sheet.rows(), dict[int, Recording]()
        for question in questions:
            row = None if question.for_verdict else rows.get(question.number)
            if row and (file := self._sheet.file(row.episode, ".npz")).exists():
                self.asked[question.number] = npz.load(file)
            else:
                self.asked[question.number] = new[question.number] = question.make()
        self._keep({episode_name(recording): recording for recording in new.values()})
        with self._changed:
            known = self._sheet.scores()
            for number, recording in new.items():
                self._sheet.write(number, name := episode_name(recording), known.get(name))
            if not self._answered():
                self._say(f"waiting for your scores at {self._server.address}")
            while not self._answered():
                self._changed.wait(1)

    def _answered(self) -> bool:
        return self.finished or self.asked.keys() <= self.scores().keys()

    def scores(self) -> dict[int, float]:
        return {number: row.score for number, row in self._sheet.rows().items() if row.score is not None}

    def state(self) -> dict[str, Any]:
        """For the page."""
        with self._changed:
            rows = [row for row in self._sheet.rows().values() if row.question < self._total]
        episodes = [
            {
                "number": row.question,
                "file": row.episode + (".mp4" if self._sheet.file(row.episode, ".mp4").exists() else ".json"),
                "open": row.score is None,
                "score": None if row.score is None or math.isnan(row.score) else row.score,
            }
            for row in sorted(rows, key=lambda row: row.question)
        ]
        return {"job": self._sheet.job, "total": self._total, "finished": self.finished, "episodes": episodes}

    def answer(self, number: int, score: float) -> bool:
        """NaN skips it. False if there is no such question."""
        with self._changed:
            if row := self._sheet.rows().get(number):
                self._sheet.write(number, row.episode, score)
                self._changed.notify_all()
        return row is not None

    def finish(self) -> None:
        with self._changed:
            self.finished = True
            self._changed.notify_all()

    def media(self) -> str:
        return str((self._sheet.out / "answers").resolve())

    def close(self) -> None:
        self._server.close()
