"""`evaluation`: the true returns of the final policy, or of the clone."""

from drasrl_bench.episodes.collect import play
from drasrl_bench.stages.task import Summary, Task, listed, mean

VERSION = 1


def make(task: Task) -> Summary:
    settings, run = task.settings("evaluation"), task.run()
    (source,) = task.inputs
    policy, _ = task.model(source, "policy", run)
    rng = None if settings.deterministic else task.rng("actions")
    recording = play(
        task.environment,
        lambda observations: policy.act(observations, rng),
        settings.episodes,
        run.rng,
        threads=task.machine.simulator_threads,
        keep_frames=False,
        progress=lambda done, total: run.report(done, total, "episodes"),
    )
    timeouts = int((~recording.episodes.terminated).sum())
    if timeouts and not task.environment.time_limit_is_usual:
        task.warn(
            f"{timeouts} of {settings.episodes} games were stopped at the limit of {task.environment.time_limit:,}"
            " steps."
        )
    return {
        "returns": listed(recording.returns),
        "lengths": listed(recording.episodes.lengths),
        "success_rate": mean(recording.successes),
        "timeouts": timeouts,
        "clip": task.clip(recording),
    }
