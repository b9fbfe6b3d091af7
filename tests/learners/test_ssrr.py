from pathlib import Path

import numpy as np
import pytest

from drasrl_bench.api import Episodes
from drasrl_bench.checking.bench import ShortRun
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from drasrl_bench.training.learner_access import LearnerEnv
from drasrl_bench.training.stage_run import PluginRun
from drasrl_learners import SSRR
from drasrl_learners.airl import importance_weight
from drasrl_learners.ssrr import fit_sigmoid, sigmoid
from support import environment, run_here, tiny_suite

NOISE_LEVELS = np.arange(20) / 20
LENGTH = 1000
CURVE = np.array([1.0, -5.0, 0.5, 0.0])


def test_it_recovers_a_known_sigmoid():
    returns = 1000 / (1 + np.exp(9 * (NOISE_LEVELS - 0.3))) - 200
    fitted = fit_sigmoid(NOISE_LEVELS, returns)
    assert fitted[1:3] == pytest.approx([-9, 0.3], abs=1e-3)
    assert sigmoid(NOISE_LEVELS[[0, -1]], *fitted) == pytest.approx([1, 0], abs=1e-4)


def test_noisy_airls_weight_on_paper():
    weights = importance_weight(np.log([2.0, 2.0]), np.array([0.0, 0.2]), 0.5**2)
    assert weights.tolist() == pytest.approx([1, 2 / (0.2 * 0.25 + 0.8 * 2)])


def running(speeds, levels):
    """A cheetah's states, of which the first alone says anything. The rest swing as its joints' velocities do."""
    states = 8 * np.random.default_rng(0).standard_normal((len(speeds) * (LENGTH + 1), 17))
    states[:, 0] = np.repeat(speeds, LENGTH + 1)
    count, actions = len(speeds), np.zeros((len(speeds) * LENGTH, 6), np.float32)
    return Episodes(
        states.astype(np.float32), actions, np.full(count, LENGTH), np.zeros(count, bool), 1, np.array(levels, float)
    )


def regressed(played, ranked, **more):
    learner = SSRR(SSRR.Config(members=1, hidden=(64, 64), updates=400, batch_size=16, learning_rate=3e-4, **more))
    run = PluginRun(ShortRun())
    model = learner.build(environment("HalfCheetah-v5").spaces)
    learner.regress(model, played, ranked, CURVE, LENGTH, run)
    return model.eval()


def test_with_standardised_inputs_a_telling_value_may_be_in_any_unit():
    played = running(0.01 * sigmoid(NOISE_LEVELS, *CURVE), NOISE_LEVELS)
    rewards = regressed(played, played.first(0), standardize=True).label(played)
    assert np.corrcoef(rewards, np.repeat(sigmoid(NOISE_LEVELS, *CURVE), LENGTH))[0, 1] > 0.9


def test_each_step_is_worth_its_share_of_the_curve_among_large_values_that_mean_nothing():
    played = running(10 * sigmoid(NOISE_LEVELS, *CURVE), NOISE_LEVELS)
    rewards = regressed(played, played.first(0)).label(played)
    assert np.abs(rewards - np.repeat(sigmoid(NOISE_LEVELS, *CURVE) / 100, LENGTH)).mean() < 0.0002


def test_it_learns_from_the_episodes_that_keep_still():
    """A new posture at half speed, which by its speed is worth 0.005 a step. As the lowest rank it is worth σ(1)."""
    played, still = running(10 * sigmoid(NOISE_LEVELS, *CURVE), NOISE_LEVELS), running([5.0] * 5, [1.0] * 5)
    played.storage[:, 1], still.storage[:, 1] = 0, 10
    assert regressed(played, still).label(still).mean() == pytest.approx(0.00076, abs=0.001)


def test_the_curve_never_rises():
    assert (np.diff(sigmoid(NOISE_LEVELS, *fit_sigmoid(NOISE_LEVELS, NOISE_LEVELS))) <= 0).all()
    assert (np.diff(sigmoid(NOISE_LEVELS, *fit_sigmoid(NOISE_LEVELS, NOISE_LEVELS, falling=False))) > 0).all()


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        ("ssrr", ["shaped_returns=false", "per_time_limit=false", "airl_memory=4"]),
        ("drasrl", ["output_projection=true"]),
    ],
)
def test_each_setting_that_restores_the_paper_gives_another_reward(learner, settings):
    small = "{learner: ssrr, airl_steps: 512, episodes: 2, snippets: 10, members: 1}" if learner == "ssrr" else "{}"
    suite = tiny_suite(f"""
        shaping: {{offset: 2}}
        unseen: false
        envs: {{Cart: false, Hopper-v5: }}
        methods: {{DRASRL: {{reward: {small}}}}}
        """)
    runs = [run_here(suite, *[f"reward.{one}"] * bool(one), until="quality") for one in ("", *settings)]
    assert len({results["DRASRL"].quality.probe["demos"] for results in runs}) == len(runs)


def test_it_obeys_ranked_and_does_not_invert_where_success_ends_an_episode(monkeypatch):
    env, asked, rollouts = environment("odd_envs:Finish-v0"), [], LearnerEnv.rollouts
    rng = np.random.default_rng(0)
    npz.save(Path("d.npz"), play(env, lambda states: rng.uniform(0.6, 1, (len(states), 1)), 8, rng))
    monkeypatch.setattr(
        LearnerEnv, "rollouts", lambda self, act, levels: (asked.append(levels), rollouts(self, act, levels))[1]
    )
    suite = tiny_suite("""
        envs: {Cart: {id: "odd_envs:Finish-v0"}}
        demos: {path: d.npz}
        bc: {updates: 100}
        ranked: {noise_levels: [0, 0.3, 0.6, 0.9], episodes: 8}
        reward: {airl_steps: 4000, members: 1, updates: 200, batch_size: 16, learning_rate: 1e-3, weight_penalty: 0}
        unseen: false
        """)
    result = run_here(suite, "reward.learner=ssrr", until="quality")["DRASRL"]
    assert asked[0].tolist() == [0] * 8 + [0.3] * 8 + [0.6] * 8 + [0.9] * 8
    assert result.shaping_offset == -2 and result.quality.probe["demos"] > result.quality.probe["random"] + 0.5
    assert result.env_steps["reward"] > 4000
