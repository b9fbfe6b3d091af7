"""On a GPU or, where there is none, on `simulated_gpu`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import drasrl_bench
from drasrl_backends import CleanPPO
from drasrl_bench.api import JobError, LearnerData, RewardLearner, RewardModel
from drasrl_bench.checking import device_findings
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.runner.devices import prepare_machine
from drasrl_bench.runner.failures import explain
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.stage_run import Machine, PluginRun, StageRun
from drasrl_learners import DRASRL, DREX, Progress
from support import environment, random_play, run_here, tiny_suite

pytestmark = pytest.mark.cuda
DEVICE = "cuda:0"
real_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU is visible")


def gpu_run(steps=0):
    machine = prepare_machine(DEVICE, Compute(bfloat16=torch.cuda.is_bf16_supported()), 1)
    return StageRun(np.random.default_rng(0), machine, steps=steps)


@pytest.mark.parametrize(
    ("learner", "settings"), [(DRASRL, {}), (DREX, {}), (DRASRL, {"rise_window": 8}), (Progress, {})]
)
@pytest.mark.parametrize("frames", [False, True])
def test_rewards_agree_with_the_cpu(learner, settings, frames):
    env = environment(frames=frames, discrete=frames)
    episodes = random_play(env, 1).episodes
    model = learner(learner.Config(**learner.defaults(env.spaces) | settings)).build(env.spaces).eval()
    expected = model.label(episodes)
    assert np.allclose(gpu_run().place(model).label(episodes), expected, atol=1e-4)
    states = list(episodes.storage[:, None])
    streamed = Labeller(TrainingReward(model, env.spaces), 1).label(
        states[:-1], episodes.actions[:, None], states[1:], np.zeros((50, 1), bool)
    )
    assert np.allclose(streamed.raw[:, 0], expected, atol=1e-4)


def test_progress_trains_on_a_game_and_agrees_with_the_cpu():
    env = environment("ALE/Breakout-v5", max_episode_steps=30)
    played = replace(random_play(env, 3).episodes, noise_levels=np.arange(3.0), still=np.arange(3) == 2)
    learner, run = Progress(Progress.Config(**Progress.defaults(env.spaces) | {"updates": 2})), gpu_run()
    model = run.place(learner.build(env.spaces))
    learner.fit(model, LearnerData(learner.needs, demos=lambda: played, ranked=lambda: played), PluginRun(run))
    there = model.eval().label(played)
    assert there.any() and np.allclose(model.cpu().label(played), there, atol=1e-2)


@pytest.mark.parametrize(("first", "second"), [(DEVICE, "cpu"), ("cpu", DEVICE)])
def test_what_one_device_trained_the_other_loads(first, second):
    settings = tiny_suite(), "kwargs.frames=true", "kwargs.discrete=true"
    run_here(*settings, device=first, until="quality")
    result = run_here(*settings, device=second)["DRASRL"]
    assert result.stages["reward"].cached and not result.stages["policy"].cached
    assert torch.cuda.get_device_name(DEVICE) in result.versions["device"] and "cpu" in result.versions["device"]
    env = environment(frames=True, discrete=True).make()
    assert env.action_space.contains(drasrl_bench.load_policy("results/tiny/Cart/DRASRL/seed-0")(env.reset()[0]))


METHODS = {
    "sb3-ppo": "{reward: {learner: drex}, policy: {backend: sb3-ppo}}",
    "sb3-sac": "{reward: {learner: drex}, policy: {backend: sb3-sac, steps: 200, learning_starts: 100, envs: 1}}",
    "sac": "{reward: {learner: drex}, policy: {backend: sac, steps: 200, warm_up_steps: 64, warm_up_updates: 4}}",
    "ssrr": "{reward: {learner: ssrr, airl_steps: 4000, episodes: 1, snippets: 20}}",
    "gail": "{reward: {learner: gail}}",
    "airl": "{reward: {learner: airl}}",
    "progress": "{reward: {learner: progress, rise_window: 4}}",
    "order": "{reward: {learner: order}, demos: {scores: returns}}",
    "judged": "{reward: {learner: trex, judged_updates: 5}, feedback: {judge: simulated, answers: 6, rounds: 2}}",
    "chunks": "{bc: {action_chunk: 4}, policy: {init: bc}}",
    "cautious": "{reward: {learner: drasrl}, caution: {doubt: 1, tether: 1}, policy: {init: bc}}",
}


@pytest.mark.parametrize("name", METHODS)
def test_each_kind_of_method_runs_and_its_policy_acts_on_the_cpu(name):
    result = run_here(tiny_suite(f"methods:\n  DRASRL: false\n  It: {METHODS[name]}"), device=DEVICE)["It"]
    assert result.versions["device"] == torch.cuda.get_device_name(DEVICE) and np.isfinite(result.returns).all()
    env = environment().make()
    assert env.action_space.contains(drasrl_bench.load_policy("results/tiny/Cart/It/seed-0")(env.reset()[0]))


@real_gpu
@pytest.mark.parametrize("frames", [False, True])
def test_a_short_run_learns(frames):
    env = environment(frames=frames, discrete=frames)
    backend = CleanPPO(CleanPPO.Config(envs=8, horizon=16, minibatch=64, epochs=2, gamma=0.8))
    assert train_agent(backend, backend.build(env.spaces), Problem(env), gpu_run(10_000)).true_return[-1] > 25


@real_gpu
def test_running_out_of_memory_names_what_to_lower():
    with pytest.raises(torch.OutOfMemoryError) as caught:
        torch.empty(2**42, dtype=torch.uint8, device=DEVICE)
    assert "The GPU ran out of memory" in explain(caught.value) and "ranked.episodes" in explain(caught.value)


def test_those_methods_hold_every_learner_and_backend():
    assert not [entry.name for entry in Registry().entries if entry.name not in f"{METHODS} cleanrl-ppo"]


def test_every_logged_value_is_kept_and_a_nan_among_the_last_fails():
    run = gpu_run()
    loss = torch.zeros((), device=DEVICE)
    for _ in range(3):
        PluginRun(run).log(loss=loss.add_(1))
    assert run.logbook.series()["loss"].values == [1, 2, 3]
    PluginRun(run).log(loss=loss * np.nan)
    with pytest.raises(JobError, match="loss is NaN"):
        run.logbook.series()


def test_a_checkpoint_of_the_cpu_does_not_resume_on_a_gpu_unannounced(tmp_path):
    first = StageRun(np.random.default_rng(0), Machine(checkpoint_seconds=0), checkpoint=tmp_path / "checkpoint")
    first.resume({})
    first.advance(5)
    second = StageRun(np.random.default_rng(0), gpu_run().machine, checkpoint=first.checkpoint)
    assert second.resume({}) == 5 and "not exactly" in second.logbook.warnings[0]


def test_a_checkpoint_restores_the_generator_of_the_gpu(tmp_path):
    machine = replace(gpu_run().machine, checkpoint_seconds=0)
    first, second = (StageRun(np.random.default_rng(0), machine, checkpoint=tmp_path / "checkpoint") for _ in range(2))
    first.resume({})
    first.advance(5)
    saved = torch.cuda.get_rng_state(DEVICE)
    other = saved.clone()
    other[0] += 1  # the seed's first byte
    torch.cuda.set_rng_state(other, DEVICE)
    assert not torch.equal(torch.cuda.get_rng_state(DEVICE), saved)
    assert second.resume({}) == 5 and torch.equal(torch.cuda.get_rng_state(DEVICE), saved)


@pytest.mark.parametrize(
    ("line", "sound"),
    [
        ("observations[:, 0] * self.scale", True),
        ("observations[:, 0] * torch.ones(len(observations))", False),
        ("torch.as_tensor(observations.numpy()[:, 0])", False),
    ],
)
def test_the_check_takes_a_model_without_parameters_and_finds_a_tensor_on_the_cpu(line, sound):
    class Model(RewardModel):
        def __init__(self):
            super().__init__()
            self.register_buffer("scale", torch.ones(1))

        def encode(self, observations, actions):
            return eval(line)

    class Fixed(RewardLearner):
        observations, actions = ("vectors",), ("continuous",)

        def build(self, spaces):
            return Model()

        def fit(self, model, data, run):
            model.scale.fill_(2)

    (finding,) = device_findings(Fixed, DEVICE)
    assert (finding.problem is None) == sound, finding


def test_plugins_check_takes_a_device(cli, monkeypatch):
    monkeypatch.setattr("drasrl_bench.checking.findings", lambda cls: iter(()))
    status, out, _ = cli("plugins", "check", "sac", "--device", "cuda")
    assert status == 0 and "ok      on cuda:0, vectors, continuous actions" in out
