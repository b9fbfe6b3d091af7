"""Running a backend on an objective."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Annotated, Literal

from drasrl_bench.api.backend import Backend
from drasrl_bench.api.policy import Policy
from drasrl_bench.envs.base import Environment
from drasrl_bench.reporting.results import Curve
from drasrl_bench.seeding import stream
from drasrl_bench.settings import Paper, Section, Steps
from drasrl_bench.training.curve import ReturnCurve
from drasrl_bench.training.objective_env import BackendEnv, ObjectiveEnv
from drasrl_bench.training.objectives import Objective
from drasrl_bench.training.rounds import Rounds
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
    backend: Backend,
    policy: Policy,
    environment: Environment,
    objective: Objective,
    run: StageRun,
    watch: Callable[[int], None] | None = None,
    *,
    masked: bool = False,
    noise_levels: Sequence[float] = (),
) -> Curve:
    """Train `policy` for `run.steps`. `watch` sees each update, and may raise StopTraining."""
    count = getattr(backend.config, "envs", 1)
    curve = ReturnCurve(count, run.steps)

    def after_update(done: int) -> None:
        if isinstance(objective, Rounds):
            env.require_paid()
            objective.update(policy, done, env.noise_levels)
        run.shown |= curve.latest()
        if watch:
            watch(done)

    rng, threads = stream(int(run.rng.integers(2**32)), "simulators"), run.machine.simulator_threads
    env = ObjectiveEnv(environment, objective, count, rng, curve, threads, masked, noise_levels, run.machine.device)
    with closing(env):
        run.parts |= {"policy": policy, "env": env, "tally": environment.tally}
        run.after_update = after_update
        if not env.can_be_saved:
            run.inexact = "this environment's state cannot be saved, so its episodes began anew"
        elif not backend.resumes_exactly:
            run.inexact = f"the backend '{backend.name}' does not declare that it resumes exactly"
        with suppress(StopTraining):
            backend.train(run.place(policy).train(), BackendEnv(env), PluginRun(run, "backend"))
    require_finite(policy.eval())
    return curve.points()
