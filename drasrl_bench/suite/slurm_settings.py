"""A suite's `slurm` settings. They say where jobs run, and are in no key."""

from pydantic import Field

from drasrl_bench.base.settings import Settings


class SlurmSettings(Settings):
    partition: str | None = None
    """The partition to submit to."""
    account: str | None = None
    """The account to charge."""
    gpus: int = Field(0, ge=0)
    """GPUs for each task."""
    cpus: int = Field(1, ge=1)
    """Cores for each task."""
    minutes: int = Field(240, ge=1)
    """The time limit. A task that reaches it is requeued, and goes on from its checkpoint."""
    memory_gb: float | None = Field(None, gt=0)
    """Memory for each task."""
    setup: tuple[str, ...] = ()
    """Shell lines to run first, such as `module load cuda`."""
    max_running: int = Field(64, ge=1)
    """The most tasks of one array that run at once."""
    max_array: int = Field(1000, ge=1)
    """The most tasks in one array: below the cluster's MaxArraySize."""
    requeues: int = Field(50, ge=0)
    """How often a task is requeued at its time limit."""
