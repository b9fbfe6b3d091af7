"""Nested state in one safetensors file: arrays as tensors, and the rest as JSON beside them."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from drasrl_bench.files import replacing


def save_state(path: Path, state: Any) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, torch.Tensor | np.ndarray):
            tensor = torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value.detach()
            name = str(len(tensors))
            tensors[name] = tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
            if isinstance(value, np.ndarray):
                return {"array": name}
            # The layout is state too: fused optimisers walk a weight's memory and its moments' side by side.
            turned = not tensor.is_contiguous() and tensor.is_contiguous(memory_format=torch.channels_last)
            return {"channels_last" if turned else "tensor": name}
        if isinstance(value, dict):  # as pairs, because an optimiser's keys are numbers
            return {"dict": [[key, pack(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"tuple" if isinstance(value, tuple) else "list": [pack(item) for item in value]}
        return value.item() if isinstance(value, np.generic) else value

    tree = json.dumps(pack(state)).encode()
    body = safetensors.torch.save(tensors | {"tree": torch.frombuffer(bytearray(tree), dtype=torch.uint8)})
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(hashlib.sha256(body).digest())
        file.write(body)


def load_state(path: Path) -> Any:
    """What `save_state` wrote, or None if the file is missing or damaged."""
    content = path.read_bytes() if path.exists() else b""
    checksum, body = content[:32], content[32:]
    if hashlib.sha256(body).digest() != checksum:
        return None
    tensors = safetensors.torch.load(body)

    def unpack(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind in ("array", "tensor"):
            return tensors[content].numpy().copy() if kind == "array" else tensors[content].clone()
        if kind == "channels_last":
            return tensors[content].clone(memory_format=torch.channels_last)
        if kind == "dict":
            return {key: unpack(item) for key, item in content}
        return (tuple if kind == "tuple" else list)(unpack(item) for item in content)

    return unpack(json.loads(tensors["tree"].numpy().tobytes()))
