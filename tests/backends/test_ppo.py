import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.buffers import RolloutBuffer

from drasrl_backends import SB3PPO, SB3SAC, CleanPPO
from drasrl_backends.ppo import backend as loop
from drasrl_backends.ppo.numpy_engine import NumpyEngine
from drasrl_backends.ppo.returns import advantages
from drasrl_backends.ppo.torch_engine import TorchEngine
from drasrl_bench.api import CloningPenalty, JobError, Normalizer
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.stage_run import Machine, PluginRun, StageRun, StopTraining
from support import environment, random_play


def test_a_time_limit_is_not_the_end_of_the_world():
    one, flags = np.ones((1, 2)), np.array([[True, False]])
    targets = advantages(one, 0 * one, 10 * one, terminated=~flags, truncated=flags, gamma=0.9, gae_lambda=0.95)
    assert targets.tolist() == [[10, 1]]


def test_advantages_equal_stable_baselines():
    rng, space = np.random.default_rng(0), gym.spaces.Discrete(1)
    rewards, values, ended = rng.normal(size=(20, 3)), rng.normal(size=(21, 3)), rng.random((20, 3)) < 0.2
    theirs = RolloutBuffer(20, space, space, "cpu", gae_lambda=0.9, gamma=0.97, n_envs=3)
    theirs.rewards[:], theirs.values[:], theirs.episode_starts[1:] = rewards, values[:-1], ended[:-1]
    theirs.compute_returns_and_advantage(torch.tensor(values[-1]), ended[-1])
    assert np.allclose(
        advantages(rewards, values[:-1], values[1:], ended, ended & False, 0.97, 0.9), theirs.advantages, atol=1e-5
    )


def test_bootstrapping_is_from_the_episodes_last_observation(monkeypatch):
    """With the step number as every state's value, next values must run 1, 2, 3, and never fall back to 0."""
    seen = []

    class StepNumberCritic(NumpyEngine):
        def rollout_values(self):
            return np.rint(self._inputs[..., 0] / self._scale[0] + self._mean[0])

        def values(self, observations):
            return observations[:, 0]

    monkeypatch.setattr(loop, "NumpyEngine", StepNumberCritic)
    monkeypatch.setattr(loop, "advantages", lambda *arguments: (seen.append(arguments), advantages(*arguments))[1])
    env, backend = (
        environment("odd_envs:Counter-v0", lengths=(99,), max_episode_steps=3),
        CleanPPO(CleanPPO.Config(envs=2, horizon=8)),
    )
    train_agent(backend, backend.build(env.spaces), Problem(env), StageRun(np.random.default_rng(0), steps=16))
    _, values, next_values, _, truncated, *_ = seen[0]
    assert truncated.any() and np.array_equal(next_values, values + 1)


@pytest.mark.parametrize("name", ["Hopper-v5", "Acrobot-v1"])
@pytest.mark.parametrize(("clip_value", "tether"), [(False, 0), (True, 3)])
def test_written_out_gradients_and_adam_equal_torchs(name, clip_value, tether):
    """Both engines learn from one rollout, in the same minibatches, far enough for ratios to be clipped."""
    env, config = (
        environment(name),
        CleanPPO.Config(envs=8, minibatch=32, epochs=4, entropy_weight=0.05, log_std=1.0, clip_value=clip_value),
    )
    ours, rng = CleanPPO(config).build(env.spaces), np.random.default_rng(0)
    states = random_play(env, 8).episodes.storage[:64].reshape(8, 8, -1)
    ours.normalizer.update(states.reshape(64, -1))
    theirs, first = copy.deepcopy(ours), copy.deepcopy(ours)
    fast, plain = (
        NumpyEngine(ours, config, PluginRun(StageRun(rng))),
        TorchEngine(theirs, config, PluginRun(StageRun(rng))),
    )
    fast.begin(8)
    actions = np.array([fast.act(time, states[time]) for time in range(8)])
    assert env.spaces.discrete or np.abs(actions).max() > 3  # log probabilities are of the unclipped actions
    with torch.no_grad():
        inputs = theirs.normalize(torch.tensor(states))
        plain._rows = [(inputs[time], torch.tensor(actions[time]), *theirs.heads(inputs[time])) for time in range(8)]
    assert np.allclose(fast.rollout_values(), plain.rollout_values(), atol=1e-5)

    gains, targets = rng.normal(size=(2, 64)).astype(np.float32)
    targets = gains + fast.rollout_values().ravel() if clip_value else targets
    cloning = CloningPenalty(first, tether)
    cloned = (cloning, env.spaces.to_unit(env.spaces.random_actions(64, rng))) if tether else None
    for engine in (fast, plain):
        rng.bit_generator.state = np.random.default_rng(1).bit_generator.state
        engine.update(gains, targets, 3e-3, 0.02, cloned)
    for mine, yours, before in zip(ours.parameters(), theirs.parameters(), first.parameters(), strict=True):
        assert (mine - before).abs().max() > 1e-3 and torch.allclose(mine, yours, atol=3e-5)


