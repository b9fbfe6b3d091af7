"""A rollout's observations go to the device once, for the policy and for the reward model alike."""

import numpy as np
import torch
from torch import Tensor


class DeviceCache:
    """Knows an array by its identity, so it is for arrays that are never written to again."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._moved = device, dict[int, tuple[np.ndarray, Tensor]]()

    def __call__(self, array: np.ndarray) -> Tensor:
        if id(array) not in self._moved:
            tensor = torch.as_tensor(array)
            if self._device.type == "cuda":
                tensor = tensor.pin_memory().to(self._device, non_blocking=True)
            self._moved[id(array)] = array, tensor
        return self._moved[id(array)][1]

    def keep_only(self, array: np.ndarray) -> None:
        self._moved = {key: pair for key, pair in self._moved.items() if key == id(array)}
