"""Records 20 sloppy demonstrations of a Meta-World task, of which at most 40% succeed.

python benchmarks/sloppy_demos.py hammer hammer.npz
"""

import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Recording

EPISODES, MOST_SUCCESS, SEED = 20, 0.4, 1000
SPEED, MISJUDGED_METRES, DRIFT, DRIFT_MEMORY = 0.8, 0.015, 0.3, 0.8


def sloppy(task: str, level: float, rng: np.random.Generator):
    """The scripted expert for one episode: slower, wrong about where the object is, and with a drifting hand."""
    expert, error, drift = ENV_POLICY_MAP[f"{task}-v3"](), rng.normal(0, MISJUDGED_METRES * level, 3), np.zeros(4)

    def act(observations: np.ndarray) -> np.ndarray:
        seen = observations[0].astype(float)
        seen[4:7] += error
        drift[:] = DRIFT_MEMORY * drift + rng.normal(0, DRIFT * level * (1 - DRIFT_MEMORY**2) ** 0.5, 4)
        return (SPEED * expert.get_action(seen).clip(-1, 1) + drift)[None]

    return act


def demonstrations(task: str) -> Recording:
    """At the least level of sloppiness that fails often enough."""
    env = open_environment(EnvSpec(id=f"Meta-World/{task}-v3"))
    for level in itertools.chain([0.5, 0.75], (2 ** (power / 2) for power in itertools.count())):
        rng = np.random.default_rng(SEED)
        recording = Recording.join([play(env, sloppy(task, level, rng), 1, rng) for _ in range(EPISODES)])
        if recording.successes.mean() <= MOST_SUCCESS:
            print(f"At level {level:.2f}, {recording.successes.mean():.0%} succeed.")
            return recording


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Constant")  # the expert's, of actions that it leaves to be clipped
    npz.save(Path(sys.argv[2]), demonstrations(sys.argv[1]))
