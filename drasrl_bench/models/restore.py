"""Rebuilding a saved reward model or policy through the plugin that made it."""

import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from drasrl_bench.api import Backend, Normalizer, Policy, RewardModel
from drasrl_bench.api.plugin import Plugin
from drasrl_bench.base import InputError, describe_with_line
from drasrl_bench.base.settings import Settings
from drasrl_bench.models.weights import Header, ReferenceOutputs, outputs_of, read_weights, save_weights
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.migration import ADDED_SETTINGS
from drasrl_bench.training.agent import require_finite
from drasrl_bench.training.clones import ChunkClone, CloneSettings, clone_for
from drasrl_bench.training.disagreement import Disagreement
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.shifting import Shifted, shift_spaces

SettingsT = TypeVar("SettingsT", bound=Settings)
PENALTY = "disagreement/"
"""The prefix of the penalty's weights, in a reward's file."""


def _still_known(model: type[SettingsT], config: dict[str, Any]) -> SettingsT:
    """A setting that has since gone is left out. If it shaped the model, the weights or the witness will not fit."""
    return model(**{key: value for key, value in config.items() if key in model.model_fields})


def restore(path: Path, registry: Registry) -> tuple[Any, Header]:
    """The model, on the CPU and ready to evaluate, and its header."""
    header, tensors, reference = read_weights(path)
    module: Any
    way_on = "Give the plugin's code as it was then, or train the model again."
    try:
        if header.kind == "clone":
            module = clone_for(header.spaces, _still_known(CloneSettings, header.config))
        else:
            cls = registry.get(header.kind, header.plugin).cls
            build = cls(_still_known(cls.Config, ADDED_SETTINGS.get(header.plugin, {}) | header.config)).build
            if header.clone:
                clone = ChunkClone(header.spaces, _still_known(CloneSettings, header.clone))
                module = Shifted(clone, build(shift_spaces(header.spaces)))
            else:
                module = build(header.spaces)
        module.load_state_dict({name: tensor for name, tensor in tensors.items() if not name.startswith(PENALTY)})
        for part in module.modules():
            if header.input_limit and isinstance(part, Normalizer) and math.isinf(part.limit):
                part.limit = header.input_limit
        agrees = reference is None or reference.agrees_with(module.eval())
    except InputError as error:
        raise InputError(f"{path}: {error} If it came from a file, name that file as a plugin.") from error
    except Exception as error:
        raise InputError(
            f"{path}: the plugin '{header.plugin}' no longer builds the model saved here: {describe_with_line(error)}"
            f" {way_on}"
        ) from error
    if not agrees:
        raise InputError(
            f"{path}: this model gives other outputs than when it was saved. Either the file is damaged, or the plugin"
            f" '{header.plugin}' has been edited since. {way_on}"
        )
    return module.eval(), header


def save_model(
    path: Path,
    module: Policy | RewardModel,
    maker: Plugin | Settings,
    steps: tuple[np.ndarray, np.ndarray],
    **fields: Any,
) -> None:
    """`maker` is the plugin that built it, or the clone's settings. Its outputs on `steps` are kept as a reference."""
    require_finite(module.eval())
    if isinstance(maker, Plugin):
        fields |= {"kind": "backend" if isinstance(maker, Backend) else "learner", "plugin": maker.name}
    if isinstance(module, Shifted):
        fields["clone"] = module.clone.settings.model_dump(mode="json")
    config = (maker.config if isinstance(maker, Plugin) else maker).model_dump(mode="json")
    observations, actions = map(torch.as_tensor, steps)
    reference = ReferenceOutputs(observations, actions, outputs_of(module, observations, actions))
    save_weights(path, module.state_dict(), Header(**{"kind": "clone", "config": config} | fields), reference)


def save_shaped(source: Path, path: Path, reward: TrainingReward) -> None:
    """The model in `source`, with all else that `reward` has."""
    header, tensors, reference = read_weights(source)
    tensors |= reward.disagreement.state_dict(prefix=PENALTY) if reward.disagreement else {}
    save_weights(path, tensors, header.model_copy(update={"shaping": reward.shaping}), reference)


def with_shaping(path: Path, model: RewardModel) -> TrainingReward:
    """What `save_shaped` wrote, around the model that was restored from it."""
    header, tensors, _ = read_weights(path)
    reward = TrainingReward(model, header.spaces, header.shaping)
    if penalty := {name.removeprefix(PENALTY): tensors[name] for name in tensors if name.startswith(PENALTY)}:
        with torch.random.fork_rng(devices=[]):
            reward.disagreement = Disagreement(len(penalty["normalizer.mean"]))
        reward.disagreement.load_state_dict(penalty)
    return reward
