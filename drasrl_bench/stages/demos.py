"""`demos`: demonstrations, from a file or from an agent stopped at a target return."""

from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play, random_actor
from drasrl_bench.episodes.reading import read_demos
from drasrl_bench.episodes.types import Recording
from drasrl_bench.errors import JobError
from drasrl_bench.files import file_digest, write_text
from drasrl_bench.interface.policy import Policy
from drasrl_bench.stages.task import Summary, Task, listed, mean
from drasrl_bench.suite.schema import Demos
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.run import StopTraining
from drasrl_bench.training.weights import save_weights

VERSION = 1
RANDOM_EPISODES = 20
OVERSHOOTS = 12


class _Watch:
    """Records a set of episodes every so often while the demonstrator trains, until one is on target."""

    def __init__(self, task: Task, settings: Demos, policy: Policy, attempt: int, floor: float) -> None:
        assert settings.target_return is not None
        self._task, self._settings, self._policy, self._attempt = task, settings, policy, attempt
        self._target, self._way = settings.target_return, abs(settings.target_return - floor)
        self.state: dict[str, Any] = {"due": 0, "overshoots": 0, "miss": np.inf}
        self.found: Recording | None = None
        self.steps = 0

    def __call__(self, done: int) -> None:
        state = self.state
        # A policy that has passed the target gets several tries before it moves on, as its episodes vary.
        while done >= state["due"]:
            rng = self._task.rng("record", self._attempt, done, state["overshoots"])
            recording = self._task.record(self._policy, self._settings.count, rng)
            miss = (mean(recording.returns) or 0.0) - self._target
            state["miss"] = min(state["miss"], miss, key=abs)
            if abs(miss) <= self._settings.tolerance * self._way:
                self.found, self.steps = recording, done
                raise StopTraining
            state["overshoots"] = state["overshoots"] + 1 if miss > 0 else 0
            if state["overshoots"] >= OVERSHOOTS:
                raise StopTraining
            if state["overshoots"] % 3 == 0:
                state["due"] = done + recording.episodes.step_count * (1 if miss > -self._way / 2 else 4)

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state = state


def _demonstrate(task: Task, settings: Demos, floor: float | None) -> tuple[Recording, int]:
    if floor is None:
        raise JobError("The environment gives no reward to train a demonstrator on. Give demos.path.")
    backend, nearest = task.plugin("demonstrator"), []
    for attempt in range(settings.attempts):
        failure = task.scratch / f"missed-{attempt}"
        if not failure.exists():
            run = task.run(attempt, steps=settings.steps)
            policy = backend.build(task.environment.spaces)
            if settings.target_return is None:
                train_agent(backend, policy, task.environment, "true-reward", run)
                recording, steps = task.record(policy, settings.count, task.rng("record")), settings.steps
                break
            watch = run.parts["watch"] = _Watch(task, settings, policy, attempt, floor)
            train_agent(backend, policy, task.environment, "true-reward", run, watch)
            if watch.found:
                recording, steps = watch.found, watch.steps
                break
            write_text(failure, f"{settings.target_return + watch.state['miss']:.4g}")
        nearest.append(failure.read_text(encoding="utf-8"))
        task.observer.note(f"demonstrator {attempt + 1} of {settings.attempts} came no nearer than {nearest[-1]}")
    else:
        raise JobError(
            f"No demonstrator gave a mean return near demos.target_return, {settings.target_return:g}, within "
            f"{settings.steps:,} steps; the nearest were {', '.join(nearest)}. Raise demos.steps or demos.tolerance, "
            "or set demos.target_return=null to take what the budget gives."
        )
    save_weights(task.folder / "policy.safetensors", policy, task.header("demonstrator", backend))
    return recording, steps


def make(task: Task) -> Summary:
    settings, environment, rng = task.settings("demos"), task.environment, task.rng("random")
    actor, threads = random_actor(environment.spaces, rng), task.machine.simulator_threads
    floor = mean(play(environment, actor, RANDOM_EPISODES, rng, threads=threads, keep_frames=False).returns)
    if settings.path:
        if file_digest(Path(settings.path)) != task.node.file:
            raise JobError(f"{settings.path} was changed after this command began. Run the command again.")
        recording, steps = read_demos(Path(settings.path), environment).recording, None
    else:
        recording, steps = _demonstrate(task, settings, floor)
    npz.save(task.folder / "episodes.npz", recording)
    return {
        "demo_returns": listed(recording.returns),
        "demo_lengths": listed(recording.episodes.lengths),
        "demo_success_rate": mean(recording.successes),
        "demos_sha256": recording.episodes.sha256(),
        "demonstrator_steps": steps,
        "random_return": floor,
        "clip": task.clip(recording),
    }
