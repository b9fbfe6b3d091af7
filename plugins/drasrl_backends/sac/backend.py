"""The backend `sac`: soft actor-critic that starts from the demonstrations."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_backends.sac.networks import Actor, Critics, squashed_log_density
from drasrl_backends.sac.sampling import Batch, Sampler
from drasrl_backends.sac.settings import SACSettings
from drasrl_bench.api import Backend, Run, Spaces, TrainingEnv

HORIZON = 16
"""Steps of each environment between two bursts of updates, so that the reward model labels them together."""
BURST, RANKING_INTERVAL = 16, 500
"""The most batches that are drawn at once, and the updates between two rankings of the demonstrations."""
FIRST_TEMPERATURE, TEMPERATURE_RATE = 0.01, 1e-3
AVERAGED_SHARE = 0.15
"""The policy is the mean of the actor's weights over this last share of training. A single update can ruin it."""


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

    def update(self, batch: Batch, progress: float) -> Tensor:
        """One of the critics and, if it is due, one of the actor. Gives the critics' loss.

        The actor climbs the target critics at the later states, so that one pass serves it and the critics' target.
        """
        config, size = self._config, len(batch.later)
        self.updates += 1
        warming_up = self.updates <= config.warm_up_updates
        climbing = not warming_up and self.updates % config.actor_interval == 0
        demos_weight = config.demos_weight * (1 - 1.5 * progress) * bool(len(batch.demo_inputs))
        cloning_demos = demos_weight > 0 and (climbing or warming_up)
        with torch.set_grad_enabled(climbing or cloning_demos):
            inputs = torch.cat([batch.later, batch.demo_inputs]) if cloning_demos else batch.later
            mean, log_std = self._actor.gaussian(inputs)
            mean, on_demos, log_std = mean[:size], mean[size:], log_std[:size]
        with torch.set_grad_enabled(climbing):
            unsquashed = mean + log_std.exp() * (scores := torch.randn_like(mean))
            first, second = self.targets(batch.later, unsquashed.tanh())
            values = (first + second) / 2 - config.pessimism * (first - second).abs()
        # The target has no entropy bonus, which would be a reward for staying alive.
        targets = batch.rewards + batch.discounts * values.detach()
        loss = critic_loss = (self.critics(batch.inputs, batch.actions) - targets).square().mean()
        if cloning_demos:  # on the values' scale, as TD3+BC has it
            error = nn.functional.mse_loss(on_demos.tanh(), batch.demo_actions)
            loss = loss + demos_weight * values.detach().abs().mean() * error
        if climbing:
            entropy = -squashed_log_density(scores, log_std, unsquashed).mean()
            # The bonus fades over the last fifth, since it keeps the most likely action away from its bounds.
            loss = loss - values.mean() - min(1, 5 * (1 - progress)) * self._log_temperature.exp() * entropy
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
        return Actor(spaces, self.config.hidden, self.config.log_std, self.config.whiten)

    def train(self, policy: Actor, env: TrainingEnv, run: Run) -> None:
        config, average = self.config, torch.optim.swa_utils.AveragedModel(policy)
        updater, sampler = Updater(policy, env, config, run), Sampler(policy, env, config, run)
        networks = {"critics": updater.critics, "targets": updater.targets, "average": average}
        done = run.resume(updater=updater, sampler=sampler, optimizer=updater.optimizer, **networks)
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
                    if -updater.updates % RANKING_INTERVAL < count:
                        sampler.rank_demos()
                    losses = [updater.update(batch, min(done / run.steps, 1)) for batch in sampler.batches(count)]
                    run.log(critic_loss=losses[-1])
            if done > (1 - AVERAGED_SHARE) * run.steps:
                average.update_parameters(policy)
            if done >= run.steps:
                policy.load_state_dict(average.module.state_dict())
            run.advance(done)
