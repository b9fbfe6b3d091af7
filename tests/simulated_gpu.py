"""A stand-in for a GPU. It marks memory as lying on `cuda:0`, computes on the CPU, and refuses what CUDA would.

So it finds tensors on the wrong device. It says nothing of a real GPU's kernels, rounding, memory or speed.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda:0")
MAY_MIX = {"copy_", "__setitem__", "__set__", "_has_compatible_shallow_copy_type", "_parse_to", "backward"}


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def placed(result, gpu):
    for tensor in tensors_in(result):
        tensor.untyped_storage().on_gpu = gpu
    return result


def tensors_in(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def moved(tensor, gpu):
    return tensor if on_gpu(tensor) == gpu else placed(tensor.clone(), gpu)


def to(tensor, *arguments, **options):
    if arguments and isinstance(arguments[0], Tensor):
        return to(tensor, GPU if on_gpu(arguments[0]) else "cpu", arguments[0].dtype)
    copy = options.pop("copy", False)
    device, dtype, _, layout = torch._C._nn._parse_to(*arguments, **options)
    gpu = on_gpu(tensor) if device is None else device.type == "cuda"
    return placed(moved(tensor, gpu).to(dtype=dtype, copy=copy, memory_format=layout or torch.preserve_format), gpu)


class SimulatedGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), getattr(function, "__name__", "")
        name = function.__self__.__name__ if name == "__get__" else name
        given = tensors_in((arguments, options))
        marked = [on_gpu(tensor) for tensor in given]
        if name == "to":
            return to(*arguments, **options)
        if name in ("cpu", "cuda", "pin_memory"):
            return moved(given[0], name == "cuda")
        if given and marked[0] and name in ("device", "is_cuda", "is_cpu"):
            return {"device": GPU, "is_cuda": True, "is_cpu": False}[name]
        if given and marked[0] and name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy.")
        if name in MAY_MIX:
            return function(*arguments, **options)
        if options.get("device") is not None:
            result = function(*arguments, **options | {"device": "cpu"})
            return moved(result, torch.device(options["device"]).type == "cuda")
        # A single number may lie on the CPU, and so may an index into a tensor on the GPU.
        strays = [tensor for tensor, mark in zip(given, marked, strict=True) if not mark and tensor.ndim]
        if any(marked) and strays and not (name == "__getitem__" and marked[0]):
            raise RuntimeError(f"Expected all tensors to be on the same device in {name}, but found cuda:0 and cpu.")
        result = function(*arguments, **options)
        return placed(result, True) if any(marked) else result


@contextmanager
def simulated_gpu():
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": "a simulated GPU",
        "is_bf16_supported": False,
        "is_current_stream_capturing": False,
        "set_device": None,
    }
    generator = torch.Generator()  # only its state is kept: tensors are drawn from the CPU's
    with ExitStack() as stack:
        stack.enter_context(patch.object(torch.cuda, "get_rng_state", lambda *_: generator.get_state()))
        stack.enter_context(patch.object(torch.cuda, "set_rng_state", lambda state, *_: generator.set_state(state)))
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
        stack.enter_context(patch("drasrl_bench.runner.devices.sleep_while_waiting"))
        stack.enter_context(SimulatedGpu())
        yield
