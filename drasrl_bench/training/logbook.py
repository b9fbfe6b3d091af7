"""What a stage has to tell besides its output: its warnings, and what plugins logged."""

import math
from collections import Counter, defaultdict
from typing import Any

from torch import Tensor

from drasrl_bench.base import JobError
from drasrl_bench.results.files import Series

MOST_POINTS = 64


class _Thinned:
    """Means of equally many consecutive values. When there are too many, neighbours merge."""

    def __init__(self, width: int = 1, count: int = 0, sums: list[float] | None = None) -> None:
        self.width, self.count, self.sums = width, count, sums or []

    def add(self, value: float) -> None:
        if self.count == MOST_POINTS * self.width:
            self.sums = [one + other for one, other in zip(self.sums[::2], self.sums[1::2], strict=True)]
            self.width *= 2
        if self.count % self.width == 0:
            self.sums.append(0.0)
        self.sums[-1] += value
        self.count += 1

    def series(self) -> Series:
        ends = [min((index + 1) * self.width, self.count) for index in range(len(self.sums))]
        means = [
            total / (end - index * self.width) for index, (total, end) in enumerate(zip(self.sums, ends, strict=True))
        ]
        return Series(calls=ends, values=[float(f"{mean:.4g}") for mean in means])


class Logbook:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.latest: dict[str, float] = {}
        self._logged = defaultdict[tuple[str, str], _Thinned](_Thinned)
        self._unread: list[tuple[str, str, float | Tensor]] = []

    def add(self, source: str, name: str, value: float | Tensor) -> None:
        """To read a GPU's tensor is to wait for the GPU, so those are read together, later."""
        self._unread.append((source, name, value.detach().clone() if isinstance(value, Tensor) else value))
        if not (isinstance(value, Tensor) and value.is_cuda):
            self.read()

    def read(self) -> None:
        unread, self._unread = self._unread, []
        for source, name, value in unread:
            self.latest[name] = number = float(value)
            if not math.isfinite(number):
                raise JobError(f"Training diverged: {name} is {'NaN' if math.isnan(number) else 'infinite'}.")
            self._logged[source, name].add(number)

    def series(self) -> dict[str, Series]:
        """By name. Where two sources log one name, each has its source put before it."""
        self.read()
        uses = Counter(name for _, name in self._logged)
        return {
            f"{source}.{name}" if uses[name] > 1 else name: thinned.series()
            for (source, name), thinned in self._logged.items()
        }

    def state_dict(self) -> dict[tuple[str, str], dict[str, Any]]:
        self.read()
        return {key: vars(thinned) for key, thinned in self._logged.items()}

    def load_state_dict(self, state: dict[tuple[str, str], dict[str, Any]]) -> None:
        self._logged = defaultdict(_Thinned, {key: _Thinned(**fields) for key, fields in state.items()})
