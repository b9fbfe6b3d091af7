from types import SimpleNamespace

import numpy as np
import pytest
import torch

from drasrl_backends import SAC
from drasrl_backends.sac.sampling import Sampler, n_step_returns
from drasrl_bench.api import Episodes
from drasrl_bench.training import stage_run
from drasrl_bench.training.replay import StoredSteps
from support import environment, interrupt_rl, run_here, tiny_suite

SMALL = "{backend: sac, steps: 256, hidden: [16], batch_size: 16, warm_up_steps: 32, warm_up_updates: 4}"


def test_n_step_returns_on_paper():
    """Two episodes of three steps, which earn 1, 2, 4 and 8, 16, 32. The task ends the first, and time the second."""
    replay = StoredSteps(environment().spaces, None)
    episodes = Episodes(np.zeros((8, 2)), np.zeros((6, 1)), np.array([3, 3]), np.array([True, False]))
    replay.add_episodes("demos", episodes, 2.0 ** np.arange(6))
    returns = n_step_returns(replay, np.arange(6), 2, 0.5)
    assert returns.rewards.tolist() == [2, 4, 4, 16, 32, 32] and returns.last.tolist() == [1, 2, 2, 4, 5, 5]
    assert returns.discounts.tolist() == [0.25, 0, 0, 0.25, 0.25, 0.5]


def test_the_actors_density_is_that_of_its_draws():
    torch.manual_seed(0)
    spaces, rng = environment().spaces, np.random.default_rng(0)
    actor, grid = SAC(SAC.Config(log_std=0)).build(spaces), np.linspace(-0.999, 0.999, 2000, dtype=np.float32)
    density = np.exp(actor.log_probability(np.zeros((2000, 2), np.float32), spaces.from_unit(grid[:, None])))
    drawn = spaces.to_unit(actor.act(np.zeros((20_000, 2), np.float32), rng))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=0.01)
    assert np.trapezoid(density * (grid > 0.5), grid) == pytest.approx((drawn > 0.5).mean(), abs=0.015)


def test_whitening_shows_a_small_difference_of_two_values_that_move_together():
    """Standardised, the difference has a deviation of 0.1. Its axis has a variance of 0.005, and 0.01 is added."""
    rng, actor = np.random.default_rng(0), SAC().build(environment().spaces)
    states = (rng.normal(size=(20_000, 1)) + [0, 0.1] * rng.normal(size=(20_000, 2))).astype(np.float32)
    assert np.array_equal(actor.normalize(torch.as_tensor(states)), states)
    actor.normalizer.update(states)
    seen = actor.normalize(torch.as_tensor(states))
    assert (seen[:, 0] - seen[:, 1]).std() == pytest.approx(0.1 / 0.015**0.5, rel=0.03)
    assert (seen[:, 0] + seen[:, 1]).std() == pytest.approx(2**0.5, rel=0.03)


def test_its_batches_hold_the_demonstrations_with_their_learned_rewards(monkeypatch):
    asked, rewards = [], StoredSteps.rewards
    monkeypatch.setattr(
        StoredSteps, "rewards", lambda self, steps: (asked.append((self, steps)), rewards(self, steps))[1]
    )
    run_here(tiny_suite(f"unseen: false\nmethods: {{DRASRL: {{policy: {SMALL}}}}}"))
    replay, steps = asked[-1]
    assert replay.spans == {"demos": range(100)} and (steps[0, :16] < 100).tolist() == [True] * 4 + [False] * 12


def test_a_job_that_was_stopped_between_rounds_resumes_to_the_same_bits(monkeypatch):
    method = f"{{policy: {SMALL}, reward: {{learner: airl, batch_size: 16, updates: 2}}}}"
    suite = tiny_suite(f"envs: {{Cart: false, Hopper-v5: }}\nunseen: false\nmethods: {{DRASRL: {method}}}")
    expected = run_here(suite, out="calm")["DRASRL"]
    interrupt_rl(monkeypatch, lambda done: done in (128, 256))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run_here(suite, "compute.checkpoint_seconds=0")
    result = run_here(suite)["DRASRL"]
    assert (result.files, result.curve, result.warnings) == (expected.files, expected.curve, expected.warnings)


def test_it_clones_the_demonstrations_by_the_cube_of_their_rank():
    """Two episodes, of which the second earns more: (1/2)³ against 1 is one step in nine."""
    replay, spaces = StoredSteps(environment().spaces, None), environment().spaces
    episodes = Episodes(np.zeros((8, 2)), np.repeat([[-1.0], [1.0]], 3, axis=0), np.array([3, 3]), np.zeros(2, bool))
    for name in ("demos", "others"):
        replay.add_episodes(name, episodes, np.arange(6.0))
    run = stage_run.PluginRun(stage_run.StageRun(np.random.default_rng(0)))
    sampler = Sampler(SAC().build(spaces), SimpleNamespace(replay=replay, cloning=None), SAC.Config(), run)
    sampler.rank_demos()
    cloned = torch.cat([batch.demo_actions for batch in sampler.batches(50)])
    assert (cloned < 0).float().mean() == pytest.approx(1 / 9, abs=0.02)
