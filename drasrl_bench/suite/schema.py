"""The harness's own settings, one class a section. `docs/suites.md` lists them, and a test keeps that list whole."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from drasrl_bench.settings import Settings
from drasrl_bench.training.cloning import CloneSettings

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Steps = Annotated[int, Field(ge=1, le=10**12)]
Count = Annotated[int, Field(ge=1, le=10_000)]


class Demos(Settings):
    path: str | None = None
    """A file or folder of demonstrations, relative to the suite. It replaces the keys below, but for `seed`."""
    count: Count = 10
    """Episodes to record from the demonstrator."""
    target_return: float | None = None
    """Stop the demonstrator once its episodes have this mean return. Without it, it trains for all of `steps`."""
    tolerance: float = Field(0.05, gt=0)
    """How near is near enough, as a share of the way from random play to the target."""
    steps: Steps = 1_000_000
    """The demonstrator's budget, in each attempt."""
    attempts: Count = 3
    """Demonstrators to try before failing."""
    seed: Seed = 0
    """Another gives other demonstrations, and other unseen episodes."""


class Demonstrator(Settings):
    backend: str = "cleanrl-ppo"
    """Trains the demonstrator and the agent of `unseen`. Further keys are this backend's."""


class Ranked(Settings):
    noise_levels: tuple[Annotated[float, Field(ge=0, le=1)], ...] = tuple(level / 20 for level in range(20))
    """The values of ε."""
    episodes: Count = 5
    """Episodes at each level."""
    noise: Literal["uniform", "gaussian"] = "uniform"
    """A random action with chance ε; or Gaussian noise on every action, with ε times the action range as deviation."""
    idle_episodes: int = Field(5, ge=0, le=10_000)
    """Do-nothing episodes, added as the lowest rank. 0 turns them off."""
    held_episodes: int = Field(0, ge=0, le=10_000)
    """Episodes of random actions, each held for about 100 steps, added to that rank: keeping still in many poses."""
    idle_level: float = Field(1.0, gt=0)
    """The noise level that both kinds count as."""

    @field_validator("noise_levels")
    @classmethod
    def _distinct(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(levels)) < max(2, len(levels)):
            raise ValueError("should be two or more levels, none of them twice")
        return tuple(sorted(levels))


class Reward(Settings):
    learner: str = "drasrl"
    """The reward learner. Further keys are its own."""


class ShapingSettings(Settings):
    normalize: Literal["running", "ranked", "none"] = "running"
    """Standardise the learned reward by its running statistics during RL, by those over the ranked episodes, or not."""
    sigmoid: bool = False
    """Then squash it into (0, 1)."""
    offset: Literal["auto"] | float = "auto"
    """Then add this. `auto` is +2 where less noise gives longer episodes, −2 where shorter, 0 where none ends early."""
    control_cost: float = Field(0.0, ge=0)
    """Then subtract this times ‖action‖². On the MuJoCo locomotion tasks it is the task's own."""


class PolicySettings(Settings):
    backend: str = "cleanrl-ppo"
    """The RL backend. Further keys are its own."""
    steps: Steps = 1_000_000
    """Environment steps of RL."""
    init: Literal["random", "bc"] = "random"
    """With `bc`, the policy is first fitted to act as the clone does in the ranked episodes' states."""


class Evaluation(Settings):
    episodes: Count = 20
    """Episodes of the final policy."""
    deterministic: bool = False
    """Take the most likely actions. The clone always does."""


class Unseen(Settings):
    enabled: bool = True
    """`unseen: false` is short for turning this off."""
    steps: Steps = 1_000_000
    """Steps of training on the true reward."""
    checkpoints: Count = 10
    """Evenly spaced moments of that training at which episodes are played."""
    episodes: Count = 10
    """Episodes at each checkpoint."""
    init: Literal["random", "demonstrator"] = "random"
    """Train a new agent, or go on from the demonstrator."""


class Quality(Settings):
    embedding: int = Field(0, ge=0, le=1000)
    """Windows of each noise level to embed with t-SNE, for the report. The paper has 200."""


class Compute(Settings):
    threads: int = Field(1, ge=1, le=1024)
    """Torch's threads in each job. They change the order of sums, so they are a setting."""
    bfloat16: Literal["auto"] | bool = "auto"
    """Train convolutions in bfloat16. `auto` does where the hardware has it."""
    checkpoint_seconds: float = Field(180, ge=0)
    """The time between checkpoints. It changes no result, and no key."""
    tensorboard: bool = False
    """Write TensorBoard logs to OUT/tensorboard. It changes no key."""


class Slurm(Settings):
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
    """How often a task may reach its time limit."""


SECTIONS: dict[str, type[Settings]] = {
    "demos": Demos,
    "demonstrator": Demonstrator,
    "bc": CloneSettings,
    "ranked": Ranked,
    "reward": Reward,
    "shaping": ShapingSettings,
    "policy": PolicySettings,
    "evaluation": Evaluation,
    "unseen": Unseen,
    "quality": Quality,
    "compute": Compute,
}

IMPLIED: dict[str, dict[str, object]] = {"ranked": {"held_episodes": 0}}
"""What a result without these settings had. At such a value a setting is in no key, so that the result stays done."""

BASELINES = ("bc", "true-reward", "constant-reward")
