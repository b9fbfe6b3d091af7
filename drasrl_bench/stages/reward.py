"""`reward`: a reward model, by a reward learner; its statistics over the ranked episodes; and a probe of it."""

import numpy as np
import torch

from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import JobError
from drasrl_bench.interface.plugins import LearnerData
from drasrl_bench.interface.reward_model import RewardModel
from drasrl_bench.stages.task import Summary, Task
from drasrl_bench.training.envs import LearnerEnv
from drasrl_bench.training.shaping import Shaping
from drasrl_bench.training.weights import require_finite, save_weights

VERSION = 1
OFFSET = 2.0


def finite_rewards(model: RewardModel, episodes: Episodes) -> np.ndarray:
    rewards = model.label(episodes).astype(np.float64)
    if not np.isfinite(rewards).all():
        raise JobError("The reward model gives NaN or infinite rewards.")
    return rewards


def shaping_of(settings: dict, ranked: Summary, reward: Summary) -> Shaping:
    """The `shaping` section, completed by what the stages `ranked` and `reward` measured."""
    offset = OFFSET * ranked["ending_sign"] if settings["offset"] == "auto" else settings["offset"]
    return Shaping(**(settings | {"offset": offset}), mean=reward["mean"], deviation=reward["deviation"])


def make(task: Task) -> Summary:
    learner, run = task.plugin("reward"), task.run()
    demos, ranked = task.recording("demos").episodes, task.recording("ranked").episodes
    env = LearnerEnv(task.environment, task.rng("env"), task.machine.simulator_threads)
    model = run.place(learner.build(task.environment.spaces))
    # Weight decay drives unused weights into the denormal range, where a processor is many times slower.
    torch.set_flush_denormal(True)
    try:
        learner.fit(model.train(), LearnerData.for_needs(learner.needs, demos, ranked, env), run)
    finally:
        torch.set_flush_denormal(False)
    require_finite(model)
    for parameter in model.parameters():
        parameter.data[parameter.abs() < 1e-20] = 0
    save_weights(task.folder / "reward.safetensors", model, task.header("reward", learner))

    # What follows is measured on the saved model, which is the one that every later stage sees.
    task.inputs["reward"] = task.folder
    model, _ = task.model("reward", "reward", run)
    steps = ranked.lengths[: task.summary("ranked")["noisy_episodes"]].sum()
    rewards = finite_rewards(model, ranked)[:steps]
    np.save(task.folder / "ranked-rewards.npy", rewards)
    scale = Shaping(mean=rewards.mean(), deviation=rewards.std())
    if scale.deviation < 1e-8:
        task.warn("the learned reward is the same at every step.")
    probed = {
        "idle": task.recording("ranked", "idle").episodes,
        "random": task.recording("ranked", "random").episodes,
        "demos": demos,
    }
    probe = {
        name: float(scale.standardized(finite_rewards(model, episodes)).mean()) for name, episodes in probed.items()
    }
    if probe["idle"] > probe["demos"]:
        advice = " Try more ranked.idle_episodes." if "ranked" in learner.needs else ""
        task.warn(
            f"the learned reward scores doing nothing above the demonstrations ({probe['idle']:.2f} against "
            f"{probe['demos']:.2f} deviations a step), so RL may learn to do nothing.{advice}"
        )
    return {"mean": scale.mean, "deviation": scale.deviation, "probe": probe}
