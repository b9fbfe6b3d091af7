"""A reward that learns while its policy does."""

from pathlib import Path

import numpy as np
import pytest
import torch

from drasrl_backends import SB3PPO, SB3SAC, CleanPPO
from drasrl_bench import api, load_reward
from drasrl_bench.base import bundled
from drasrl_bench.training.agent import train_agent
from drasrl_bench.training.envs import Problem, RewardedEnv
from drasrl_bench.training.reward import TrainingReward
from drasrl_bench.training.rounds import Rounds
from drasrl_bench.training.shaping import Shaping
from drasrl_bench.training.stage_run import StageRun
from support import environment, interrupt_rl, plan_of, run_here, tiny_suite, write

TEMPLATE = (bundled("plugins/template") / "my_learner.py").read_text(encoding="utf-8")
UPDATING = """
class Updating(MyLearner):
    name = "updating"

    def update(self, model, data, run):
        {}

@api.hookimpl
def drasrl_bench_reward_learners():
    return [MyLearner, Updating]
"""


def updating(line):
    write("mine.py", TEMPLATE + UPDATING.format(line))
    methods = "{DRASRL: false, Once: {reward: {learner: my-learner}}, Rounds: {reward: {learner: updating}}}"
    return tiny_suite(f"plugins: [mine.py]\nunseen: false\nmethods: {methods}")


class Round(api.RewardModel):
    """Each step of the window is encoded as the number of updates so far, and the reward is their mean."""

    context = 3

    def __init__(self):
        super().__init__()
        self.register_buffer("number", torch.zeros(()))

    def encode(self, observations, actions):
        return self.number.expand(len(observations))

    def score(self, windows):
        return windows.mean(dim=1)


class Counting(api.RewardLearner):
    needs = ("recent",)

    def __init__(self):
        self.handed = []

    def update(self, model, data, run):
        self.handed.append(data.recent.episodes)
        model.number += 1


def train(backend, steps, **settings):
    env, learner = environment("odd_envs:Counter-v0", lengths=(5,)), Counting()
    plugin, run = (
        backend(backend.Config(**(backend.check_settings | settings))),
        StageRun(np.random.default_rng(0), steps=steps),
    )
    rounds = Rounds(learner, {}, lambda model: Shaping(), run, run.rng)
    train_agent(plugin, plugin.build(env.spaces), Problem(env, TrainingReward(Round(), env.spaces), rounds), run)
    return learner.handed


@pytest.mark.parametrize("backend", [CleanPPO, SB3PPO])
def test_each_rollout_is_paid_by_the_newest_reward_alone_and_handed_to_the_learner_once(backend, monkeypatch):
    paid, rewards = [], RewardedEnv.rewards
    monkeypatch.setattr(RewardedEnv, "rewards", lambda self: (paid.append(rewards(self)), paid[-1])[1])
    handed = train(backend, 64, envs=2, horizon=8, minibatch=16)
    sizes = [episodes.step_count for episodes in handed]
    assert len(handed) == 3 and sizes[1:] == [16] * len(sizes[1:])
    assert np.concatenate(paid).ravel()[: sum(sizes)].tolist() == np.arange(len(sizes)).repeat(sizes).tolist()
    for episodes in handed:  # this environment observes its step number and the action just taken
        steps = np.arange(episodes.step_count)
        before, reached = episodes.states(steps), episodes.states(steps, reached=True)
        assert np.array_equal(reached, np.column_stack([before[:, 0] + 1, episodes.actions]))


def test_sac_replays_no_reward_of_an_earlier_round(monkeypatch):
    from drasrl_backends.sb3_adapters import StoredBuffer

    batches, sample = [], StoredBuffer.sample
    monkeypatch.setattr(
        StoredBuffer, "sample", lambda *all, **named: (batches.append(sample(*all, **named)), batches[-1])[1]
    )
    train(SB3SAC, 80, learning_starts=10, buffer_size=50)
    rounds = [batch.rewards.unique().tolist() for batch in batches]
    assert all(len(numbers) == 1 for numbers in rounds) and rounds == sorted(rounds) and rounds[-1][0] >= 3


def test_a_backend_that_cannot_relabel_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(CleanPPO, "replay", "fixed")
    with pytest.raises(ValueError, match=r"'gail' changes its reward .* 'cleanrl-ppo' would go on replaying"):
        plan_of(tiny_suite(), "reward.learner=gail")


@pytest.mark.parametrize("backend", ["cleanrl-ppo", "sb3-ppo"])
def test_an_update_that_does_nothing_changes_no_weight(backend):
    results = run_here(updating("pass"), f"policy.backend={backend}")
    assert results["Once"].files["policy.safetensors"] == results["Rounds"].files["policy.safetensors"]
    assert results["Once"].quality == results["Rounds"].quality


def test_the_last_reward_is_saved_and_judged_and_what_was_logged_is_kept():
    results = run_here(updating("model.head.bias.data += 1; run.log(bias=model.head.bias[0])"))
    states, actions = np.zeros((2, 2)), [np.zeros(1)]
    first, last = (
        load_reward(f"results/tiny/Cart/{name}/seed-0", [*Path().glob("*.py")])(states, actions, shaped=False)
        for name in results
    )
    assert last - first == pytest.approx([3], abs=1e-5)  # 512 steps are four rollouts, and no update follows the last
    once, rounds = (np.array(result.quality.points["ranked"].learned) for result in results.values())
    assert rounds - once == pytest.approx(np.full(6, 3 * 50), abs=0.01)
    assert np.diff(results["Rounds"].logged["policy"]["bias"].values) == pytest.approx([1, 1], abs=1e-3)


def test_every_step_of_a_method_is_counted_by_stage(cli):
    small = "{learner: ssrr, airl_steps: 256, episodes: 1, snippets: 10, members: 1}"
    result = run_here(tiny_suite(f"methods: {{DRASRL: {{reward: {small}}}}}"))["DRASRL"]
    survey = 4 * (32 // 4 + 1)  # with which PPO first scales its observations
    assert result.env_steps["reward"] == survey + 256 + 3 * 50
    assert result.env_steps["policy"] == survey + 512 and result.env_steps["evaluation"] == 3 * 50
    total = sum(result.env_steps[stage] for stage in ("bc", "ranked", "reward", "policy"))
    assert f"DRASRL,env_steps,{total}" in cli("table", "results", "--metric", "env_steps", "--format", "csv")[1]


def test_on_mujoco_a_job_stopped_between_rounds_resumes_to_the_same_bits(monkeypatch):
    pytest.importorskip("mujoco.batch")
    suite = tiny_suite(
        """
        envs: {Cart: false, Hopper-v5: }
        methods: {DRASRL: {reward: {learner: airl, batch_size: 16}}}
        unseen: false
        """
    )
    expected = run_here(suite, out="calm")["DRASRL"]
    interrupt_rl(monkeypatch, lambda done: done < 512)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            run_here(suite, "compute.checkpoint_seconds=0")
    result = run_here(suite, "compute.checkpoint_seconds=0")["DRASRL"]
    for name in ("files", "returns", "curve", "quality", "env_steps", "logged", "warnings"):
        assert getattr(result, name) == getattr(expected, name)
