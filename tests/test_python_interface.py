"""`run`, `learn` and `load_results`, as a script or a notebook calls them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.base import bundled
from drasrl_bench.envs import toy
from support import SMALL, environment, tiny_suite, write

BOLD = ["caution.doubt=0", "caution.tether=0"]


def pushing(force):
    speeds = force * (1 - 0.7 ** np.arange(51))
    return {"observations": np.stack([speeds, np.sin(np.arange(51))], axis=1), "actions": np.full(50, force)}


def true_return(policy):
    env = environment().make()
    observation, total = env.reset(seed=0)[0], 0
    for _ in range(50):
        observation, reward, *_ = env.step(policy(observation))
        total += reward
    return total


def test_a_script_with_no_main_guard_goes_from_a_suite_to_a_data_frame():
    script = f"""
        import drasrl_bench
        results = drasrl_bench.run({tiny_suite("unseen: false")!r}, seed="0-1", set={{"policy.steps": 1e2}}, jobs=1)
        assert results.equals(drasrl_bench.load_results("results"))
        print(results[["suite", "env", "method", "seed"]].values.tolist(), results["return"].notna().all())
        """
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True, text=True, check=False)
    assert done.stdout == "[['tiny', 'Cart', 'DRASRL', 0], ['tiny', 'Cart', 'DRASRL', 1]] True\n", done.stderr


def test_arrays_give_a_policy_that_beats_them_and_it_is_scored_as_it_is_shipped():
    more = ["bc.updates=200", "reward.iterations=30", "ranked.episodes=6", "policy.steps=4096", "policy.horizon=32"]
    learned = drasrl_bench.learn(env=toy.ID, demos=pushing(0.4), out="out", set=[*SMALL, *more, *BOLD], debug=True)
    assert learned.verdict == "better" and true_return(learned.policy) > true_return(learned.clone) + 5
    assert true_return(learned.policy) == pytest.approx(drasrl_bench.load_results("out")["return"][0], rel=0.02)


def test_after_the_verdict_worse_the_policy_is_the_clone():
    more = ["bc.updates=200", "reward.iterations=30", "ranked.episodes=6", "policy.steps=2e4", "policy.horizon=32"]
    # Noise makes these better, so the reward points the wrong way.
    learned = drasrl_bench.learn(env=toy.ID, demos=pushing(-0.4), out="out", set=[*SMALL, *more, *BOLD], debug=True)
    assert learned.verdict == "worse" and true_return(learned.policy) == true_return(learned.clone)
    assert "the clone" in Path("out/summary.md").read_text()
    unscored = [*SMALL, *more, *BOLD, "evaluation.clone=false"]
    alone = drasrl_bench.learn(env=toy.ID, demos=pushing(-0.4), out="alone", set=unscored, debug=True)
    assert alone.verdict == "unknown" and true_return(alone.policy) < true_return(learned.clone)
    drasrl_bench.learn(env=toy.ID, demos=pushing(-0.4), out="cautious", set=[*SMALL, *more], debug=True)
    bold, cautious = (
        true_return(learned.clone) - drasrl_bench.load_results(out)["return"][0] for out in ("out", "cautious")
    )
    assert cautious < bold / 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"demos": {"observations": np.zeros((9, 5)), "actions": np.zeros(8)}}, "shape"),
        ({"demos": [1, 2]}, "a dict of arrays"),
        ({"seed": "9-0"}, "rising range"),
        ({"set": {"policy.stpes": 5}}, "Did you mean 'steps'"),
    ],
)
def test_bad_input_is_a_value_error_before_any_work(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        drasrl_bench.learn(**({"env": toy.ID, "demos": pushing(0.4), "out": "out"} | arguments))
    assert not Path("out").exists()


def test_debug_runs_a_plugin_in_this_process_and_shows_its_line(cli, monkeypatch):
    source = (bundled("plugins/template") / "my_learner.py").read_text()
    write("mine.py", source.replace("optimizer.zero_grad()", "print('here'); breakpoint(); 1 / 0"))
    line, stops = source[: source.index("optimizer.zero_grad()")].count("\n") + 1, []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(sys._getframe(1).f_code.co_name))
    status, out, err = cli("run", tiny_suite("plugins: [mine.py]"), "--set", "reward.learner=my-learner", "--debug")
    assert status == 1 and stops == ["fit"] and "here" in out and f'mine.py", line {line}, in fit' in err
