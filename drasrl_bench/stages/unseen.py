"""`unseen`: episodes from checkpoints of an agent trained on the true reward, to judge learned rewards on."""

import shutil

from drasrl_bench.episodes import npz
from drasrl_bench.files import replacing
from drasrl_bench.stages.task import Summary, Task
from drasrl_bench.training.agent import train_agent

VERSION = 1


def make(task: Task) -> Summary:
    settings, backend, run = task.settings("unseen"), task.plugin("demonstrator"), task.run(steps=task.node.steps)
    policy = (
        task.model("demos", "policy", run)[0]
        if settings.init == "demonstrator"
        else backend.build(task.environment.spaces)
    )
    # A file for each checkpoint, so that frames of a hundred long games are never in memory together.
    names = [f"part-{index}" for index in range(settings.checkpoints)]
    recorded = run.parts["recorded"] = _Count()

    def watch(done: int) -> None:
        while recorded.value < min(len(names), done * len(names) // settings.steps):
            recording = task.record(policy, settings.episodes, task.rng("record", recorded.value))
            with replacing(task.scratch / f"{names[recorded.value]}.npz") as path:
                npz.save(path, recording)
            recorded.value += 1

    train_agent(backend, policy, task.environment, "true-reward", run, watch)
    watch(settings.steps)
    for name in names:
        shutil.copyfile(task.scratch / f"{name}.npz", task.folder / f"{name}.npz")
    return {"parts": names}


class _Count:
    value = 0

    def state_dict(self) -> int:
        return self.value

    def load_state_dict(self, value: int) -> None:
        self.value = value
