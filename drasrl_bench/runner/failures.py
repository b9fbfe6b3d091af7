"""Why work failed, for the user."""

import errno
import re

import torch

from drasrl_bench.base import InputError, JobError, describe_with_line

_SMALLER = "lower policy.minibatch, policy.envs, reward.batch_size or ranked.episodes"


def explain(error: BaseException) -> str:
    if isinstance(error, torch.OutOfMemoryError) or re.search("CUDA.*out of memory|_ALLOC_FAILED", str(error)):
        return f"The GPU ran out of memory. Run fewer jobs at once (--jobs), or {_SMALLER}."
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
        return f"The machine ran out of memory. Run fewer jobs at once (--jobs), or {_SMALLER}."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"The disk is full: {error.filename or 'a file'} cannot be written ({error.strerror}). Free"
            " some space, as with `drasrl-bench cache prune`, and run again."
        )
    return str(error) if isinstance(error, InputError | JobError) else describe_with_line(error)
