"""Nothing that a plugin is handed tells it the true reward."""

import numpy as np
import torch

from support import run_here, tiny_suite, write

SPY = """
import numpy as np
from drasrl_backends import CleanPPO
from drasrl_bench import api
from drasrl_learners import GAIL

def seen(value, depth=0):
    # Every number that can be reached by public names.
    if isinstance(value, np.ndarray | int | float):
        return [np.ravel(value).astype(float)]
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = value
    elif type(value).__module__.startswith("drasrl_bench") and depth < 4:
        parts = [attribute(value, name) for name in dir(value) if not name.startswith(("_", "model_"))]
    else:
        parts = []
    return [array for part in parts for array in seen(part, depth + 1)]

def attribute(value, name):
    try:
        return getattr(value, name)
    except api.JobError:
        return None

def note(*handed):
    with open("seen", "ab") as file:
        file.write(np.concatenate(seen(handed)).tobytes())

class Learner(GAIL):
    name, needs = "spy", ("demos", "ranked", "env", "recent", "trainer")

    def fit(self, model, data, run):
        batch = data.env.batch(2)
        note(data, run, batch, batch.step(np.ones((2, 1))), data.env.rollouts(lambda states: states[:, :1], [0.5]))
        super().fit(model, data, run)

    def update(self, model, data, run):
        note(data, run)
        super().update(model, data, run)

class Backend(CleanPPO):
    name = "spy"

    def train(self, policy, env, run):
        super().train(policy, env, run)
        note(env, run, env.step(np.ones((env.count, 1))), env.rewards())

@api.hookimpl
def drasrl_bench_reward_learners():
    return [Learner]

@api.hookimpl
def drasrl_bench_backends():
    return [Backend]
"""


def test_plugins_see_the_same_whatever_the_true_reward_is():
    write("spy.py", SPY)
    rng, seen, returns = np.random.default_rng(0), [], []
    speeds = 0.4 * (1 - 0.7 ** np.arange(51))
    for factor in (1, -3):
        observations = np.stack([speeds, np.sin(np.arange(51))], axis=1)
        np.savez("demos.npz", observations=observations, actions=np.full(50, 0.4), rewards=factor * rng.random(50))
        suite = tiny_suite(
            f"""
            plugins: [spy.py]
            unseen: false
            envs: {{Cart: {{id: "odd_envs:Scaled-v0", kwargs: {{factor: {factor}}}}}}}
            methods: {{DRASRL: {{reward: {{learner: spy}}, policy: {{backend: spy, steps: 1024}}}}}}
            """
        )
        log = write("seen", "")
        returns.append(run_here(suite, "demos.path=demos.npz", out=f"out{factor}")["DRASRL"].returns)
        seen.append(torch.from_numpy(np.fromfile(log)))
    assert len(seen[0]) > 10_000 and seen[0].equal(seen[1])
    assert np.allclose(returns[1], -3 * np.array(returns[0])) and all(returns[0])
