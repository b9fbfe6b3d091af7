"""PPO's settings, which `cleanrl-ppo` and `sb3-ppo` share."""

from typing import Any

from pydantic import Field, PositiveInt

from drasrl_bench.api import Settings, Spaces


class PPOSettings(Settings):
    envs: int = Field(32, ge=1, le=4096)
    """Environments stepped side by side."""
    horizon: int = Field(125, ge=2)
    """Steps of each environment in a rollout."""
    minibatch: int = Field(250, ge=2)
    """Steps in a gradient update."""
    epochs: int = Field(5, ge=1)
    """Passes over each rollout."""
    learning_rate: float = Field(1e-3, gt=0)
    """Of Adam."""
    anneal: bool = True
    """Lower the learning rate linearly to zero."""
    anneal_clip: bool = False
    """Lower the clip range in the same way."""
    gamma: float = Field(0.99, gt=0, le=1)
    """The discount."""
    gae_lambda: float = Field(0.95, ge=0, le=1)
    """λ of generalised advantage estimation."""
    clip: float = Field(0.2, gt=0)
    """How far the probability ratio may move from 1."""
    entropy_weight: float = Field(0.0, ge=0)
    """The weight of the entropy bonus."""
    value_weight: float = Field(0.5, gt=0)
    """The weight of the critic's squared error."""
    max_gradient: float = Field(0.5, gt=0)
    """A gradient is scaled down to this norm."""
    log_std: float = Field(-0.5, ge=-10, le=3)
    """The first log deviation of continuous actions, on their scale of ±1."""
    hidden: tuple[PositiveInt, ...] = (64, 64)
    """Widths of the tanh layers of the actor, and of the critic, on vectors."""
    normalize_rewards: bool = True
    """Divide rewards by the running deviation of the discounted return."""


CHECK_SETTINGS = {"envs": 4, "horizon": 32, "minibatch": 64, "epochs": 2}


def ppo_defaults(spaces: Spaces) -> dict[str, Any]:
    if not spaces.frames:
        return {}
    rollout = {"envs": 8, "horizon": 128, "minibatch": 256, "epochs": 4, "normalize_rewards": False}
    return rollout | {"learning_rate": 2.5e-4, "clip": 0.1, "anneal_clip": True, "entropy_weight": 0.01}
