"""Running a backend on a problem."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Annotated, Literal

from drasrl_bench.api.backend import Backend
from drasrl_bench.api.policy import Policy
from drasrl_bench.reporting.results import Curve
from drasrl_bench.settings import Paper, Section, Steps
from drasrl_bench.training.envs import BackendEnv, Problem, RewardedEnv
from drasrl_bench.training.stage_run import PluginRun, StageRun, StopTraining
from drasrl_bench.training.weights import require_finite

_SHORTER = "A shorter wait. On Atari the paper says 50M frames, and D-REX's code runs 50M steps."
_FROM_THE_CLONE = "From the clone, RL is less apt to settle on a poor gait or to exploit the reward."


class PolicySettings(Section):
    section, plugin_kind = "policy", "backend"

    backend: str = "cleanrl-ppo"
    """The RL backend. Further keys are its own."""
    steps: Annotated[Steps, Paper(_SHORTER, 10_000_000, 50_000_000)] = 1_000_000
    """Environment steps of RL."""
    init: Annotated[Literal["random", "bc"], Paper(_FROM_THE_CLONE, "random", "random")] = "random"
    """With `bc`, the policy is first fitted to act as the clone does in the ranked episodes' states."""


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
        run.parts |= {"policy": policy, "env": env, "tally": problem.environment.tally}
        run.after_update, seen = after_update, BackendEnv(env)
        if not env.can_be_saved:
            run.inexact = "this environment's state cannot be saved, so its episodes began anew"
        elif not backend.resumes_exactly:
            run.inexact = f"the backend '{backend.name}' does not declare that it resumes exactly"
        with suppress(StopTraining):
            backend.train(run.place(policy).train(), seen, PluginRun(run, "backend"))
    if problem.cloning and not seen.took_cloning:
        run.warn(f"the backend '{backend.name}' does not read env.cloning, so caution.tether had no effect.")
    require_finite(policy.eval())
    return env.curve.points()
