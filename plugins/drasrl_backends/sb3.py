"""The backends `sb3-ppo` and `sb3-sac`. Stable-Baselines3 is slow to import, so only `build` and `train` do it."""

from typing import Any

from pydantic import Field, PositiveInt

from drasrl_backends.ppo.settings import CHECK_SETTINGS, PPOSettings, ppo_defaults
from drasrl_bench.api import Backend, Policy, Run, Settings, Spaces, TrainingEnv


class SB3PPO(Backend):
    """Stable-Baselines3's PPO, by default with those settings of `cleanrl-ppo` that it has."""

    name = "sb3-ppo"
    version = "1"
    check_settings = CHECK_SETTINGS
    Config = PPOSettings

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        return ppo_defaults(spaces)

    def build(self, spaces: Spaces) -> Policy:
        from drasrl_backends.sb3_adapters import PPOPolicy

        return PPOPolicy(spaces, self.config.hidden, self.config.log_std)

    def train(self, policy: Any, env: TrainingEnv, run: Run) -> None:
        from stable_baselines3 import PPO

        from drasrl_backends.sb3_adapters import VectorAdapter, learn

        config = self.config

        def clip(left: float) -> float:
            return config.clip * (max(left, 0) if config.anneal_clip else 1)

        model = PPO(
            type(policy.net),
            VectorAdapter(env, policy, config.gamma if config.normalize_rewards else None, observe=True).wrapped,
            learning_rate=lambda left: config.learning_rate * (max(left, 0) if config.anneal else 1),
            n_steps=config.horizon,
            batch_size=min(config.minibatch, config.horizon * env.count),
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=clip,
            clip_range_vf=clip if config.clip_value else None,
            ent_coef=config.entropy_weight,
            vf_coef=config.value_weight,
            max_grad_norm=config.max_gradient,
            policy_kwargs=policy.architecture,
            device=run.device,
        )
        learn(model, policy, env, run)


class SB3SAC(Backend):
    """Stable-Baselines3's SAC."""

    name = "sb3-sac"
    version = "2"
    check_settings = {"hidden": (32, 32), "batch_size": 32, "learning_starts": 100, "learning_rate": 3e-3}
    observations = ("vectors",)
    actions = ("continuous",)
    replay = "stored"

    class Config(Settings):
        envs: int = Field(1, ge=1, le=4096)
        """Environments stepped side by side."""
        gradient_steps: int = Field(1, ge=1)
        """Updates after each step of them all."""
        batch_size: int = Field(256, ge=1)
        """Steps in an update."""
        buffer_size: int = Field(1_000_000, ge=1)
        """The latest steps, from which batches are drawn."""
        learning_starts: int = Field(1000, ge=0)
        """Steps of random play before the first update."""
        learning_rate: float = Field(3e-4, gt=0)
        """Adam's learning rate."""
        gamma: float = Field(0.99, gt=0, le=1)
        """The discount."""
        tau: float = Field(0.005, gt=0, le=1)
        """How fast the target critics follow."""
        hidden: tuple[PositiveInt, ...] = (256, 256)
        """Widths of the hidden layers."""

    def build(self, spaces: Spaces) -> Policy:
        from drasrl_backends.sb3_adapters import SACPolicy

        return SACPolicy(spaces, self.config.hidden)

    def train(self, policy: Any, env: TrainingEnv, run: Run) -> None:
        from stable_baselines3 import SAC

        from drasrl_backends.sb3_adapters import StoredBuffer, VectorAdapter, learn

        model = SAC(
            "MlpPolicy",
            VectorAdapter(env, policy, gamma=None, observe=False).wrapped,
            buffer_size=env.count,
            policy_kwargs=policy.architecture,
            device=run.device,
            **self.config.model_dump(exclude={"envs", "hidden", "buffer_size"}),
        )
        model.replay_buffer = StoredBuffer(env, policy, self.config.buffer_size, run)  # type: ignore[assignment]
        learn(model, policy, env, run)
