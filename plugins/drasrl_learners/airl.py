"""Noisy-AIRL, the first phase of SSRR: a reward g(s), and a policy trained on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal

from drasrl_bench.api import BatchedEnv, Episodes, Policy, RewardFreeEnv, Run, Spaces, mlp

GENERATOR_NOISE = (0, 0, 0, 0, 0, 0.05, 0.1, 0.15, 0.2, 0.25)
ENVS, HORIZON = 40, 100
GAMMA, GAE_LAMBDA, CLIP, EPOCHS, MINIBATCH = 0.99, 0.95, 0.2, 5, 500
DISCRIMINATOR_STEPS, DISCRIMINATOR_BATCH, REPLAY_ROLLOUTS = 10, 32, 125


def importance_weight(log_density: Tensor, noise: Tensor, action_size: int) -> Tensor:
    """π / (η · 0.5ᵈ + (1 − η) π): the policy's density over that of its noisy version, for (n,) steps."""
    return (log_density - torch.logaddexp((noise * 0.5**action_size).log(), (1 - noise).log() + log_density)).exp()


class Generator(Policy):
    log_std: Tensor

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        size = spaces.observation_shape[0]
        self.actor, self.critic = mlp([size, 64, 64, spaces.action_size]), mlp([size, 64, 64, 1])
        self.actor[-1].get_parameter("weight").data *= 0.01
        self.log_std = nn.Parameter(torch.zeros(spaces.action_size))

    def forward(self, observations: Tensor) -> Tensor:
        return self.actor(self.normalize(observations))

    def log_density(self, observations: Tensor, actions: Tensor) -> Tensor:
        return Normal(self(observations), self.log_std.exp(), validate_args=False).log_prob(actions).sum(dim=-1)

    def value(self, observations: Tensor) -> Tensor:
        return self.critic(self.normalize(observations)).squeeze(-1)


class Discriminator(nn.Module):
    """On raw states, as in the code of SSRR's authors."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.g, self.v = mlp([size, 32, 32, 1]), mlp([size, 32, 32, 1])

    def reward(self, states: Tensor) -> Tensor:
        return self.g(states).squeeze(-1)

    def forward(self, states: Tensor, reached: Tensor) -> Tensor:
        """f = g(s) + V(s′) − V(s)."""
        return self.reward(states) + (self.v(reached) - self.v(states)).squeeze(-1)


@dataclass(frozen=True)
class Rollout:
    """Each is (steps, envs, …). Actions are on a scale of ±1, and not clipped."""

    states: Tensor
    actions: Tensor
    reached: Tensor
    terminated: Tensor
    ended: Tensor
    own: Tensor
    """False where noise replaced the policy's action."""


@torch.no_grad()
def _roll_out(generator: Generator, env: BatchedEnv, noise: np.ndarray, run: Run) -> Rollout:
    rows, deviation = [], generator.log_std.exp().cpu().numpy()
    for _ in range(HORIZON):
        states = env.observations
        means = generator(run.tensor(states)).cpu().numpy()
        own = run.rng.random(env.count) >= noise
        drawn = means + deviation * run.rng.standard_normal(means.shape)
        actions = np.where(own[:, None], drawn, run.rng.uniform(-1, 1, means.shape)).astype(np.float32)
        step = env.step(env.spaces.from_unit(actions))
        rows.append((states, actions, step.reached, step.terminated, step.terminated | step.truncated, own))
    return Rollout(*(run.tensor(np.array(column)) for column in zip(*rows, strict=True)))


def _improve(
    generator: Generator, optimizer: torch.optim.Adam, rollout: Rollout, rewards: Tensor, entropy: float
) -> None:
    """PPO, where SSRR has TRPO. The policy learns from its own actions only; the critic learns from all."""
    with torch.no_grad():
        values = generator.value(rollout.states)
        advantages = rewards + GAMMA * generator.value(rollout.reached) * ~rollout.terminated - values
        for time in reversed(range(HORIZON - 1)):
            advantages[time] += GAMMA * GAE_LAMBDA * ~rollout.ended[time] * advantages[time + 1]
        targets, before = advantages + values, generator.log_density(rollout.states, rollout.actions)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8) * rollout.own
    columns = [column.flatten(0, 1) for column in (rollout.states, rollout.actions, before, advantages, targets)]
    for _ in range(EPOCHS):
        for batch in torch.randperm(HORIZON * ENVS, device=values.device).split(MINIBATCH):
            states, actions, old, advantage, target = (column[batch] for column in columns)
            ratio = (generator.log_density(states, actions) - old).clamp(max=10).exp()
            gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            loss = 0.5 * (generator.value(states) - target).square().mean() - gain - entropy * generator.log_std.sum()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(generator.parameters(), 0.5)
            optimizer.step()


def noisy_airl(demos: Episodes, env: RewardFreeEnv, config: Any, run: Run) -> tuple[Generator, Discriminator]:
    spaces, steps = env.spaces, np.arange(demos.step_count)
    generator, discriminator = run.place(Generator(spaces)), run.place(Discriminator(spaces.observation_shape[0]))
    arrays = demos.states(steps), spaces.to_unit(demos.actions), demos.states(steps, reached=True)
    shown = [run.tensor(array) for array in arrays]
    batch, noise = env.batch(ENVS), np.resize(np.array(GENERATOR_NOISE, dtype=np.float32), ENVS)

    # The generator scales states by the demonstrations and the first, near-random rollout together.
    replay = [_roll_out(generator, batch, noise, run)]
    assert generator.normalizer is not None
    generator.normalizer.update(np.concatenate([arrays[0], replay[0].states.flatten(0, 1).cpu().numpy()]))

    generator_optimizer = torch.optim.Adam(generator.parameters(), 5e-4, fused=True)
    optimizer = torch.optim.Adam(discriminator.parameters(), 1e-3, fused=True)
    for _ in run.track(max(1, config.airl_steps // (ENVS * HORIZON)), "rollouts"):
        latest = _roll_out(generator, batch, noise, run)
        replay = [*replay[1 - REPLAY_ROLLOUTS :], latest]
        for _ in range(DISCRIMINATOR_STEPS):
            rows = run.tensor(run.rng.integers(demos.step_count, size=DISCRIMINATOR_BATCH))
            # Half of the generator's steps are its newest, and half are from the replay.
            sources = [latest, replay[run.rng.integers(len(replay))]]
            times, slots = (
                run.tensor(run.rng.integers(size, size=DISCRIMINATOR_BATCH // 2)) for size in (HORIZON, ENVS)
            )
            states, actions, reached = (
                torch.cat([column[rows], *(getattr(source, name)[times, slots] for source in sources)])
                for column, name in zip(shown, ("states", "actions", "reached"), strict=True)
            )
            with torch.no_grad():
                log_density = generator.log_density(states, actions.clamp(-1, 1))
                levels = run.tensor(noise)[slots].repeat(2)
                weights = importance_weight(log_density[DISCRIMINATOR_BATCH:], levels, spaces.action_size)
            real, fake = (discriminator(states, reached) - log_density).chunk(2)
            loss = nn.functional.softplus(-real).mean() + (weights * nn.functional.softplus(fake)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            rewards = discriminator.reward(latest.reached)
            # Scaled so that values stay near 1, and lifted so that ending an episode is no way out of a low reward.
            rewards = ((rewards - rewards.mean()) / (rewards.std() + 1e-8) + 2 * latest.terminated.any()) / 20
        _improve(generator, generator_optimizer, latest, rewards, config.airl_entropy)
        run.log(discriminator_loss=loss)
    return generator.eval(), discriminator.eval()
