"""Reward models and policies on disk: safetensors, with what rebuilds them as JSON in the header."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError, model_validator
from torch import Tensor, nn

from drasrl_bench.api import Policy
from drasrl_bench.base import InputError, replacing
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.training.shaping import Shaping

FORMAT = 3
JITTER, JITTERED_TRIES = 1e-5, 16
"""The jitter is about a hundred units in the last place of a float32."""
_REFERENCE = ("witness/observations", "witness/actions", "witness/outputs")


class Header(BaseModel):
    format: int = FORMAT
    kind: Literal["learner", "backend", "clone"]
    plugin: str = ""
    fingerprint: str | None = None
    """Of the plugin's code, when it trained this."""
    config: dict[str, Any]
    spaces: Spaces
    env: EnvSpec | None = None
    clone: dict[str, Any] | None = None
    """Of a policy that shifts a clone's chunks of actions: that clone's settings."""
    shaping: Shaping | None = None
    demonstrations: list[str] | None = None
    """Of a reward: the hash of each that it was learned from, so that it is never asked to judge those."""
    input_limit: float | None = None
    """Where the model's normalisers cut what they give, unless the model itself says."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """Its rewards were cut at 10 standard deviations, in every normaliser and in shaping."""
        if isinstance(fields, dict) and fields.get("format") == 1:
            shaping = fields.get("shaping")
            return fields | {"input_limit": 10.0, "shaping": shaping and {"limit": 10.0, **shaping}}
        return fields

    @model_validator(mode="after")
    def _with_the_bounds_that_held(self) -> Self:
        """Release 0.1 stored action_bounds also where it did not apply them. The spaces say what the model has."""
        if self.env and self.env.action_bounds is not None:
            held = None if self.spaces.discrete else (self.spaces.action_low, self.spaces.action_high)
            self.env = self.env.model_copy(update={"action_bounds": held})
        return self


@dataclass(frozen=True)
class ReferenceOutputs:
    """A few consecutive steps, and what the model made of them when it was saved."""

    observations: Tensor
    actions: Tensor
    outputs: Tensor

    def agrees_with(self, module: nn.Module) -> bool:
        now, then = outputs_of(module, self.observations, self.actions), self.outputs

        def within(slack: float) -> bool:
            return now.shape == then.shape and torch.allclose(now, then, rtol=0, atol=slack, equal_nan=True)

        slack = 1e-3 * float(then.nan_to_num().abs().max()) + 1e-7
        return within(slack) or within(slack + self._rounding(module, now))

    def _rounding(self, module: nn.Module, outputs: Tensor) -> float:
        """How far the outputs move when each layer rounds otherwise, as it does on another processor.

        Their own size does not tell: the rise of a potential is a small difference of large numbers.
        """
        generator = torch.Generator().manual_seed(0)

        def jitter(layer: nn.Module, inputs: Any, output: Any) -> Any:
            if isinstance(output, Tensor) and output.is_floating_point():
                return output * (1 + JITTER * torch.randn(output.shape, generator=generator).to(output))
            return output

        with ExitStack() as hooks:
            for layer in module.modules():
                hooks.enter_context(layer.register_forward_hook(jitter))
            tries = torch.stack([outputs_of(module, self.observations, self.actions) for _ in range(JITTERED_TRIES)])
        return float((tries - outputs).nan_to_num().abs().max())


@torch.no_grad()
def outputs_of(module: Any, observations: Tensor, actions: Tensor) -> Tensor:
    """A policy's logits or means, or a reward model's rewards."""
    observations, actions = observations.to(module.device), actions.to(module.device)
    if isinstance(module, Policy):
        return module(observations).cpu()
    windows = (torch.arange(len(actions))[:, None] + torch.arange(1 - module.context, 1)).clamp(min=0)
    return module.score(module.encode(observations, actions)[windows]).cpu()


def save_weights(
    path: Path, weights: dict[str, Tensor], header: Header, reference: ReferenceOutputs | None = None
) -> None:
    named = weights | (dict(zip(_REFERENCE, vars(reference).values(), strict=True)) if reference else {})
    tensors = {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format) for name, tensor in named.items()
    }
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, {"drasrl_bench": header.model_dump_json()}))


def read_weights(path: Path) -> tuple[Header, dict[str, Tensor], ReferenceOutputs | None]:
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
    reference = ReferenceOutputs(*map(tensors.pop, _REFERENCE)) if tensors.keys() >= set(_REFERENCE) else None
    return header, tensors, reference
