"""Running a backend on a problem."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Annotated, Literal

import torch
from torch import nn

from drasrl_bench.api import Backend, Policy
from drasrl_bench.base import JobError
from drasrl_bench.base.settings import Paper, Section, Steps
from drasrl_bench.results.files import Curve
from drasrl_bench.training.envs import BackendEnv, Problem, RewardedEnv
from drasrl_bench.training.shifting import ChunkRun, Shifted, ShiftEnv
from drasrl_bench.training.stage_run import PluginRun, StageRun, StopTraining

_SHORTER = "A shorter wait. On Atari the paper says 50M frames, and D-REX's code runs 50M steps."
_FROM_THE_CLONE = "From the clone, RL is less apt to settle on a poor gait or to exploit the reward."


class PolicySettings(Section):
    section, plugin_kind = "policy", "backend"

    backend: str = "cleanrl-ppo"
    """The RL backend, whose own keys may follow. `auto` is `sac` or `cleanrl-ppo`, by the task."""
    steps: Annotated[Steps, Paper(_SHORTER, 10_000_000, 50_000_000)] = 1_000_000
    """Environment steps of RL. `auto` is 600,000, but for `sac` 50,000 steps or chunks."""
    init: Annotated[Literal["random", "bc"], Paper(_FROM_THE_CLONE, "random", "random")] = "random"
    """With `bc`, the policy is first fitted to act as the clone does in the ranked episodes' states."""


def require_finite(module: nn.Module) -> None:
    for name, tensor in module.named_parameters():
        if not torch.isfinite(tensor).all():
            raise JobError(f"Training diverged: the weights '{name}' are NaN or infinite.")


def train_agent(
    backend: Backend, policy: Policy, problem: Problem, run: StageRun, watch: Callable[[int], None] | None = None
) -> Curve:
    """Train `policy` for `run.steps`. `watch` sees each update, and may raise StopTraining."""

    def after_update(done: int) -> None:
        env.advance(policy, done)
        run.shown |= env.curve.latest()
        if watch:
            watch(done)

    with closing(RewardedEnv(problem, backend, run)) as env:
        run.parts |= {"policy": policy, "env": env, "counter": problem.environment.counter}
        run.after_update, seen = after_update, BackendEnv(env)
        if not env.can_be_saved:
            run.inexact = "this environment's state cannot be saved, so its episodes began anew"
        elif not backend.resumes_exactly:
            run.inexact = f"the backend '{backend.name}' does not declare that it resumes exactly"
        run.place(policy).train()
        with suppress(StopTraining):
            if isinstance(policy, Shifted):
                run.parts["chunks"] = chunks = ShiftEnv(env, policy)
                backend.train(policy.shift, chunks, ChunkRun(run, policy.chunk))
            else:
                backend.train(policy, seen, PluginRun(run, "backend"))
    if problem.cloning and not seen.took_cloning:
        run.warn(f"the backend '{backend.name}' does not read env.cloning, so caution.tether had no effect.")
    require_finite(policy.eval())
    return env.curve.points()
