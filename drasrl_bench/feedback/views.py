"""What the page shows of an episode: a video, or else plots of its observations."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from drasrl_bench.base import replacing, write_text
from drasrl_bench.envs import filming
from drasrl_bench.envs.base import Clip, Environment
from drasrl_bench.episodes.types import Recording
from drasrl_bench.feedback.answers import AnswerSheet

VIDEO_SECONDS, MOST_IMAGES = 8, 120
PLOTTED_VALUES, PLOTTED_STEPS = 12, 200


class Views:
    def __init__(self, environment: Environment, sheet: AnswerSheet, say: Callable[[str], None]) -> None:
        self._environment, self._sheet, self._say = environment, sheet, say
        self.films = environment.renders and environment.source != "process"

    def file(self, name: str) -> str:
        return name + (".mp4" if self._sheet.file(name, ".mp4").exists() else ".json")

    def _plot(self, recording: Recording) -> list[dict[str, Any]]:
        rows, spans = recording.episodes.storage, self._environment.spaces.layout.spans()
        times = np.unique(np.linspace(0, len(rows) - 1, PLOTTED_STEPS).astype(int))
        names = [f"{key or 'observation'}[{at}]" for key, _, span in spans for at in range(span.stop - span.start)]
        return [
            {"name": name, "steps": times.tolist(), "values": [float(f"{value:.4g}") for value in rows[times, column]]}
            for column, name in enumerate(names[:PLOTTED_VALUES])
        ]

    def _frame_rate(self, recording: Recording) -> tuple[int, float]:
        """One image in so many is shown, at so many a second."""
        images = recording.episodes.step_count
        every = math.ceil(images / MOST_IMAGES)
        return every, max(self._environment.steps_per_second, images / VIDEO_SECONDS) / every

    def prepare(self, new: dict[str, Recording]) -> None:
        """A file for each episode, by its name."""
        environment, videos = self._environment, list[bytes]()
        if self.films and new:
            rates = map(self._frame_rate, new.values())
            clips = [
                Clip(seed=one.seed, actions=one.episodes.actions.tolist(), every=every, per_second=rate).model_dump()
                for one, (every, rate) in zip(new.values(), rates, strict=True)
            ]
            if isinstance(drawn := filming.draw(environment.spec, clips), str):
                self._say(f"the page shows observations, as episodes cannot be drawn: {drawn}")
                self.films = False
            else:
                videos = drawn
        for index, (name, recording) in enumerate(new.items()):
            if not videos and not environment.spaces.image_shapes:
                write_text(self._sheet.file(name, ".json"), json.dumps(self._plot(recording)))
                continue
            with replacing(self._sheet.file(name, ".mp4")) as temporary:
                if videos:
                    temporary.write_bytes(videos[index])
                else:
                    every, rate = self._frame_rate(recording)
                    states = recording.episodes.states(np.arange(0, recording.episodes.step_count, every))
                    frames = environment.spaces.images(states)[0].astype(np.uint8)
                    colours = frames if frames.shape[1] == 3 else frames[:, -1:].repeat(3, axis=1)
                    filming.write_video(temporary, np.moveaxis(colours, 1, -1), rate)
