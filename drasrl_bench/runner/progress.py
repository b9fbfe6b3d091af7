"""Progress on standard error: live in a terminal, plain lines anywhere else."""

import sys
import time
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console
from rich.live import Live
from rich.text import Text

from drasrl_bench.base import duration, printable, say
from drasrl_bench.training.stage_run import Observer

LINE_SECONDS = 30


class Progress(Observer):
    """Of one piece of work. Unless a live display shows its `text`, that is printed now and then."""

    def __init__(self, title: str, live: bool = False) -> None:
        self.title, self.text, self._live = title, "starting", live
        self.began = self._printed = time.monotonic()
        self._unit, self._first = "", (0.0, 0)
        """The unit that is being counted, and the time and count from which its rate is measured."""

    def note(self, text: str) -> None:
        say(f"{self.title}: {text}")

    def progress(self, done: int, total: int, unit: str, values: dict[str, float]) -> None:
        now = time.monotonic()
        if unit != self._unit or done < self._first[1]:
            self._unit, self._first = unit, (now, done)
        parts = [f"{done:,} of {total:,} {unit}"]
        if done > self._first[1] and now > self._first[0]:
            rate = (done - self._first[1]) / (now - self._first[0])
            parts += [f"{rate:,.{0 if rate >= 10 else 1}f} {unit}/s", f"{duration(max(total - done, 0) / rate)} left"]
        returns = {name: value for name, value in values.items() if name.endswith("_return")}
        for name, value in (returns or values).items():
            parts.append(f"{name.replace('_', ' ')} {value:,.{0 if abs(value) >= 100 else 2}f}")
        self.text = ", ".join(parts)
        if not self._live and now - self._printed >= LINE_SECONDS:
            self._printed = now
            self.note(self.text)


class Display:
    """The work that is running, and the count of finished jobs."""

    def __init__(self, jobs: int, plain: bool) -> None:
        self.live, self.running, self.done, self._jobs = sys.stderr.isatty() and not plain, list[Progress](), 0, jobs

    def shown(self) -> AbstractContextManager:
        """Within it, rich puts whatever is printed above the display."""
        console = Console(stderr=True, force_jupyter=False, soft_wrap=True)
        return Live(console=console, transient=True, get_renderable=self._render) if self.live else nullcontext()

    def _render(self) -> Text:
        text = Text(no_wrap=False, overflow="fold")
        for row in list(self.running):
            text.append(printable(row.title), "bold").append(f"\n  {printable(row.text)}\n")
        return text.append(f"{self.done} of {self._jobs} jobs done", "dim")
