"""`bc`: the clone of the demonstrations."""

from drasrl_bench.stages.task import Summary, Task
from drasrl_bench.training.cloning import Clone, imitate
from drasrl_bench.training.weights import Header, require_finite, save_weights

VERSION = 1


def make(task: Task) -> Summary:
    settings, spaces, run = task.settings("bc"), task.environment.spaces, task.run()
    clone = Clone(spaces, settings)
    imitate(clone, task.recording("demos").episodes, settings, run)
    require_finite(clone)
    header = Header(kind="clone", config=settings.model_dump(mode="json"), spaces=spaces)
    save_weights(task.folder / "policy.safetensors", clone, header)
    return {}
