"""`export`: a policy and a reward as ONNX, each checked against the original."""

import json
import logging
import math
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import nn

from drasrl_bench.base import InputError, JobError, describe, make_folder, require
from drasrl_bench.base.transactions import publish, require_ours
from drasrl_bench.commands.export.graphs import PolicyGraph, RewardGraph, output_shape
from drasrl_bench.commands.trained_folder import TrainedFolder
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.models.weights import Header
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.reward import TrainingReward

FORMAT = 1
OPSET = 18
FILES = ("policy.onnx", "reward.onnx", "model.json")
TRACED_STEPS, CHECKED_STEPS = 3, 7


def _random_episode(spaces: Spaces, steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An episode's flat observations, the same as models see them, and its actions as the environment takes them."""
    rng, layout = np.random.default_rng(steps), spaces.layout
    flat = rng.normal(size=(steps + 1, math.prod(spaces.observation_shape))).astype(np.float32)
    for key, part, span in layout.spans():
        if key in spaces.image_shapes:
            flat[:, span] = rng.integers(256, size=flat[:, span].shape) * (part.white or 255) / 255
    actions = np.array([spaces.native_action(action) for action in spaces.random_actions(steps, rng)])
    actions = actions.astype(np.int64 if spaces.discrete else np.float32)
    return flat, layout.convert(flat.reshape(-1, *layout.shape)) if spaces.frames else flat, actions


def _symbolic_len(graph: nn.Module) -> ExitStack:
    """`len(tensor)` gives a plain number, which would fix the batch's size. In the models' files, it does not."""

    def length(value: Any) -> Any:
        return value.shape[0] if isinstance(value, torch.Tensor) else len(value)

    stack, names = ExitStack(), {cls.__module__ for part in graph.modules() for cls in type(part).__mro__}
    for name in names & sys.modules.keys():
        if name.partition(".")[0] not in ("torch", "builtins"):
            stack.enter_context(patch.object(sys.modules[name], "len", length, create=True))
    return stack


def _as_onnx(name: str, graph: nn.Module, inputs: dict[str, np.ndarray], lengths: list[Any], *outputs: str) -> bytes:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    try:
        logger.setLevel(logging.ERROR)  # it lists the optional libraries that it does not find
        with warnings.catch_warnings(action="ignore"), _symbolic_len(graph):
            program = torch.onnx.export(
                graph.eval(),
                tuple(map(torch.as_tensor, inputs.values())),
                input_names=list(inputs),
                output_names=outputs,
                opset_version=OPSET,
                dynamic_shapes=[{0: length} for length in lengths],
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        cause = describe(error.__cause__ or error).partition("\n")[0]
        raise JobError(f"torch cannot write this {name} as ONNX: {cause}") from error
    finally:
        logger.setLevel(level)
    assert program
    model = program.model_proto
    # These hold stack traces, with the paths of this machine.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.value_info):
        part.ClearField("metadata_props")
    return model.SerializeToString()


def _require_equal(name: str, model: bytes, inputs: dict[str, np.ndarray], expected: np.ndarray) -> None:
    try:
        found = require("onnxruntime", "onnx").InferenceSession(model).run(None, inputs)[0]
    except Exception as error:
        raise JobError(f"As ONNX, this {name} does not run on {CHECKED_STEPS} steps: {describe(error)}") from error
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=1e-3, atol=1e-3):
        raise JobError(
            f"As ONNX, this {name} gives other outputs, so nothing was written. All that it computes must be torch"
            " operations, in forward(), or in encode() and score()."
        )


def _policy(policy: Any) -> bytes:
    spaces, batch = policy.spaces, torch.export.Dim("batch")
    traced = {"observations": _random_episode(spaces, TRACED_STEPS)[0]}
    model = _as_onnx("policy", PolicyGraph(policy), traced, [batch], "actions")
    flat, states, _ = _random_episode(spaces, CHECKED_STEPS)
    actions = np.concatenate(policy.act(states)) if policy.chunk > 1 else policy.act(states)
    expected = np.reshape([*map(spaces.native_action, actions)], (-1, *output_shape(policy)))
    _require_equal("policy", model, {"observations": flat}, expected)
    return model


def _reward(reward: TrainingReward) -> bytes:
    spaces, steps = reward.spaces, torch.export.Dim("steps")
    flat, _, actions = _random_episode(spaces, TRACED_STEPS)
    graph, traced = RewardGraph(reward), {"observations": flat, "actions": actions}
    model = _as_onnx("reward", graph, traced, [steps + 1, steps], "rewards", "unshaped")
    flat, states, actions = _random_episode(spaces, CHECKED_STEPS)
    taken, never = spaces.clip(spaces.taken(actions))[:, None], np.zeros((CHECKED_STEPS, 1), dtype=bool)
    expected = Labeller(reward, 1).label(list(states[:-1, None]), taken, list(states[1:, None]), never).rewards[:, 0]
    _require_equal("reward", model, {"observations": flat, "actions": actions}, expected)
    return model


def _description(header: Header, policy: Any, names: list[str]) -> dict[str, Any]:
    spaces, layout = header.spaces, header.spaces.layout
    size = math.prod(spaces.observation_shape)
    parts = [
        {"key": key, "from": span.start, "to": span.stop}
        | ({"one_hot_from": part.start} if part.kind == "discrete" else {"shape": part.shape})
        for key, part, span in layout.spans()
    ]
    starts, counts = zip(*(spaces.action_parts or [(spaces.action_start, spaces.action_count)]), strict=True)
    bounds = (
        (starts, (np.add(starts, counts) - 1).tolist()) if spaces.discrete else (spaces.action_low, spaces.action_high)
    )
    action = "int64" if spaces.discrete else "float32"

    def tensor(name: str, dtype: str, *shape: int | str) -> dict[str, Any]:
        return {"name": name, "dtype": dtype, "shape": shape}

    models = {
        "policy.onnx": {
            "inputs": [tensor("observations", "float32", "batch", size)],
            "outputs": [tensor("actions", action, "batch", *(output_shape(policy) if policy else ()))],
        },
        "reward.onnx": {
            "inputs": [
                tensor("observations", "float32", "steps + 1", size),
                tensor("actions", action, "steps", *spaces.action_shape),
            ],
            "outputs": [tensor("rewards", "float32", "steps"), tensor("unshaped", "float32", "steps")],
        },
    }
    return {
        "format": FORMAT,
        "env": header.env and header.env.model_dump(mode="json", include={"id", "kwargs"}),
        "observation": {"made_by": "gymnasium.spaces.flatten", "size": size, "parts": parts},
        "action": {"low": bounds[0], "high": bounds[1], "chunk": policy.chunk if policy else 1},
        "models": {name: models[name] for name in names},
    }


def export(folder: TrainedFolder, out: Path, force: bool) -> list[Path]:
    for module in ("onnxscript", "onnxruntime"):
        require(module, "onnx")
    names = [name for name in ("policy", "reward") if (folder.path / f"{name}.safetensors").is_file()]
    loaded = {name: folder.model(name) for name in names or ["policy"]}
    if out.is_file():
        raise InputError(f"--out {out}: this is a file, and must be a folder.")
    require_ours(out, [out / name for name in FILES], force, even_ours=True)
    make_folder(out)
    files = {
        f"{name}.onnx": _policy(model) if name == "policy" else _reward(model) for name, (model, _) in loaded.items()
    }
    description = _description(loaded[names[0]][1], loaded.get("policy", [None])[0], list(files))
    files["model.json"] = json.dumps(description, indent=1).encode() + b"\n"
    publish(out, {out / name: files.get(name) for name in FILES}, force, even_ours=True)
    return [out / name for name in files]
