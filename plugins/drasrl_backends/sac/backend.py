"""The backend `sac`: soft actor-critic that starts from the demonstrations."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from drasrl_backends.sac.networks import Actor, Critics, squashed_log_density
from drasrl_bench.api import Backend, Replay, Run, Settings, Spaces, TrainingEnv

HORIZON = 16
"""Steps of each environment between two bursts of updates, so that the reward model labels them together."""
BURST = 16
"""The most batches that are drawn at once."""
FIRST_TEMPERATURE, TEMPERATURE_RATE = 0.01, 1e-3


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
    """The weight of a behaviour-cloning loss on those. It fades to nothing by two thirds of the run."""
    warm_up_steps: int = Field(1000, ge=1)
    """Environment steps before the first update."""
    warm_up_updates: int = Field(500, ge=0)
    """Updates of the critics before the first of the actor."""


class Returns(NamedTuple):
    """Of up to n steps from each of a batch."""

    rewards: np.ndarray
    discounts: np.ndarray
    """Of the value that follows: 0 where the task ended the episode."""
    last: np.ndarray
    """The step whose next observation has that value."""


def n_step_returns(replay: Replay, steps: np.ndarray, n: int, gamma: float) -> Returns:
    """A sum stops early where an episode ended, or has no later step yet."""
    chain = [steps]
    for _ in range(n - 1):
        chain.append(np.where(chain[-1] < 0, -1, replay.following[chain[-1]]))
    walked = np.array(chain)
    counted = walked >= 0
    lengths = counted.sum(axis=0)
    last = walked[lengths - 1, np.arange(len(steps))]
    rewards = gamma ** np.arange(n) @ (replay.rewards(np.where(counted, walked, steps)) * counted)
    return Returns(rewards.astype(np.float32), (gamma**lengths * ~replay.terminated[last]).astype(np.float32), last)


class Batch(NamedTuple):
    """Its first steps are the demonstrations', if there are any. Observations are normalised."""

    inputs: Tensor
    actions: Tensor
    rewards: Tensor
    discounts: Tensor
    later: Tensor
    """The observation that follows those rewards."""
    cloned: Tensor
    """The clone's action there, if the job has a cloning penalty."""


