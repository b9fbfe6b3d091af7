"""The backend `cleanrl-ppo`: the loop of PPO."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from drasrl_backends.ppo.networks import ActorCritic
from drasrl_backends.ppo.numpy_engine import NumpyEngine
from drasrl_backends.ppo.returns import ReturnScaler, advantages
from drasrl_backends.ppo.settings import CHECK_SETTINGS, PPOSettings, ppo_defaults
from drasrl_backends.ppo.torch_engine import TorchEngine
from drasrl_bench.api import Backend, Paper, Run, Spaces, TrainingEnv

_FALLS = Paper("At a discount of 0.99 throughout, Hopper's best policy is to sprint and fall.", (1, 1), (1, 1))
_STANDS = Paper("Without a floor on the noise, Hopper may stop exploring while it still sprints and falls.", "none")
_CONTACTS = Paper("Three quarters of what an ant sees are contact forces, which slow its learning.", False)


class CleanPPO(Backend):
    """PPO in CleanRL's manner, made fast: one labelling pass a rollout and, on vectors, gradients in numpy."""

    name = "cleanrl-ppo"
    version = "1"
    check_settings = CHECK_SETTINGS
    resumes_exactly = True

    class Config(PPOSettings):
        encoder: Annotated[Literal["nature", "small"], Paper("A smaller network, for a CPU.", atari="nature")] = (
            "nature"
        )
        """The convolutions, on images of 64 pixels a side or more."""
        foresight: Annotated[tuple[PositiveFloat, PositiveFloat], _FALLS] = (1.0, 4.0)
        """The effective horizon at the start and at the end of training, as multiples of 1 / (1 - gamma)."""
        least_log_std: Annotated[float | None, _STANDS] = Field(-1.0, ge=-10, le=3)
        """log_std is kept above this for the first half of training. Then the floor on the noise falls to zero."""
        hide_sparse: Annotated[bool, _CONTACTS] = False
        """On vectors, hide from the policy each value that is exactly 0 in over a tenth of the first steps."""

    @classmethod
    def defaults(cls, spaces: Spaces) -> dict[str, Any]:
        atari = {"foresight": (1.0, 1.0), "least_log_std": None}
        return ppo_defaults(spaces) | (atari if spaces.family == "Atari" else {})

    def build(self, spaces: Spaces) -> ActorCritic:
        policy = ActorCritic(spaces, self.config.hidden, self.config.encoder, self.config.log_std)
        if policy.normalizer is not None:
            policy.normalizer.hides_sparse = self.config.hide_sparse
        return policy

    def train(self, policy: ActorCritic, env: TrainingEnv, run: Run) -> None:
        config, spaces = self.config, env.spaces
        engine = (TorchEngine if spaces.image_shapes or run.device.type != "cpu" else NumpyEngine)(policy, config, run)
        scaler = ReturnScaler(env.count, config.gamma)
        done = run.resume(engine=engine, scaler=scaler)
        if policy.normalizer is not None and not policy.normalizer.count:
            _survey(policy, env, config.horizon // 4 + 1, run)
        while done < run.steps:
            horizon = min(config.horizon, -(-(run.steps - done) // env.count))
            engine.begin(horizon)
            observations, steps = [], []
            for time in range(horizon):
                observations.append(env.observations)
                seen: Any = env.observation_tensor if isinstance(engine, TorchEngine) else observations[-1]
                steps.append(env.step(spaces.from_unit(engine.act(time, seen))))
            terminated, truncated = np.array([[step.terminated, step.truncated] for step in steps]).swapaxes(0, 1)
            rewards = env.rewards()
            if config.normalize_rewards:
                rewards = scaler.scale(rewards, terminated | truncated)

            # A step's next value is that of the next step, except where the time limit or the rollout cuts in.
            values = engine.rollout_values()
            next_values = np.concatenate([values[1:], engine.values(env.observations)[None]])
            if truncated.any():
                final = [steps[time].reached[slot] for time, slot in zip(*truncated.nonzero(), strict=True)]
                next_values[truncated] = engine.values(np.array(final))
            # Rewards shrink as the view lengthens, so that values keep their scale.
            reach = config.foresight[0] * (config.foresight[1] / config.foresight[0]) ** (done / run.steps)
            gamma = config.gamma if reach == 1 else max(1 - (1 - config.gamma) / reach, 0)
            gains = advantages(rewards / reach, values, next_values, terminated, truncated, gamma, config.gae_lambda)

            left = 1 - done / run.steps
            learning_rate = config.learning_rate * (left if config.anneal else 1)
            clip = config.clip * (left if config.anneal_clip else 1)
            cloned = None
            if cloning := env.cloning:  # its weight shrinks with the rewards, and then with the advantages
                scale = scaler.deviation * reach * (float(gains.std()) + 1e-8)
                cloned = replace(cloning, weight=cloning.weight / scale), cloning.targets(np.concatenate(observations))
            run.log(value_loss=engine.update(gains.ravel(), (gains + values).ravel(), learning_rate, clip, cloned))
            if policy.log_std is not None and config.least_log_std is not None:
                floor = min(config.least_log_std, config.log_std) + math.log(min(1, 2 * left))
                policy.log_std.data.clamp_(min=floor)
            if policy.normalizer is not None:
                policy.normalizer.update(np.concatenate(observations))
            done += horizon * env.count
            run.advance(done)


def _survey(policy: ActorCritic, env: TrainingEnv, steps: int, run: Run) -> None:
    """Give the normaliser its first statistics from a few steps, so that the first update sees scaled observations."""
    assert policy.normalizer is not None
    seen = [env.observations] + [env.step(policy.act(env.observations, run.rng)).reached for _ in range(steps)]
    env.rewards()
    policy.normalizer.update(np.concatenate(seen))
