"""Reward models and policies on disk: safetensors, with what rebuilds them as JSON in the header."""

from pathlib import Path
from typing import Any, Literal

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from torch import nn

from drasrl_bench.errors import InputError, JobError
from drasrl_bench.files import replacing
from drasrl_bench.spaces import Spaces
from drasrl_bench.training.shaping import Shaping

FORMAT = 1


class Header(BaseModel):
    format: int = FORMAT
    kind: Literal["learner", "backend", "clone"]
    plugin: str = ""
    fingerprint: str | None = None
    """Of the plugin's code, when it trained this."""
    config: dict[str, Any]
    spaces: Spaces
    shaping: Shaping | None = None


def require_finite(module: nn.Module) -> None:
    for name, tensor in module.named_parameters():
        if not torch.isfinite(tensor).all():
            raise JobError(f"Training diverged: the weights '{name}' are NaN or infinite.")


def save_weights(path: Path, module: nn.Module, header: Header) -> None:
    tensors = {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in module.state_dict().items()
    }
    write_weights(path, tensors, header)


def write_weights(path: Path, tensors: dict[str, torch.Tensor], header: Header) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, {"drasrl_bench": header.model_dump_json()}))


def read_weights(path: Path) -> tuple[Header, dict[str, torch.Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = Header.model_validate_json((file.metadata() or {}).get("drasrl_bench", ""))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file.") from error
    except (safetensors.SafetensorError, ValidationError, OSError) as error:
        raise InputError(f"{path}: this is damaged, or is not a model that drasrl-bench saved.") from error
    if header.format > FORMAT:
        raise InputError(f"{path}: this has format {header.format}, from a newer drasrl-bench. Upgrade to read it.")
    return header, tensors
