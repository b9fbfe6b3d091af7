"""Nested state in one file, which is loaded without running anything that it names."""

import hashlib
import io
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from drasrl_bench.base import replacing

_NUMPY: list[Any] = [
    bytes,
    np.ndarray,
    np.dtype,
    np.empty(0).__reduce__()[0],
    np.float64(0).__reduce__()[0],
    *{type(np.dtype(code)) for code in np.typecodes["AllInteger"] + np.typecodes["Float"] + "?"},
]


class Stateful(Protocol):
    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


def save_state(path: Path, state: Any) -> None:
    torch.save(state, body := io.BytesIO())
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(hashlib.sha256(body.getbuffer()).digest())
        file.write(body.getbuffer())


def load_state(path: Path) -> Any:
    """What `save_state` wrote, or None if the file is missing or damaged."""
    content = path.read_bytes() if path.exists() else b""
    checksum, body = content[:32], content[32:]
    if hashlib.sha256(body).digest() != checksum:
        return None
    with torch.serialization.safe_globals(_NUMPY):
        return torch.load(io.BytesIO(body), map_location="cpu", weights_only=True)
