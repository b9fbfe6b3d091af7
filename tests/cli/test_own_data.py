"""`learn`, `demos check`, `demos export`, and taking the result away."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import drasrl_bench
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from support import QUICKLY, SMALL, cells, environment, plan_of, random_play, run_here, tiny_suite


def test_learn_needs_no_reward_and_leaves_models_a_summary_and_its_suite(cli):
    env = environment("odd_envs:Goal-v0")
    npz.save(Path("demos.npz"), play(env, lambda states: np.full((len(states), 1), 25.5), 3, np.random.default_rng(0)))
    arguments = [
        "learn",
        "--env",
        "odd_envs:Goal-v0",
        "--demos",
        "demos.npz",
        "--out",
        "out",
        *QUICKLY,
        "--set",
        "bc.updates=200",
    ]
    assert "this will take about" in cli(*arguments, "--dry-run")[1] and not Path("out").exists()
    status, out, _ = cli(*arguments)
    assert status == 0 and "Success rate" in out and "True return" not in out and "gives no reward" in out
    demos, clone, policy = json.loads(Path("out/summary.json").read_text())["rows"]
    assert demos["mean_length"] == 10 and clone["success_rate"] == 1 and policy["mean_return"] is None

    made = env.make()
    assert made.action_space.contains(drasrl_bench.load_policy("out")(made.reset()[0]))
    assert cli(*arguments, "--set", "reward.learner=drex")[2].endswith("with --learner.\n")
    assert np.isfinite(drasrl_bench.LearnedReward(made, drasrl_bench.load_reward("out")).reset()[0]["place"])
    assert len((plan := plan_of("out/suite.yaml", out="out")).jobs) == 1 and not plan.pending
    written = Path("out/suite.yaml").read_bytes()
    assert cli(*arguments)[0] == 0 and cli(*arguments, "--learner", "drex")[0] == 2
    assert cli(*arguments, "--set", "policy.steps=9")[0] == 2 and Path("out/suite.yaml").read_bytes() == written


@pytest.mark.parametrize(
    ("name", "shift", "cause"),
    [
        ("Hopper-v5", 1, "recorded after"),
        ("HalfCheetah-v5", 1, "recorded after"),
        ("HalfCheetah-v5", -1, "belongs to the next row"),
    ],
)
def test_observations_shifted_against_actions_are_caught_by_check_learn_and_run(cli, name, shift, cause):
    episodes = random_play(environment(name, max_episode_steps=60), 1).episodes
    np.savez("good.npz", observations=episodes.storage, actions=episodes.actions)
    np.savez(
        "bad.npz", observations=episodes.storage[1 + shift :][: len(episodes.actions) - 1], actions=episodes.actions[1:]
    )
    status, out, _ = cli("demos", "check", "good.npz", "--env", name)
    assert status == 0 and "episodes: 1" in out and out.endswith("OK\n")
    status, out, _ = cli("demos", "check", "bad.npz", "--env", name)
    assert status == 1 and "shifted by one step" in out and cause in out
    suite = tiny_suite(f"envs: {{Cart: false, {name}: {{demos: {{path: bad.npz}}}}}}")
    for arguments in (["learn", "--env", name, "--demos", "bad.npz"], ["run", suite]):
        status, _, err = cli(*arguments, "--out", "out")
        assert status == 2 and cause in err and not Path("out").exists()


def test_check_tells_misleading_data_from_an_unreadable_file(cli):
    npz.save(Path("d.npz"), random_play(environment("HalfCheetah-v5", max_episode_steps=50)))
    assert cli("demos", "check", "d.npz", "--env", "Hopper-v5")[0] == 1
    assert "do not follow Walker2d-v5's physics" in cli("demos", "check", "d.npz", "--env", "Walker2d-v5")[1]
    assert cli("demos", "check", "gone.npz", "--env", "Hopper-v5")[0] == 2


def test_an_exported_suite_gives_the_same_results_somewhere_else(cli):
    suite = tiny_suite("methods: {Other: {baseline: bc, demos: {seed: 1}}}")
    ours = run_here(suite)
    assert cli("demos", "export", suite, "--out", "sent")[0] == 0
    Path("sent/suite.yaml").write_text(Path("sent/suite.yaml").read_text() + "# mine\n")
    assert cli("demos", "export", suite, "--out", "sent")[0] == 2
    shutil.move("sent", "received")
    Path("tiny.yaml").unlink()
    theirs = run_here("received/suite.yaml", out="theirs")
    assert ours["DRASRL"].demos_sha256 != ours["Other"].demos_sha256
    for name, result in theirs.items():
        assert result.demonstrator_steps is None
        assert (result.demos_sha256, result.returns, result.quality) == (
            ours[name].demos_sha256,
            ours[name].returns,
            ours[name].quality,
        )


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("discrete", [False, True])
def test_the_wrapper_passes_gymnasiums_checker_and_gives_the_reward_that_quality_saw(discrete):
    run_here(tiny_suite(), f"kwargs.discrete={discrete}", "reward.actions=true", "shaping.offset=2", until="quality")
    reward = drasrl_bench.load_reward("results/tiny/Cart/DRASRL/seed-0")
    env = drasrl_bench.LearnedReward(environment(discrete=discrete).make(), reward)
    check_env(env, skip_render_check=True)

    observations, actions = [env.reset(seed=0)[0]], [env.action_space.sample() for _ in range(9)]
    steps = [env.step(action) for action in actions]
    assert [step[1] for step in steps] == pytest.approx(
        reward(observations + [step[0] for step in steps], actions), abs=1e-4
    )
    assert steps[-1][4]["true_reward"] == pytest.approx(steps[-1][0][0])

    ranked = npz.load(next(Path("results/.cache").glob("*/ranked-*/episodes.npz"))).episodes
    seen = np.load(next(Path("results/.cache").glob("*/reward-*/ranked-rewards.npy")))
    assert reward(ranked.storage[:51], ranked.actions[:50], shaped=False) == pytest.approx(seen[:50], abs=1e-5)
    assert reward(ranked.storage[:51], ranked.actions[:50]) == pytest.approx(
        ((seen - seen.mean()) / seen.std())[:50] + 2, abs=1e-3
    )
    with pytest.raises(ValueError, match=r"learned on observations of shape \(2,\)"):
        drasrl_bench.LearnedReward(gym.make("Pendulum-v1"), reward)


def test_loading_what_is_not_a_model():
    with pytest.raises(ValueError, match="no such file"):
        drasrl_bench.load_policy(".")
    Path("policy.safetensors").write_bytes(b"\x80\x04K\x01.")
    with pytest.raises(ValueError, match="not a model that drasrl-bench saved"):
        drasrl_bench.load_policy(".")


@pytest.mark.parametrize(("name", "sees_actions"), [("Pendulum-v1", True), ("Acrobot-v1", False)])
def test_the_suite_tasks_measures_the_very_defaults_of_learn(cli, name, sees_actions):
    npz.save(Path("demos.npz"), random_play(environment(name), 2))
    assert cli("learn", "--env", name, "--demos", "demos.npz", "--out", "out", *QUICKLY)[0] == 0
    (measured,) = [cell for cell in cells("tasks", *SMALL, envs=[name]) if cell.method == "drasrl"]
    (learned,) = cells("out/suite.yaml")
    for section in ("bc", "ranked", "reward", "shaping", "policy", "evaluation"):
        assert learned.setup.settings[section] == measured.setup.settings[section]
    assert drasrl_bench.load_reward("out").model.uses_actions == sees_actions
    with pytest.raises(ValueError, match=r"one observation of shape .*, not \(2, 4\)"):
        drasrl_bench.load_policy("out")(np.zeros((2, 4)))
