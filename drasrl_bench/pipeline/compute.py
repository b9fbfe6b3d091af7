"""The section `compute`."""

from pydantic import Field

from drasrl_bench.base.settings import Section


class Compute(Section):
    section = "compute"

    threads: int = Field(1, ge=1, le=1024)
    """Torch's threads in each job. They change the order of sums, so they are a setting."""
    bfloat16: bool = False
    """Train convolutions in bfloat16. That is faster on a GPU or a CPU that has it, and far slower elsewhere."""
    checkpoint_seconds: float = Field(180, ge=0)
    """The time between checkpoints. It changes no result, and no key."""
    tensorboard: bool = False
    """Write TensorBoard logs to OUT/tensorboard. It changes no key."""
