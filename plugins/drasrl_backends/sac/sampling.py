"""Batches from the replay, with the demonstrations among them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from drasrl_backends.sac.settings import SACSettings
from drasrl_bench.api import Policy, Replay, Run, TrainingEnv

PREFERENCE = 3
"""A demonstration is cloned in proportion to this power of its rank."""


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
    demo_inputs: Tensor
    demo_actions: Tensor
    """Further steps, mostly of the better demonstrations."""


class Sampler:
    def __init__(self, actor: Policy, env: TrainingEnv, config: SACSettings, run: Run) -> None:
        self._actor, self._env, self._config, self._run = actor, env, config, run
        self._demos = len(env.replay.spans.get("demos", ()))
        self._shown = int(config.demos_share * config.batch_size) if self._demos else 0
        self._weights = np.arange(1.0, self._demos + 2)
        """Cumulative, over the demonstrations' steps."""

    def rank_demos(self) -> None:
        """By their returns under the reward as it is now."""
        if self._demos:
            replay, steps = self._env.replay, np.arange(self._demos)
            episodes = np.cumsum(np.r_[0, replay.following[steps[:-1]] < 0])
            returns = np.bincount(episodes, replay.rewards(steps))
            ranks = np.searchsorted(np.sort(returns), returns, side="right")
            self._weights = np.cumsum((ranks / len(ranks))[episodes] ** PREFERENCE)

    def batches(self, count: int) -> Iterator[Batch]:
        """Drawn together, since a draw of many costs little more than one."""
        config, rng, replay, cloning = self._config, self._run.rng, self._env.replay, self._env.cloning
        shown = rng.integers(self._demos or 1, size=(count, self._shown))
        steps = np.hstack([shown, rng.integers(self._demos, len(replay), (count, config.batch_size - self._shown))])
        better = np.searchsorted(self._weights, self._weights[-1] * rng.random(shown.size))
        returns = n_step_returns(replay, steps := steps.ravel(), config.n_step, config.gamma)
        later, tensor = replay.states(returns.last, reached=True), self._run.tensor

        def inputs(states: np.ndarray) -> Tensor:
            return self._actor.normalize(tensor(states))

        def actions(some: np.ndarray) -> Tensor:
            return tensor(self._actor.spaces.to_unit(replay.actions[some]))

        columns = Batch(
            inputs(replay.states(steps)),
            taken := actions(steps),
            tensor(returns.rewards),
            tensor(returns.discounts),
            inputs(later),
            tensor(cloning.targets(later)) if cloning else taken,
            inputs(replay.states(better)),
            actions(better),
        )
        return map(Batch, *(column.tensor_split(count) for column in columns))

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self._weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._weights = state["weights"]
