"""The settings of `sac`."""

from pydantic import Field, PositiveInt

from drasrl_bench.api import Settings


class SACSettings(Settings):
    envs: int = Field(4, ge=1, le=4096)
    """Environments stepped side by side."""
    steps_per_update: float = Field(4.0, gt=0)
    """Environment steps for each update of the critics."""
    actor_interval: int = Field(2, ge=1)
    """Updates of the critics for each of the actor."""
    batch_size: int = Field(256, ge=1)
    """Steps in an update."""
    hidden: tuple[PositiveInt, ...] = (128, 128)
    """Widths of the hidden layers of the actor, and of each critic."""
    whiten: bool = True
    """Remove the correlations between the values of an observation, if it has at most 512 and no image."""
    learning_rate: float = Field(1e-3, gt=0)
    """Of AdamW, at the start. It falls linearly to a tenth."""
    weight_decay: float = Field(0.01, ge=0)
    """Of AdamW."""
    gamma: float = Field(0.98, gt=0, le=1)
    """The discount."""
    n_step: int = Field(5, ge=1, le=100)
    """Rewards that are summed before the target bootstraps."""
    tau: float = Field(0.02, gt=0, le=1)
    """How fast the target critics follow."""
    pessimism: float = Field(0.25, ge=0)
    """A value is the critics' mean less this share of their gap. 0.5 is their minimum."""
    log_std: float = Field(-1.0, ge=-10, le=3)
    """The first log standard deviation of actions, before tanh."""
    demos_share: float = Field(0.25, ge=0, lt=1)
    """The share of each batch that comes from the demonstrations."""
    demos_weight: float = Field(0.3, ge=0)
    """The weight of a behaviour-cloning loss on the better ones. It fades to nothing by two thirds of the run."""
    warm_up_steps: int = Field(2500, ge=1)
    """Environment steps before the first update. A judge's first answers come after 2,000."""
    warm_up_updates: int = Field(500, ge=0)
    """Updates in which the critics learn, and the actor only clones."""
