"""Behaviour cloning."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from drasrl_bench.api import Policy, Run
from drasrl_bench.api.resident import states_on
from drasrl_bench.episodes.chunks import chunks_from
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.clones import ChunkClone, CloneSettings

VALIDATE_EVERY = 500
PATIENCE = 6


def worse_half(scores: np.ndarray) -> np.ndarray:
    """(episodes,): below the median, or at the minimum unless all are. An episode without a score is not."""
    lowest, median, highest = np.nanquantile(scores, [0, 0.5, 1])
    return (scores < median) | ((scores == lowest) & (lowest < highest))


def imitate(
    policy: Policy,
    episodes: Episodes,
    settings: CloneSettings,
    run: Run,
    teacher: Callable[[np.ndarray], np.ndarray] | None = None,
    scores: np.ndarray | None = None,
) -> None:
    """Fit `policy` to the episodes' actions, or to those that `teacher` takes in their states."""
    spaces, steps = policy.spaces, run.rng.permutation(episodes.step_count)
    if policy.normalizer is not None and settings.standardize:
        policy.normalizer.update(episodes.states(steps))
    held_out, training = np.split(steps, [min(int(settings.validation * len(steps)), 2048)])
    if scores is not None and np.isfinite(scores).any() and settings.worse_weight < 1:
        weights = np.where(worse_half(scores), settings.worse_weight, 1)[episodes.episode_of[training]]
        training = run.rng.choice(training, settings.updates * settings.batch_size, p=weights / weights.sum())

    actions = episodes.actions
    if teacher:
        batches = np.array_split(np.arange(episodes.step_count), math.ceil(episodes.step_count / 256))
        actions = np.concatenate([teacher(episodes.states(batch)) for batch in batches])

    def loss_on(batch: np.ndarray, parts: int = 1) -> Tensor:
        states = states_on(run.device, episodes, batch)
        if isinstance(policy, ChunkClone):
            # L1 picks one of several ways, where L2 would average them. After an episode's end nothing is asked.
            ahead, within = chunks_from(episodes, batch.reshape(parts, -1), policy.chunk)
            errors = (policy.proposals(states, parts) - run.tensor(spaces.to_unit(actions[ahead]))).abs() / policy.scale
            return (errors * run.tensor(within[..., None])).mean()
        criterion = nn.functional.cross_entropy if spaces.discrete else nn.functional.mse_loss
        return criterion(policy(states), run.tensor(spaces.to_unit(actions[batch])))

    if isinstance(policy, ChunkClone):
        policy.measure(episodes)
    run.place(policy).train()
    optimizer = torch.optim.AdamW(
        policy.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    best_loss, best_update, best_weights = math.inf, 0, None
    for update in run.track(settings.updates):
        if policy.chunk > 1:
            optimizer.param_groups[0]["lr"] = (
                settings.learning_rate * math.cos(math.pi / 2 * update / settings.updates) ** 2
            )
        loss = loss_on(run.rng.choice(training, settings.members * settings.batch_size), settings.members)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        run.log(loss=loss)
        if len(held_out) and ((update + 1) % VALIDATE_EVERY == 0 or update + 1 == settings.updates):
            with torch.no_grad():
                losses = [loss_on(batch) for batch in np.array_split(held_out, math.ceil(len(held_out) / 256))]
            run.log(held_out_loss=(held_out_loss := float(torch.stack(losses).mean())))
            if held_out_loss < best_loss:
                best_loss, best_update, best_weights = held_out_loss, update, copy.deepcopy(policy.state_dict())
            elif update - best_update >= PATIENCE * VALIDATE_EVERY:
                break
    if best_weights:
        policy.load_state_dict(best_weights)
    policy.eval()
