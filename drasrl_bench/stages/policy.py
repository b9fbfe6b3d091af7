"""`policy`: a policy, by an RL backend, on the shaped learned reward or on a baseline's."""

from typing import Any

from drasrl_bench.stages.reward import shaping_of
from drasrl_bench.stages.task import Summary, Task
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.cloning import CloneSettings, imitate
from drasrl_bench.training.envs import Learned
from drasrl_bench.training.weights import save_weights

VERSION = 1


def make(task: Task) -> Summary:
    settings, backend, preparing = task.settings("policy"), task.plugin("policy"), task.run("init")
    # Built first, so that its first weights are the same for every method.
    policy = backend.build(task.environment.spaces)
    if settings.init == "bc":
        clone, header = task.model("bc", "policy", preparing)
        imitate(
            policy,
            task.recording("ranked").episodes,
            CloneSettings.model_validate(header.config | {"standardize": True}),
            preparing,
            clone.act,
        )
    objective: Any = task.node.baseline
    if objective is None:
        shaping = shaping_of(task.node.settings["shaping"], task.summary("ranked"), task.summary("reward"))
        objective = Learned(task.model("reward", "reward", preparing)[0], shaping)
    curve = train_agent(backend, policy, task.environment, objective, task.run(steps=settings.steps))
    save_weights(task.folder / "policy.safetensors", policy, task.header("policy", backend))
    return {"curve": curve}
