"""Running a backend on an objective."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from drasrl_bench.envs.base import Environment
from drasrl_bench.interface.plugins import Backend
from drasrl_bench.interface.policy import Policy
from drasrl_bench.seeding import stream
from drasrl_bench.training.curve import Curve
from drasrl_bench.training.envs import Objective, ObjectiveEnv
from drasrl_bench.training.run import StageRun, StopTraining
from drasrl_bench.training.weights import require_finite


def train_agent(
    backend: Backend,
    policy: Policy,
    environment: Environment,
    objective: Objective,
    run: StageRun,
    watch: Callable[[int], None] | None = None,
) -> dict[str, Any]:
    """Train `policy` for `run.steps`, and return its curve. `watch` sees each update, and may raise StopTraining."""
    count = getattr(backend.config, "envs", 1)
    curve = Curve(count, run.steps)

    def after_update(done: int) -> None:
        run.shown |= curve.latest()
        if watch:
            watch(done)

    rng = stream(int(run.rng.integers(2**32)), "simulators")
    with closing(ObjectiveEnv(environment, objective, count, rng, curve, run.machine.simulator_threads)) as env:
        run.parts |= {"policy": policy, "env": env}
        run.after_update = after_update
        with suppress(StopTraining):
            backend.train(run.place(policy).train(), env, run)
    require_finite(policy.eval())
    return curve.points()
