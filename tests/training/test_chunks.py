from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import drasrl_bench
from drasrl_bench.api import Episodes
from drasrl_bench.commands.export.onnx import export
from drasrl_bench.commands.trained_folder import TrainedFolder
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.chunks import chunks_from, suitable_chunk
from drasrl_bench.episodes.collect import play
from drasrl_bench.training import shifting
from drasrl_bench.training.clones import ChunkClone, CloneSettings
from support import ROOT, cells, environment, interrupt_rl, run_here, tiny_suite, write

ARM = '''
import gymnasium as gym
import numpy as np


class Arm(gym.Env):
    """An action is the position to go to. The reward is the step's length, and the episode ends at the goal."""

    observation_space, action_space = gym.spaces.Box(-2, 2, (1,)), gym.spaces.Box(-2, 2, (1,))

    def __init__(self, goal=1):
        self.goal = goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, -0.5)
        return np.float32([self.place]), {}

    def step(self, action):
        before, self.place = self.place, 0.5 * (self.place + float(action[0]))
        arrived = self.place > self.goal
        return np.float32([self.place]), self.place - before, arrived, False, {"is_success": arrived}


gym.register("Arm-v0", entry_point=Arm, max_episode_steps=60)
'''
SAC = "backend: sac, hidden: [32], batch_size: 64, warm_up_steps: 64, warm_up_updates: 50, steps_per_update: 1"


@pytest.fixture
def arm(monkeypatch):
    """Its demonstrations move 0.025 a step on average, which is too slow to arrive in most episodes."""
    write("arm.py", ARM)
    monkeypatch.syspath_prepend(Path.cwd())
    env, rng = environment("arm:Arm-v0"), np.random.default_rng(0)
    npz.save(Path("arm.npz"), play(env, lambda places: places + rng.normal(0.05, 0.02, places.shape), 20, rng))
    return env


def arm_suite(policy, method="{}"):
    return tiny_suite(f"""
        action_chunk: auto
        unseen: false
        bc: {{updates: 300}}
        policy: {{init: bc, {policy}}}
        envs: {{Cart: false, Arm: {{id: "arm:Arm-v0", demos: {{path: arm.npz}}}}}}
        methods: {{DRASRL: {method}}}
    """)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(1, 12))
@settings(max_examples=30, derandomize=True)
def test_a_chunk_stays_within_its_episode(lengths, chunk):
    count = sum(lengths)
    never = np.zeros(len(lengths), bool)
    episodes = Episodes(np.zeros((count + len(lengths), 1)), np.zeros((count, 1)), np.array(lengths), never)
    ahead, within = chunks_from(episodes, np.arange(count), chunk)
    assert (episodes.episode_of[ahead] == episodes.episode_of[:, None]).all()
    assert within.sum(axis=1).tolist() == [min(chunk, left) for length in lengths for left in range(length, 0, -1)]


def test_an_episode_begins_with_a_new_chunk():
    env = environment(max_episode_steps=5)
    env.parallel_episodes = 2
    played = play(env, lambda states: np.tile([[0.25], [0.5], [0.75]], (2, 1, 1)), 4, np.random.default_rng(0))
    assert played.episodes.actions.ravel().tolist() == [0.25, 0.5, 0.75, 0.25, 0.5] * 4


def test_the_clone_follows_the_member_that_moves_farthest():
    clone = ChunkClone(environment().spaces, CloneSettings(action_chunk=2, members=3, hidden=[4]))
    clone.weights[-1].data[:] = 0
    clone.biases[-1].data[:] = torch.tensor([[[0.9, 0.9]], [[0.2, -0.3]], [[0.0, 0.4]]])
    assert clone.act(np.zeros((1, 2), np.float32)).ravel() == pytest.approx([0.2, -0.3])


def test_auto_takes_chunks_for_targets_and_not_for_smooth_feedback(arm):
    assert suitable_chunk(npz.load(Path("arm.npz")).episodes, arm.spaces) == 8
    cart, rng = environment(odometer=True), np.random.default_rng(0)
    braking = play(cart, lambda states: 0.9 - states[:, 1:], 20, rng).episodes
    assert np.corrcoef(braking.actions.reshape(20, -1)[0, :-8], braking.actions.reshape(20, -1)[0, 8:])[0, 1] > 0.9
    assert suitable_chunk(braking, cart.spaces) == 1


def test_auto_leaves_the_shipped_tasks_at_one():
    for file in (*ROOT.glob("suites/demos/*.npz"), *ROOT.glob("suites/demos/manipulation/*.npz")):
        episodes = npz.load(file).episodes
        layout = environment().spaces.layout.model_copy(update={"shape": episodes.storage.shape[1:]})
        assert suitable_chunk(episodes, environment().spaces.model_copy(update={"layout": layout})) == 1, file


