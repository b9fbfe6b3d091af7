"""The checks of an RL backend."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from drasrl_bench.api import Backend, Policy
from drasrl_bench.base.seeds import stream
from drasrl_bench.checking.bench import (
    ELSEWHERE,
    LOST_STATE,
    UNSEEDED,
    Finding,
    ShortRun,
    configured,
    examine,
    expect,
    reloaded,
)
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.collect import play, random_actor
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.stage_run import Machine, StopTraining

SHORT_STEPS, LEARNING_STEPS, LEARNING_SECONDS = 128, 100_000, 30
GOOD_RETURN = 25


def _built(cls: type[Backend], environment: Environment) -> tuple[Any, Policy]:
    backend = configured(cls, environment)
    policy = backend.build(environment.spaces)
    expect(isinstance(policy, Policy), f"build() must return a Policy, and returned {type(policy).__name__}.")
    return backend, policy


def _mechanics(cls: type[Backend], environment: Environment) -> None:
    spaces, rng = environment.spaces, stream(0, "states")
    states = play(environment, random_actor(spaces, rng), 1, rng).episodes.states(np.arange(50))

    def trained() -> tuple[Any, Policy]:
        run, updates = ShortRun(steps=SHORT_STEPS), list[int]()
        backend, policy = _built(cls, environment)
        shape, wanted = tuple(policy(torch.as_tensor(states)).shape), (len(states), spaces.action_size)
        expect(
            shape == wanted, f"forward() must give logits or mean actions of shape {wanted}, and gave shape {shape}."
        )
        train_agent(backend, policy, Problem(environment), run, updates.append)
        expect(
            updates, "train() never calls run.advance(done), so it shows no progress and cannot be stopped at a target."
        )
        return backend, policy

    def actions(policy: Policy) -> np.ndarray:
        return np.concatenate([policy.act(states), policy.act(states, stream(0, "actions"))])

    backend, policy = trained()
    taken = actions(policy)
    expect(
        taken.shape[1:] == (() if spaces.discrete else (spaces.action_size,)),
        f"act() gave actions of shape {taken.shape[1:]}.",
    )
    expect(np.isfinite(taken).all(), "Its actions are NaN or infinite.")
    expect(
        np.array_equal(taken, actions(policy)),
        "Acting changes the policy, or draws from another generator than the one given.",
    )
    expect(np.allclose(policy.act(states[7:8]), taken[7:8], atol=1e-4), "An action depends on the rest of its batch.")
    expect(np.allclose(actions(reloaded(backend, policy, environment)), taken, atol=1e-5), LOST_STATE.format("actions"))
    again = trained()[1].state_dict()
    expect(all(tensor.equal(again[name]) for name, tensor in policy.state_dict().items()), UNSEEDED.format("weights"))


def _learning(cls: type[Backend], environment: Environment) -> None:
    run = ShortRun(seconds=LEARNING_SECONDS, steps=LEARNING_STEPS)
    backend, policy = _built(cls, environment)
    due = 1000

    def score() -> float:
        rng = stream(0, "evaluation")
        returns = play(environment, lambda states: policy.act(states, rng), 4, rng).returns
        assert returns is not None
        return float(returns.mean())

    def watch(done: int) -> None:
        nonlocal due
        if done >= due:
            due = done + 1000
            if run.overdue() or score() >= GOOD_RETURN:
                raise StopTraining

    before = score()
    train_agent(backend, policy, Problem(environment), run, watch)
    expect(
        score() >= max(GOOD_RETURN, before + 1),
        f"It does not learn to push a cart forward: its return went from {before:.1f} to {score():.1f}, where random"
        f" play has 0, the best policy 47.7, and {GOOD_RETURN} passes. If it needs over {LEARNING_SECONDS} s, give it"
        " check_settings.",
    )


def backend_on(machine: Machine, cls: type[Backend], environment: Environment) -> None:
    rng, (backend, policy) = stream(0, "states"), _built(cls, environment)
    states = play(environment, random_actor(environment.spaces, rng), 1, rng).episodes.states(np.arange(50))
    train_agent(backend, policy, Problem(environment), ShortRun(machine=machine, steps=SHORT_STEPS))
    close = np.isclose(policy.act(states), reloaded(backend, policy, environment).act(states), atol=1e-2)
    expect(close.mean() > 0.9, ELSEWHERE.format("actions"))  # rounding may tip a choice between equal actions


def backend_findings(cls: type[Backend]) -> Iterator[Finding]:
    return examine(cls, _mechanics, _learning, {})
