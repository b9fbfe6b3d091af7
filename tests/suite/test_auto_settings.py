import pytest

from drasrl_bench.commands.learn.recipe import learn_recipe, suite_for
from drasrl_bench.envs import toy
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.suite.cells import expand
from support import ROOT, load_suite

SAC, PPO = ("sac", 50_000), ("cleanrl-ppo", 600_000)
DEMOS = str(ROOT / "suites/demos/Hopper-v5.npz")


def settings_of(env, *assignments, learner="drasrl"):
    suite = suite_for(env, (), DEMOS, (), learner, [0], ["action_chunk=1", *assignments], {"feedback.answers": None})
    return expand(suite, Registry())[0].setup.settings


@pytest.mark.parametrize(
    ("env", "assignments", "learner", "chosen"),
    [
        (toy.ID, [], "drasrl", SAC),
        (toy.ID, [], "drex", SAC),
        (toy.ID, ["policy.steps=7"], "drasrl", ("sac", 7)),
        (toy.ID, ["kwargs.max_episode_steps=501"], "drasrl", PPO),
        (toy.ID, ["kwargs.discrete=true"], "drasrl", PPO),
        (toy.ID, ["kwargs.mixed=true"], "drasrl", PPO),
        (toy.ID, ["policy.horizon=9"], "drasrl", PPO),
        (toy.ID, ["policy.backend=cleanrl-ppo"], "drasrl", PPO),
        (toy.ID, [], "ssrr", PPO),
        ("Pendulum-v1", [], "drasrl", PPO),
        ("Pendulum-v1", ["policy.backend=sac"], "drasrl", SAC),
        ("drasrl_bench.envs.goal:Puck-v0", [], "drasrl", PPO),
        ("Hopper-v5", [], "drasrl", PPO),
    ],
)
def test_the_backend_and_budget_of_learn(env, assignments, learner, chosen):
    settings = settings_of(env, *assignments, learner=learner)
    assert (settings["policy"]["backend"], settings["policy"]["steps"]) == chosen
    assert learner != "drasrl" or settings["reward"]["context"] == (1 if chosen[0] == "sac" else 5)


@pytest.mark.parametrize("suite", ["manipulation", "pusht"])
def test_these_suites_have_the_learner_of_learn(suite):
    own = learn_recipe()["methods"]["drasrl"]
    judged = [method.entries for method in load_suite(suite).methods if "feedback" in method.entries]
    assert judged and all(theirs.only(theirs.keys() - {"feedback", "only"}) == own for theirs in judged)


def test_the_budget_of_sac_counts_chunks_up_to_that_of_ppo():
    budgets = [settings_of(toy.ID, f"action_chunk={chunk}")["policy"]["steps"] for chunk in (8, 20)]
    assert budgets == [400_000, 600_000]
