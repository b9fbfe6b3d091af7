"""Progress as TensorBoard logs."""

from pathlib import Path
from typing import Any

from drasrl_bench.training.stage_run import Observer


class TensorBoardObserver(Observer):
    """Writes each value under its own name, such as `true_return` and `learned_return`, and passes all on."""

    def __init__(self, folder: Path, inner: Observer) -> None:
        self._folder, self._inner = folder, inner
        self._writer: Any = None

    def progress(self, done: int, total: int, unit: str, values: dict[str, float]) -> None:
        if values and self._writer is None:
            from torch.utils.tensorboard import SummaryWriter

            self._writer = SummaryWriter(str(self._folder), flush_secs=30)
        for name, value in values.items():
            self._writer.add_scalar(name, value, done)
        self._inner.progress(done, total, unit, values)

    def note(self, text: str) -> None:
        self._inner.note(text)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
