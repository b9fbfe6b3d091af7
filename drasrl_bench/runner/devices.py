"""Choosing the device and the share of the cores that a stage runs on."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from drasrl_bench.base import InputError
from drasrl_bench.base.seeds import global_state_kept
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.training.stage_run import Machine

JOBS_A_GPU = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpu_count() -> int:
    """GPUs can be counted where CUDA cannot start, as with too old a driver."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def default_jobs(device: str, frames: bool, threads: int) -> int:
    """One for each core, but no more on a GPU than its memory is likely to hold."""
    jobs = max(1, usable_cores() // threads)
    if choose_device(device, frames) == "cpu":
        return jobs
    return min(jobs, JOBS_A_GPU * (1 if ":" in device else gpu_count()))


def check_device(device: str, here: bool = True) -> None:
    """`here` is False when the work will run on other machines, whose GPUs cannot be seen from this one."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"--device {device}: write auto, cpu, cuda or cuda:N.")
    if here and device.startswith("cuda"):
        count = gpu_count()
        if not count:
            cause = "no usable GPU is visible" if torch.version.cuda else "this build of torch has no CUDA"
            raise InputError(f"--device {device}: {cause}. Use --device cpu, or see docs/running.md.")
        if int(device.partition(":")[2] or 0) >= count:
            raise InputError(f"--device {device}: the GPUs here are cuda:0 to cuda:{count - 1}.")


def choose_device(device: str, frames: bool, worker: int = 0) -> str:
    """`auto` keeps vectors on the CPU, whose small networks gain nothing from a GPU. Workers take the GPUs in turn."""
    if device == "auto":
        device = "cuda" if frames and gpu_count() else "cpu"
    return f"cuda:{worker % gpu_count()}" if device == "cuda" else device


def keep_freed_memory() -> None:
    """glibc gives large blocks back to the system at once, and then pays page faults for every minibatch's tensors."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)


def sleep_while_waiting(gpu: int) -> None:
    """A process that waits for a GPU spins, on a core that an emulator could use. This holds for our process alone."""
    if platform.system() == "Linux":
        blocking_sync = 4  # from cuda.h
        ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxSetFlags_v2(gpu, blocking_sync)


def prepare_machine(device: str, compute: Compute, simulator_threads: int) -> Machine:
    keep_freed_memory()
    torch.set_num_threads(compute.threads)
    if device != "cpu":
        torch.cuda.set_device(device)
        sleep_while_waiting(torch.cuda.current_device())
        # Labels must agree with the CPU's, which TensorFloat-32 convolutions would spoil.
        torch.backends.cudnn.allow_tf32 = False
    return Machine(device, simulator_threads, compute.bfloat16, compute.checkpoint_seconds)


@contextmanager
def callers_state_kept() -> Iterator[None]:
    """Training seeds the global generators and sets torch's threads, which may be the caller's too."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with global_state_kept(), torch.random.fork_rng(gpus), ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        yield


def device_name(device: str) -> str:
    return "cpu" if device == "cpu" else torch.cuda.get_device_name(device)
