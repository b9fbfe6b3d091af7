"""PPO's settings, which `cleanrl-ppo` and `sb3-ppo` share."""

from typing import Annotated, Any

from pydantic import Field, PositiveInt

from drasrl_bench.api import Paper, Settings, Spaces

_RATE = "Tuned for return per second of training. The paper gives no PPO settings, so D-REX's are quoted."


class PPOSettings(Settings):
    envs: Annotated[int, Paper(_RATE, 1, 9)] = Field(32, ge=1, le=4096)
    """Environments stepped side by side."""
    horizon: Annotated[int, Paper(_RATE, 2048, 128)] = Field(125, ge=2)
    """Steps of each environment in a rollout."""
    minibatch: Annotated[int, Paper(_RATE, 64, 288)] = Field(250, ge=2)
    """Steps in a gradient update."""
    epochs: Annotated[int, Paper(_RATE, 10, 4)] = Field(5, ge=1)
    """Passes over each rollout."""
    learning_rate: Annotated[float, Paper(_RATE, 3e-4, 2.5e-4)] = Field(1e-3, gt=0)
    """Adam's learning rate."""
    anneal: bool = True
    """Lower the learning rate linearly to zero."""
    anneal_clip: bool = False
    """Lower the clip range in the same way."""
    gamma: float = Field(0.99, gt=0, le=1)
    """The discount."""
    gae_lambda: Annotated[float, Paper("Less noisy advantages, at the same discount.", 0.95, 0.95)] = Field(
        0.95, ge=0, le=1
    )
    """The lambda of generalised advantage estimation."""
    clip: float = Field(0.2, gt=0)
    """How far the probability ratio may move from 1."""
    entropy_weight: float = Field(0.0, ge=0)
    """The weight of the entropy bonus."""
    value_weight: float = Field(0.5, gt=0)
    """The weight of the critic's squared error."""
    clip_value: bool = False
    """Clip the value function's updates too, by the same range."""
    max_gradient: float = Field(0.5, gt=0)
    """A gradient is scaled down to this norm."""
    log_std: Annotated[float, Paper(_RATE, 0.0)] = Field(-0.5, ge=-10, le=3)
    """The initial log standard deviation of continuous actions, on their scale of ±1."""
    hidden: Annotated[tuple[PositiveInt, ...], Paper(_RATE, (64, 64))] = (64, 64)
    """Widths of the tanh layers of the actor, and of the critic, unless an observation is one image."""
    normalize_rewards: bool = True
    """Divide rewards by the running standard deviation of the discounted return."""


CHECK_SETTINGS = {"envs": 4, "horizon": 32, "minibatch": 64, "epochs": 2}


def ppo_defaults(spaces: Spaces) -> dict[str, Any]:
    if spaces.family != "Atari":
        gentler = {"learning_rate": 3e-4} if spaces.frames else {}  # the actor is one layer on wide features
        return gentler | {"envs": 16, "horizon": 64, "epochs": 4} if spaces.image_shapes else {}
    rollout = {"envs": 8, "horizon": 128, "minibatch": 256, "epochs": 4, "normalize_rewards": False}
    critic = {"clip_value": True, "value_weight": 0.25}
    return rollout | critic | {"learning_rate": 2.5e-4, "clip": 0.1, "anneal_clip": True, "entropy_weight": 0.01}