@pytest.mark.parametrize(
    ("assignments", "cause"),
    [(["kwargs.discrete=true", "policy.init=bc"], "needs continuous actions"), ([], "Set policy.init to bc")],
)
def test_chunks_that_cannot_work_are_refused(assignments, cause):
    with pytest.raises(ValueError, match=cause):
        run_here(tiny_suite(), "action_chunk=4", *assignments)


def test_shifts_beat_the_clone_and_travel_with_it(arm):
    small = ["bc.updates=500", "bc.hidden=[32]", "reward.iterations=10", "policy.steps=8000", "policy.hidden=[32]"]
    small += ["policy.warm_up_steps=200", "policy.steps_per_update=1", "policy.batch_size=64"]
    learned = drasrl_bench.learn(env="arm:Arm-v0", demos="arm.npz", out="out", set=small, debug=True)
    assert learned.verdict == "better" and learned.policy.model.chunk == learned.clone.model.chunk == 8
    export(TrainedFolder(Path("out")), Path("ship"), False)
    start, policy = np.float32([-0.7]), learned.policy
    chunk = onnxruntime.InferenceSession("ship/policy.onnx").run(None, {"observations": start[None]})[0][0]
    assert np.array([policy(start) for _ in range(8)]) == pytest.approx(chunk, abs=1e-5) and chunk[-1] > chunk[0]
    policy(start)
    policy.reset()
    assert policy(start) == pytest.approx(chunk[0], abs=1e-5)


def test_without_a_simulator_the_clone_has_chunks_too(arm):
    for name, more, chunk in (("auto", [], 8), ("three", ["action_chunk=3"], 3)):
        learned = drasrl_bench.learn(
            demos="arm.npz", out=name, set=["bc.updates=300", "bc.members=1", "reward.updates=2", *more]
        )
        ahead = learned.policy.model.act(places := np.linspace(-0.5, 0.2, 50, dtype=np.float32)[:, None])
        assert (ahead[..., 0] - places).mean(axis=0) == pytest.approx(0.05 + 0.025 * np.arange(chunk), abs=0.02)


def test_a_chunks_reward_is_the_mean_of_its_own_episodes_steps(arm, monkeypatch):
    """The true reward is the distance covered, so a chunk earns an eighth of the distance between its two states."""
    seen, rewards = [], shifting.ShiftEnv.rewards
    monkeypatch.setattr(shifting.ShiftEnv, "rewards", lambda env: seen.append((env, given := rewards(env))) or given)
    run_here(arm_suite(f"{SAC}, steps: 2048", "false, RL: {baseline: true-reward}"), "kwargs.goal=0.65")
    replay, given = seen[0][0].replay, np.concatenate([given for _, given in seen]).ravel()
    steps = np.arange(len(replay))
    moved = (replay.states(steps, reached=True) - replay.states(steps)).ravel()
    assert len(steps) == 256 and replay.terminated.any() and (replay.following[replay.terminated] < 0).all()
    assert given == pytest.approx(moved / 8, abs=1e-6) and replay.rewards(steps) == pytest.approx(given, abs=1e-6)


@pytest.mark.parametrize("backend", ["cleanrl-ppo", "sb3-ppo", "sb3-sac"])
def test_every_backend_learns_shifts(arm, backend):
    suite = arm_suite(f"backend: {backend}, steps: 2048", "{feedback: {judge: simulated, answers: 6, rounds: 2}}")
    result = run_here(suite, "reward.judged_updates=2")["DRASRL"]
    assert result.curve.steps[-1] == pytest.approx(2048, abs=250) and result.feedback.answers == 6
    assert cells(suite)[0].setup.settings["bc"]["action_chunk"] == 8


def test_shifts_resume_to_the_same_bits(monkeypatch):
    more = f"action_chunk: 8\nunseen: false\npolicy: {{{SAC}, init: bc, steps: 2048}}"
    suite = tiny_suite(f"envs: {{Cart: false, Hopper-v5: }}\n{more}")
    expected = run_here(suite, out="calm")["DRASRL"]
    interrupt_rl(monkeypatch, lambda done: done == 1024)
    with pytest.raises(KeyboardInterrupt):
        run_here(suite, "compute.checkpoint_seconds=0")
    result = run_here(suite)["DRASRL"]
    assert (result.files, result.curve, result.warnings) == (expected.files, expected.curve, expected.warnings)
