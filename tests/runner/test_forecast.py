import json
import time
from pathlib import Path

import pytest

from drasrl_bench.pipeline.costs import Cost, CostEstimator
from drasrl_bench.pipeline.recorded import recorded
from drasrl_bench.results.groups import group
from drasrl_bench.results.verdict import below_their_clones
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.forecast import Forecast, is_long
from drasrl_bench.training.stage_run import Observer
from support import ROOT, cells, made_up_result, plan_of, run_here, start, tiny_suite, write

SLOW = """
import time
from drasrl_bench import api
from drasrl_learners import DRASRL

class Slow(DRASRL):
    name, needs = "slow", ("trainer",)

    def fit(self, model, data, run):
        data.trainer.train(model, 70_000)
        for _ in run.track(20_000):
            time.sleep(0.05)

@api.hookimpl
def drasrl_bench_reward_learners():
    return [Slow]
"""


def test_a_learners_loop_and_its_own_rl_are_counted_without_being_run():
    plan = plan_of(tiny_suite(f"plugins: [{write('slow.py', SLOW)}]"), "reward.learner=slow")
    executor = Executor(Command(Path("r"), Path("c"), (Path("slow.py"),), "cpu", time.time()), Observer())
    task = executor.task(plan.jobs[0].nodes["reward"], Path(), Path())
    cost = CostEstimator(task).cost(task)
    assert cost.steps == 70_000 and 1000 < cost.seconds < 3000


def test_a_long_run_starts_with_its_estimate():
    suite = tiny_suite("methods: {DRASRL: false, A: {baseline: true-reward}}")
    assert not is_long(plan_of(suite))
    command = start("run", suite, "--set", "policy.steps=1e10", "--jobs", 1)
    try:
        assert next(line for line in command.stderr if line.startswith("Cart")).split()[3] == "10,000,000,512"
        assert command.stderr.readline().endswith(" h.\n")
    finally:
        command.kill()
        command.communicate()


def test_cheap_environments_and_first_seeds_come_first():
    toy = cells(tiny_suite())[0].setup.environment.spec.id
    envs = {name: {"id": toy, "kwargs": {"max_episode_steps": 20 + n}} for n, name in enumerate(("Dear", "Dearer"))}
    plan = plan_of(tiny_suite(f"seeds: [0, 1]\nenvs: {json.dumps(envs)}"))
    prices = {"Cart": 1, "Dear": 100, "Dearer": 110}
    costs = {node: Cost(prices[job.env]) for job in plan.jobs for node in job.nodes.values()}
    order = [(job.env, job.seed) for job in Forecast(plan, costs, 2).order()]
    assert order == [("Cart", 0), ("Cart", 1), ("Dear", 0), ("Dearer", 0), ("Dear", 1), ("Dearer", 1)]


@pytest.mark.parametrize("env", ["HalfCheetah-v5", "Hopper-v5"])
def test_the_demonstrations_of_standard_are_shipped_and_are_those_of_its_results(env):
    plan = plan_of("standard", until="demos", envs=[env], methods=["BC"])
    executor = Executor(Command(Path("r"), Path("c"), (), "cpu", time.time()), Observer())
    assert all(recorded(node) for node in plan.missing) and len(plan.missing) == 10
    made = json.loads((executor.ensure(plan.missing[1]) / "output.json").read_bytes())
    result = json.loads((ROOT / f"results/reference/standard/{env}/BC/seed-1.json").read_bytes())
    assert all(made[key] == result[key] for key in ("demos_sha256", "demonstrator_steps", "demo_returns"))
    for other in ({"seeds": [100]}, {}):
        changed = [] if other else ["demos.count=3"]
        assert not recorded(plan_of("standard", *changed, until="demos", envs=[env], **other).missing[0])


def test_a_method_that_ends_below_its_clone_is_named():
    clone = {"returns": [10, 11, 12], "lengths": [1] * 3, "success_rate": None}
    results = [
        made_up_result(method, 0, returns, lengths=[1] * 3, clone=clone)
        for method, returns in (("worse", [1, 2, 3]), ("alike", [9, 10, 12]))
    ]
    assert list(below_their_clones(group(results))) == [
        "Warning: in Env-v0, worse ends below its clone in true return, on seed 0."
    ]


def test_a_run_can_end_with_its_leads_and_carries_what_its_suite_says_of_itself(cli):
    suite = tiny_suite("unseen: false\nheadline: true\ndescription: Small.\nmethods: {BC: {baseline: bc}}")
    assert "no such method" in cli("run", suite, "--against", "BD")[2] and not Path("results").exists()
    assert (run_here(suite)["BC"].headline, cells(str(write("b.yaml", f"extends: {suite}")))[0].listing.headline) == (
        True,
        False,
    )
    assert "Lead over BC" in cli("run", suite, "--against", "BC")[1]
    status, _, err = cli("run", suite, "--against", "BC", "--method", "DRASRL")
    assert status == 0 and "no lead over BC" in err
