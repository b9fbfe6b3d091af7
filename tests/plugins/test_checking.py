import pytest

from drasrl_backends import SAC, SB3PPO, SB3SAC, CleanPPO
from drasrl_bench.base import bundled
from drasrl_bench.checking import check_plugin
from drasrl_learners import AIRL, DRASRL, DREX, GAIL, SSRR, TREX, Progress
from support import write

TEMPLATE = (bundled("plugins/template") / "my_learner.py").read_text(encoding="utf-8")
OUTPUT = "self.head(self.encoder(observations, actions))"


@pytest.mark.parametrize("plugin", [DRASRL, DREX, TREX, SSRR, GAIL, AIRL, Progress, CleanPPO, SAC, SB3PPO, SB3SAC])
def test_every_built_in_passes(plugin):
    check_plugin(plugin)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"Linear(hidden, 1)": "Linear(hidden, 2)"}, "one reward a window"),
        ({OUTPUT: f"{OUTPUT} * float('nan')"}, "loss is NaN"),
        ({"optimizer.step()": "pass"}, "does not learn"),
        ({"bradley_terry(better, worse)": "bradley_terry(worse, better)"}, "does not learn"),
        ({"32, run.rng": "32, __import__('numpy').random.default_rng()"}, "Two runs with one seed"),
        (
            {OUTPUT: f"{OUTPUT} * getattr(self, 'scale', 1)", "optimizer.step()": "optimizer.step(); model.scale = 2"},
            "some state is lost",
        ),
        ({OUTPUT: f"(out := {OUTPUT}) - out.mean()"}, "rest of its batch"),
        ({"data.ranked, 32": "data.demos, 32"}, "Add 'demos' to its `needs`. (at "),
        ({"@api.hookimpl": ""}, "offers nothing"),
        ({"import torch": "import torhc"}, "broken.py:3: the plugin failed to load: ModuleNotFoundError"),
    ],
    ids=["shape", "nan", "never learns", "backwards", "unseeded", "loses state", "batch", "needs", "no hook", "import"],
)
def test_a_broken_learner_fails_with_the_right_cause(cli, edits, cause):
    source = TEMPLATE.replace("= 1000", "= 50").replace('"my-learner"', '"my-learner"; observations = ("vectors",)')
    for old, new in edits.items():
        assert old in source
        source = source.replace(old, new)
    status, out, _ = cli("plugins", "check", write("broken.py", source))
    failures = [line for line in out.splitlines() if "FAILED" in line]
    assert status == 1 and failures and all(cause in line for line in failures)


def test_a_backend_that_never_learns_fails(monkeypatch):
    class Still(CleanPPO):
        observations, actions = ("vectors",), ("continuous",)
        check_settings = CleanPPO.check_settings | {"learning_rate": 1e-12}

    monkeypatch.setattr("drasrl_bench.checking.backend_checks.LEARNING_STEPS", 2000)
    with pytest.raises(AssertionError, match="does not learn to push"):
        check_plugin(Still)


def test_an_update_that_ignores_a_judges_answers_fails():
    class Deaf(DREX):
        observations, actions = ("vectors",), ("continuous",)
        needs = DREX.needs

        def update(self, model, data, run):
            pass

    with pytest.raises(AssertionError, match="answers would teach nothing"):
        check_plugin(Deaf)


def test_an_update_that_keeps_its_optimiser_to_itself_or_learns_nothing_fails():
    class Private(GAIL):
        observations, actions = ("vectors",), ("continuous",)

        def update(self, model, data, run):
            self.rounds = getattr(self, "rounds", 0) + 1
            model.net[-1].bias.data += self.rounds

    with pytest.raises(AssertionError, match=r"(?s)does not learn.*After a resume, update\(\) gives other rewards"):
        check_plugin(Private)
