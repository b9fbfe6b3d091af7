from pathlib import Path

import numpy as np
import pytest

import drasrl_bench
from drasrl_bench.api import Episodes, JobError
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.types import Recording
from drasrl_bench.models.weights import read_weights
from drasrl_bench.pipeline.stages.ranked import ending_sign, premise_warning
from support import environment, random_play, run_here, tiny_suite, write


def mediocre_demos():
    """Pushing at 40% earns 19 of the 47.7 that can be had."""
    rng = np.random.default_rng(0)
    npz.save(Path("demos.npz"), play(environment(), lambda states: np.full((len(states), 1), 0.4), 2, rng))
    return "demos.path=demos.npz"


def test_the_whole_pipeline_recovers_a_known_reward_and_beats_its_demonstrations():
    suite = tiny_suite("""
        bc: {updates: 200}
        ranked: {noise_levels: [0, 0.25, 0.5, 0.75, 1], episodes: 8}
        reward: {iterations: 60, batch_size: 16, queue: 4, updates: 100, pairs: 500, members: 1, learning_rate: 1e-3}
        policy: {steps: 6000}
        unseen: {steps: 3000, checkpoints: 4}
        methods:
          D-REX: {reward: {learner: drex, hidden: [64], learning_rate: 1e-2, weight_penalty: 1e-3}}
          BC: {baseline: bc}
          true-reward: {baseline: true-reward}
          constant-reward: {baseline: constant-reward}
        """)
    results = run_here(suite, mediocre_demos())
    assert results["BC"].demo_return == pytest.approx(0.4 * 47.67, abs=0.01)
    assert results["BC"].mean_return == pytest.approx(19, abs=2)
    assert results["true-reward"].mean_return > 35 and results["constant-reward"].mean_return < 19
    for result in (results["DRASRL"], results["D-REX"]):
        assert result.mean_return > 1.3 * result.demo_return
        assert result.quality.pearson > 0.85 and result.quality.pearson_step > 0.7
        assert result.quality.probe["demos"] > result.quality.probe["idle"] and not result.warnings
        assert result.noise_returns["0"] > result.noise_returns["0.5"] > result.noise_returns["1"]
    assert list(results["BC"].stages) == ["demos", "bc", "evaluation"] and results["BC"].quality is None


@pytest.mark.parametrize(("offset", "share"), [(1e5, pytest.approx(1, abs=0.01)), (-1e5, None)])
def test_under_a_large_offset_waiting_earns_what_a_demonstration_of_its_length_does(offset, share):
    result = run_here(tiny_suite(), mediocre_demos(), f"shaping.offset={offset}", until="quality")["DRASRL"]
    assert result.quality.idle_pay == share


@pytest.mark.parametrize("learner", ["drasrl", "ssrr", "gail"])
def test_negating_the_true_reward_changes_no_weights(learner):
    demos, weights, returns = mediocre_demos(), [], []
    for factor in (1, -1):
        suite = tiny_suite(f"envs: {{Cart: {{id: 'odd_envs:Scaled-v0', kwargs: {{factor: {factor}}}}}}}\nunseen: false")
        small = [f"reward.learner={learner}"]
        small += ["reward.airl_steps=512", "reward.episodes=1", "reward.snippets=10"] if learner == "ssrr" else []
        result = run_here(suite, demos, *small, out=f"out{factor}")["DRASRL"]
        files = [
            file
            for stage in ("bc", "reward", "policy")
            for file in sorted(Path(f"out{factor}/.cache").glob(f"*/{stage}-*/*.safetensors"))
        ]
        weights.append([tensor for file in files for tensor in read_weights(file)[1].values()])
        returns.append(result.returns)
    assert all(one.equal(other) for one, other in zip(*weights, strict=True))
    assert returns[0] == [-value for value in returns[1]]


def test_a_demonstrator_stops_at_its_target():
    result = run_here(
        tiny_suite("methods: {DRASRL: false, BC: {baseline: bc}}"), "demos.target_return=20", "demos.steps=2e4"
    )["BC"]
    assert abs(result.demo_return - 20) <= 0.05 * (20 - result.random_return) and result.demonstrator_steps < 20_000


def test_a_demonstrator_that_stalls_tries_again_and_then_fails_clearly():
    with pytest.raises(
        JobError, match=r"No demonstrator gave a mean return near .* 100, .* nearest were \S+, \S+, \S+\. Raise"
    ):
        run_here(tiny_suite(), "demos.target_return=100")
    assert not list(Path("results/.cache").glob("*/demos-*/*"))