class Updater:
    """All that SAC trains besides the actor, and the updates of both."""

    def __init__(self, actor: Actor, env: TrainingEnv, config: SACSettings, run: Run) -> None:
        self._actor, self._env, self._config, self._run = actor, env, config, run
        self.critics = run.place(Critics(env.spaces, config.hidden))
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self._following: list[Tensor] = list(self.targets.parameters())
        self._followed: list[Tensor] = list(self.critics.parameters())
        self.optimizer = torch.optim.AdamW(
            [*self._followed, *actor.parameters()], weight_decay=config.weight_decay, fused=True
        )
        self.updates, self._log_temperature = 0, torch.tensor(FIRST_TEMPERATURE, device=run.device).log()
        self._demos = len(env.replay.spans.get("demos", ()))
        self._shown = int(config.demos_share * config.batch_size) if self._demos else 0

    def batches(self, count: int) -> Iterator[Batch]:
        """Drawn together, since a draw of many costs little more than one."""
        config, rng, replay, cloning = self._config, self._run.rng, self._env.replay, self._env.cloning
        shown = rng.integers(self._demos or 1, size=(count, self._shown))
        steps = np.hstack([shown, rng.integers(self._demos, len(replay), (count, config.batch_size - self._shown))])
        returns = n_step_returns(replay, steps := steps.ravel(), config.n_step, config.gamma)
        later, actions = replay.states(returns.last, reached=True), self._actor.spaces.to_unit(replay.actions[steps])
        inputs, following = (self._actor.normalize(self._run.tensor(one)) for one in (replay.states(steps), later))
        arrays = actions, returns.rewards, returns.discounts, cloning.targets(later) if cloning else actions
        *numbers, cloned = map(self._run.tensor, arrays)
        return map(Batch, *(column.chunk(count) for column in (inputs, *numbers, following, cloned)))

    def update(self, batch: Batch, progress: float) -> Tensor:
        """One of the critics and, if it is due, one of the actor. Gives the critics' loss.

        The actor climbs the target critics at the later states, so that one pass serves it and the critics' target.
        """
        config, size = self._config, len(batch.later)
        self.updates += 1
        acting = self.updates > config.warm_up_updates and self.updates % config.actor_interval == 0
        with torch.set_grad_enabled(acting):
            mean, log_std = self._actor.gaussian(torch.cat([batch.later, batch.inputs[: self._shown * acting]]))
            mean, on_demos, log_std = mean[:size], mean[size:], log_std[:size]
            unsquashed = mean + log_std.exp() * (scores := torch.randn_like(mean))
            first, second = self.targets(batch.later, unsquashed.tanh())
            values = (first + second) / 2 - config.pessimism * (first - second).abs()
        # The target has no entropy bonus, which would be a reward for staying alive.
        targets = batch.rewards + batch.discounts * values.detach()
        loss = critic_loss = (self.critics(batch.inputs, batch.actions) - targets).square().mean()
        if acting:
            entropy = -squashed_log_density(scores, log_std, unsquashed).mean()
            # The bonus fades over the last fifth, since it keeps the most likely action away from its bounds.
            loss = loss - values.mean() - min(1, 5 * (1 - progress)) * self._log_temperature.exp() * entropy
            if self._shown and (weight := config.demos_weight * (1 - 1.5 * progress)) > 0:
                error = nn.functional.mse_loss(on_demos.tanh(), batch.actions[: self._shown])
                loss = loss + weight * values.detach().abs().mean() * error  # on the values' scale, as TD3+BC has it
            if cloning := self._env.cloning:
                loss = loss + cloning.loss(mean.tanh(), batch.cloned)
            # The temperature steers the entropy to −1 for each dimension of an action.
            self._log_temperature -= TEMPERATURE_RATE * (entropy.detach() / mean.shape[1] + 1).clamp(-1, 1)
        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - 0.9 * progress)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(self._following, self._followed, config.tau)
        return critic_loss.detach()

    def state_dict(self) -> dict[str, Any]:
        return {"updates": self.updates, "log_temperature": self._log_temperature}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates, self._log_temperature = state["updates"], state["log_temperature"].to(self._run.device)


class SAC(Backend):
    """Soft actor-critic with n-step returns, whose replay starts from the demonstrations."""

    name = "sac"
    version = "2"
    budget = 50_000
    needs, replay, resumes_exactly = ("demos",), "stored", True
    observations, actions = ("vectors",), ("continuous",)
    check_settings = {"hidden": (32, 32), "batch_size": 32, "warm_up_steps": 64, "warm_up_updates": 8}
    Config = SACSettings

    def build(self, spaces: Spaces) -> Actor:
        return Actor(spaces, self.config.hidden, self.config.log_std)

    def train(self, policy: Actor, env: TrainingEnv, run: Run) -> None:
        config, updater = self.config, Updater(policy, env, self.config, run)
        done = run.resume(
            updater=updater, critics=updater.critics, targets=updater.targets, optimizer=updater.optimizer
        )
        while done < run.steps:
            for _ in range(min(HORIZON, -(-(run.steps - done) // env.count))):
                env.step(policy.act(env.observations, run.rng))
            done += env.rewards().size
            if done >= config.warm_up_steps:
                # Set once: a moving normaliser would change what the critics have learned about.
                if policy.normalizer is not None and not policy.normalizer.count:
                    policy.normalizer.update(env.replay.states(np.arange(len(env.replay))))
                due = config.warm_up_updates + (done - config.warm_up_steps) / config.steps_per_update
                while (count := min(int(due) - updater.updates, BURST)) > 0:
                    losses = [updater.update(batch, min(done / run.steps, 1)) for batch in updater.batches(count)]
                    run.log(critic_loss=losses[-1])
            run.advance(done)
