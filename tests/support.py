"""What several tests build on."""

import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

from drasrl_bench.envs import open_environment, toy
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.collect import play, random_actor
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.files import Result, encoded, read_result, result_path
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.plan import make_plan
from drasrl_bench.runner.result_files import finish
from drasrl_bench.runner.store import Store
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.loading import load_suite
from drasrl_bench.training import stage_run
from drasrl_bench.training.stage_run import Observer

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "drasrl_bench"]

# Every stage on the toy task, in about a second.
TINY = f"""
name: tiny
demos: {{count: 2, steps: 512}}
demonstrator: &ppo {{envs: 4, horizon: 32, minibatch: 64, epochs: 2}}
bc: {{updates: 30, hidden: [16]}}
ranked: {{noise_levels: [0, 0.5, 1], episodes: 2, idle_episodes: 1}}
reward: {{iterations: 3, batch_size: 4, queue: 2, updates: 5, pairs: 20}}
policy: {{<<: *ppo, steps: 512}}
evaluation: {{episodes: 3}}
unseen: {{steps: 256, checkpoints: 2, episodes: 2}}
envs:
  Cart: {{id: "{toy.ID}"}}
methods:
  DRASRL: {{reward: {{learner: drasrl}}}}
"""

# For `learn`, in this process.
SMALL = ["bc.updates=20", "bc.hidden=[16]", "reward.iterations=2", "ranked.noise_levels=[0,0.5,1]", "ranked.episodes=2"]
SMALL += ["policy.steps=256", "policy.envs=4", "evaluation.episodes=4"]
QUICKLY = ["--debug", *(word for assignment in SMALL for word in ("--set", assignment))]


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def tiny_suite(more=""):
    """The name of a suite that extends TINY."""
    write("tiny.yaml", TINY)
    return str(write("suite.yaml", "extends: tiny.yaml\nname: tiny\n" + textwrap.dedent(more)))


def environment(name=toy.ID, **kwargs):
    return open_environment(EnvSpec(id=name, kwargs=kwargs))


def random_play(env, count=2, seed=0, **options):
    rng = np.random.default_rng(seed)
    return play(env, random_actor(env.spaces, rng), count, rng, **options)


def cells(suite, *assignments, **filters):
    loaded = load_suite(suite, assignments)
    return expand(loaded, Registry(loaded.plugins), **filters)


def plan_of(suite, *assignments, out="results", until=None, force=False, **filters):
    return make_plan(cells(suite, *assignments, **filters), Store(Path(out, ".cache")), Path(out), until, force)


def run_here(suite, *assignments, out="results", device="cpu", observer=None, **options):
    """Runs a suite in this process, without workers, and gives its results by method."""
    command = Command(Path(out), Path(out, ".cache"), tuple(load_suite(suite).plugins), device, time.time())
    plan, executor = plan_of(suite, *assignments, out=out, **options), Executor(command, observer or Observer())
    for job in plan.pending:
        finish(job, executor)
    return {job.method: read_result(job.path) for job in plan.jobs if job.path}


def start(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def made_up_result(method="A", seed=0, returns=(1.0,), env="Env-v0", steps=1000, out="results", **fields):
    """Writes a result file with invented figures, for the tests of reporting."""
    usual = {
        "format": 2,
        "suite": "s",
        "key": f"{env}{method}{seed}{steps}",
        "demo_returns": [9.0, 11.0],
        "demos_sha256": "d" * 64,
        "random_return": 0.0,
        "settings": {"env": {"id": env}, "policy": {"steps": steps}},
    }
    result = Result(env=env, method=method, seed=seed, returns=returns, **(usual | fields))
    write(result_path(Path(out), result.suite, env, method, seed), encoded(result).decode())
    return result


def interrupt_rl(monkeypatch, when):
    """As Ctrl-C does, just after each checkpoint of a policy for whose steps `when` is true."""
    save = stage_run.save_state

    def save_and_stop(path, state):
        save(path, state)
        if path.parent.name.startswith("policy") and when(state["done"]):
            raise KeyboardInterrupt

    monkeypatch.setattr(stage_run, "save_state", save_and_stop)