def test_rl_can_start_from_the_clone():
    suite = tiny_suite(
        "methods: {DRASRL: false, A: {baseline: constant-reward, policy: {init: bc}}, B: {baseline: constant-reward}}"
    )
    results = run_here(
        suite,
        mediocre_demos(),
        "bc.updates=200",
        "bc.standardize=false",
        "policy.steps=8",
        "evaluation.deterministic=true",
    )
    assert results["A"].mean_return == pytest.approx(19, abs=4) and abs(results["B"].mean_return) < 5


def test_gaussian_noise_and_no_idle_episodes():
    run_here(tiny_suite(), mediocre_demos(), "ranked.noise=gaussian", "ranked.idle_episodes=0", until="quality")
    ranked = npz.load(next(Path("results/.cache").glob("*/ranked-*/episodes.npz"))).episodes
    assert ranked.noise_levels.tolist() == [0, 0, 0.5, 0.5, 1, 1] and (np.abs(ranked.actions[-100:]) == 1).mean() > 0.4


def test_held_episodes_join_the_lowest_rank_and_leave_the_others_as_they_were():
    ranked = []
    for held in (0, 2):
        more = [mediocre_demos(), "ranked.idle_level=2", f"ranked.held_episodes={held}"]
        run_here(tiny_suite(), *more, until="quality", out=f"out{held}")
        ranked.append(npz.load(next(Path(f"out{held}/.cache").glob("*/ranked-*/episodes.npz"))).episodes)
    assert ranked[1].noise_levels.tolist() == [0, 0, 0.5, 0.5, 1, 1, 2, 2, 2]
    assert np.array_equal(ranked[1].actions[:-100], ranked[0].actions)
    assert ranked[1].actions[-100:].all() and len(np.unique(ranked[1].actions[-100:])) < 10


def test_a_saved_policy_keeps_its_normaliser_and_acting_does_not_move_it():
    result = run_here(tiny_suite(), "evaluation.deterministic=true")["DRASRL"]
    policy = drasrl_bench.load_policy("results/tiny/Cart/DRASRL/seed-0")
    before, clip, env = policy.model.normalizer.mean.clone(), result.clips["policy"], environment().make()
    observation, total = env.reset(seed=clip["seed"])[0], 0
    for _ in range(50):
        observation, reward, *_ = env.step(policy(observation))
        total += reward
    assert total == pytest.approx(result.returns[0], abs=1e-4)
    assert before.any() and before.equal(policy.model.normalizer.mean)


@pytest.mark.parametrize(
    ("lengths", "terminated", "sign"), [([9, 5, 2], True, 1), ([2, 5, 9], True, -1), ([9, 9, 9], False, 0)]
)
def test_the_zero_point_follows_what_an_ending_means(lengths, terminated, sign):
    assert (
        ending_sign(Episodes(None, None, np.array(lengths), np.full(3, terminated), 1, np.array([0, 0.5, 1]))) == sign
    )


@pytest.mark.parametrize("early", [10, 90])
def test_one_early_ending_sets_no_zero_point(early):
    ended = np.arange(100) == early
    assert ending_sign(Episodes(None, None, 1000 - 10 * ended, ended, 1, np.linspace(0, 1, 100))) == 0


@pytest.mark.parametrize("with_rewards", [True, False])
def test_a_clone_that_noise_does_not_make_worse_is_warned_of(with_rewards):
    env, levels = environment(), np.linspace(0, 1, 100)
    good = play(env, lambda states: np.ones((len(states), 1)), 100, np.random.default_rng(0), noise_levels=levels)
    useless = random_play(env, 100, noise_levels=levels)
    good, useless = (some if with_rewards else Recording(some.episodes, None) for some in (good, useless))
    assert premise_warning(good) is None and "make the clone worse" in premise_warning(useless)


def test_a_reward_that_prefers_doing_nothing_is_warned_of():
    write(
        "lazy.py",
        """
        from drasrl_bench import api

        class Model(api.RewardModel):
            def encode(self, observations, actions):
                return -observations[:, 0].abs()

        class Lazy(api.RewardLearner):
            name = "lazy"
            def build(self, spaces): return Model()
            def fit(self, model, data, run): pass

        @api.hookimpl
        def drasrl_bench_reward_learners(): return [Lazy]
        """,
    )
    result = run_here(tiny_suite("plugins: [lazy.py]"), mediocre_demos(), "reward.learner=lazy", until="quality")[
        "DRASRL"
    ]
    (warning,) = [warning for warning in result.warnings if "doing nothing above the demonstrations" in warning]
    assert "ranked.idle_episodes" in warning
    assert result.returns is None and "policy" not in result.stages


def test_a_constant_reward_stops_the_job_before_rl(monkeypatch):
    monkeypatch.setattr("drasrl_learners.DRASRL.fit", lambda self, model, data, run: model.omega.weight.data.zero_())
    with pytest.raises(JobError, match="same at every step"):
        run_here(tiny_suite("unseen: false"))
    assert not list(Path("results/.cache/artifacts").glob("policy-*"))
