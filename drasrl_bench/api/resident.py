"""Episodes' observations, kept on the device that trains on them."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from drasrl_bench.episodes.types import Episodes

_RESIDENT: WeakKeyDictionary[Episodes, dict[torch.device, Tensor]] = WeakKeyDictionary()


def states_on(device: torch.device, episodes: Episodes, steps: np.ndarray, reached: bool = False) -> Tensor:
    """`episodes.states` of (n,) steps. The storage is moved once, and stays there for as long as `episodes` lives."""
    copies = _RESIDENT.setdefault(episodes, {})
    if device not in copies:
        copies[device] = torch.as_tensor(episodes.storage, device=device)
    rows = episodes.rows(steps, reached)
    return copies[device].index_select(0, torch.as_tensor(rows.ravel(), device=device)).unflatten(0, rows.shape)
