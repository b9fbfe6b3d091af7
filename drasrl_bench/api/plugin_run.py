"""What a plugin is given to run with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

ModuleT = TypeVar("ModuleT", bound=nn.Module)
PartT = TypeVar("PartT")


class Run(ABC):
    """The device, randomness, logging, progress and checkpoints of one stage. Torch's generator is seeded too."""

    device: torch.device
    rng: np.random.Generator
    steps: int
    """For a backend: the environment steps to train for."""

    def tensor(self, array: np.ndarray) -> Tensor:
        """The array on this run's device."""
        return torch.as_tensor(array, device=self.device)

    @abstractmethod
    def place(self, module: ModuleT) -> ModuleT:
        """Move a further network to the device, in its fastest layout. What `build` returned is there already."""

    @abstractmethod
    def track(self, count: int, unit: str = "updates") -> Iterator[int]:
        """`range(count)`, shown as progress."""

    @abstractmethod
    def log(self, **values: float | Tensor) -> None:
        """Show numbers, and keep them in the result. One that is NaN or infinite fails the job."""

    @abstractmethod
    def keep(self, name: str, make: Callable[[], PartT]) -> PartT:
        """For `update`: what `make` gave at the first call, such as an optimiser. Checkpoints hold its `state_dict`."""

    @abstractmethod
    def resume(self, **parts: Any) -> int:
        """For a backend, once, before training: name what a checkpoint must hold besides the policy.

        Each part has `state_dict` and `load_state_dict`. If an earlier try left a checkpoint, the parts, the policy,
        the environment and the generators are restored. Returns the steps already done.
        """

    @abstractmethod
    def advance(self, done: int) -> None:
        """For a backend, after each update, with the steps done so far. It may save a checkpoint or end training."""