def test_ppo_learns_from_frames():
    env, rng = environment(frames=True, discrete=True), np.random.default_rng(0)
    settings = {
        "encoder": "small",
        "envs": 8,
        "horizon": 16,
        "minibatch": 64,
        "epochs": 2,
        "learning_rate": 1e-3,
        "gamma": 0.8,
    }
    backend, run = CleanPPO(CleanPPO.Config(**settings)), StageRun(rng, steps=2400)
    assert train_agent(backend, backend.build(env.spaces), Problem(env), run).true_return[-1] > 25


@pytest.mark.parametrize("kind", [SB3PPO, SB3SAC, CleanPPO])
def test_each_backend_goes_on_from_a_checkpoint(kind, tmp_path):
    env, backend = environment(), kind(kind.Config(**kind.check_settings))

    def train(stop):
        seen, run = (
            [],
            StageRun(np.random.default_rng(0), Machine(checkpoint_seconds=0), steps=384, checkpoint=tmp_path / "saved"),
        )

        def watch(done):
            seen.append(done)
            if done >= stop:
                raise StopTraining
            run.machine = Machine(checkpoint_seconds=0 if done % 128 == 0 else 1e9)

        train_agent(backend, backend.build(env.spaces), Problem(env), run, watch)
        return seen

    assert train(stop=256)[0] <= 128
    resumed = train(stop=999)
    assert 128 < resumed[0] <= 256 and resumed[-1] == 384


def test_the_floor_holds_the_noise_up_for_half_of_training_and_then_lets_it_fall():
    env = environment()
    # A bonus below zero drives the noise down as fast as it may go.
    config = CleanPPO.Config(envs=4, horizon=8, minibatch=8, learning_rate=0.05, anneal=False, least_log_std=-1)
    backend, seen = CleanPPO(config.model_copy(update={"entropy_weight": -50})), []
    policy, run = backend.build(env.spaces), StageRun(np.random.default_rng(0), steps=32 * 20)
    train_agent(backend, policy, Problem(env), run, lambda done: seen.append(policy.log_std.item()))
    assert seen[2:11] == [-1] * 9 and seen[15] == pytest.approx(-1 + np.log(0.5))


def test_the_discount_rises_as_foresight_says(monkeypatch):
    env, discounts = environment(), []
    monkeypatch.setattr(
        "drasrl_backends.ppo.backend.advantages", lambda *parts: discounts.append(parts[5]) or advantages(*parts)
    )
    backend = CleanPPO(CleanPPO.Config(envs=4, horizon=8, gamma=0.9, foresight=(1, 16)))
    train_agent(backend, backend.build(env.spaces), Problem(env), StageRun(np.random.default_rng(0), steps=128))
    assert discounts == pytest.approx([0.9, 0.95, 0.975, 0.9875])


@pytest.mark.parametrize("hide", [True, False])
def test_a_saved_ant_is_blind_to_contact_forces_only_with_hide_sparse(hide):
    """The first 27 of an ant's 105 values are positions and velocities."""
    env = environment("Ant-v5")
    backend = CleanPPO(CleanPPO.Config(envs=4, horizon=64, minibatch=64, epochs=1, hide_sparse=hide))
    trained, saved = backend.build(env.spaces), CleanPPO(CleanPPO.Config()).build(env.spaces)
    train_agent(backend, trained, Problem(env), StageRun(np.random.default_rng(0), steps=768))
    saved.load_state_dict(trained.state_dict())
    state = trained.normalizer.mean.numpy()[None]
    moved = np.abs(saved.act(state + np.eye(105, dtype=np.float32)) - saved.act(state)).max(axis=1) > 1e-6
    assert moved.tolist() == [True] * 27 + [not hide] * 78


def test_hide_sparse_refuses_to_hide_everything():
    normalizer = Normalizer(3)
    normalizer.hides_sparse = True
    with pytest.raises(JobError, match="would hide them all"):
        normalizer.update(np.eye(3))
