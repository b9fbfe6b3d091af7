"""Progress on standard error: live in a terminal, plain lines anywhere else."""

import sys
import time
from dataclasses import dataclass
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from drasrl_bench.base import duration, printable
from drasrl_bench.training.stage_run import Observer

LINE_SECONDS = 30


@dataclass
class _Row:
    began: float
    printed: float
    text: str = "starting"
    unit: str = ""
    first: tuple[float, int] = (0.0, 0)
    """The time and count from which the rate is measured."""


class Display:
    def __init__(self, jobs: int, plain: bool = False) -> None:
        self._console, self._rows, self._jobs, self._done = (
            Console(stderr=True, force_jupyter=False),
            dict[str, _Row](),
            jobs,
            0,
        )
        self._live = (
            Live(console=self._console, transient=True, get_renderable=self._render)
            if sys.stderr.isatty() and not plain
            else None
        )

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    def _render(self) -> Group:
        rows = [
            Text.assemble((printable(title), "bold"), "\n  ", printable(row.text))
            for title, row in list(self._rows.items())
        ]
        return Group(*rows, Text(f"{self._done} of {self._jobs} jobs done", "dim"))

    def say(self, text: str) -> None:
        self._console.print(Text("\n".join(map(printable, text.split("\n")))), soft_wrap=True)

    def start(self, title: str) -> None:
        self._rows[title] = _Row(time.monotonic(), time.monotonic())
        if not self._live:
            self.say(f"{title}: started")

    def progress(self, title: str, done: int, total: int, unit: str, values: dict[str, float]) -> None:
        now = time.monotonic()
        row = self._rows.setdefault(title, _Row(now, now))
        if unit != row.unit or done < row.first[1]:
            row.unit, row.first = unit, (now, done)
        parts = [f"{done:,} of {total:,} {unit}"]
        if done > row.first[1] and now > row.first[0]:
            rate = (done - row.first[1]) / (now - row.first[0])
            parts += [f"{rate:,.{0 if rate >= 10 else 1}f} {unit}/s", f"{duration(max(total - done, 0) / rate)} left"]
        returns = {name: value for name, value in values.items() if name.endswith("_return")}
        parts += [
            f"{name.replace('_', ' ')} {value:,.{0 if abs(value) >= 100 else 2}f}"
            for name, value in (returns or values).items()
        ]
        row.text = ", ".join(parts)
        if not self._live and now - row.printed >= LINE_SECONDS:
            row.printed = now
            self.say(f"{title}: {row.text}")

    def stop(self, title: str, succeeded: bool) -> None:
        row = self._rows.pop(title, None)
        if row and succeeded:
            self.say(f"{title}: done in {duration(time.monotonic() - row.began)}")

    def job_done(self) -> None:
        self._done += 1


@dataclass
class DisplayObserver(Observer):
    """For work that runs in the display's own process."""

    display: Display
    title: str

    def progress(self, done: int, total: int, unit: str, values: dict[str, float]) -> None:
        self.display.progress(self.title, done, total, unit, values)

    def note(self, text: str) -> None:
        self.display.say(f"{self.title}: {text}")
