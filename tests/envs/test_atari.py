import numpy as np
import pytest
from ale_py.vector_env import AtariVectorEnv

from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.episodes.collect import idle_actor, play
from drasrl_bench.training.envs import PlainEnv
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.reward import TrainingReward
from drasrl_learners import DRASRL
from support import cells, environment, random_play, run_here, tiny_suite

# Where each game draws its score on the 210 × 160 screen: first and last row, first and last column.
SCORES = {
    "BeamRider": (10, 18, 60, 108),
    "Breakout": (5, 14, 36, 80),
    "Pong": (1, 20, 16, 48),
    "Qbert": (6, 12, 34, 72),
    "Seaquest": (9, 16, 58, 106),
    "SpaceInvaders": (10, 19, 4, 64),
}


@pytest.mark.parametrize("game", SCORES)
def test_the_score_changes_on_real_frames_and_the_masked_frames_do_not_show_it(game):
    env, rng = environment(f"ALE/{game}-v5"), np.random.default_rng(0)
    simulator, (top, bottom, left, right) = env.simulator([0]), SCORES[game]
    area = np.s_[top * 84 // 210 : bottom * 84 // 210 + 1, left * 84 // 160 : right * 84 // 160 + 1]
    frames, scored_at = [], []
    while len(scored_at) < 2 or len(frames) < scored_at[-1] + 70:
        outcome = simulator.step(env.spaces.random_actions(1, rng))
        frames.append(outcome.next_observations[0, -1])
        if outcome.rewards[0] and len(scored_at) < 2:
            scored_at.append(len(frames))
    # Q*bert's score blinks, so what counts is a picture of the score that was never seen before the points came.
    earlier = {frame[area].tobytes() for frame in frames[: scored_at[-1] - 1]}
    after = next(frame for frame in frames[scored_at[-1] :] if frame[area].tobytes() not in earlier)
    assert not env.spaces.mask(np.array(frames))[:, *area].any()
    assert env.spaces.mask(after).any()


def test_frames_that_differ_only_in_score_and_lives_get_one_learned_reward():
    env = environment("ALE/Seaquest-v5")
    frames = env.simulator([0]).observations.repeat(3, axis=0)
    frames[1, :, 2:9], frames[1, :, 70:75], frames[2, :, 30:50] = 255, 255, 255
    model = DRASRL(DRASRL.Config(**DRASRL.defaults(env.spaces))).build(env.spaces)
    same, scored, other = (
        Labeller(TrainingReward(model, env.spaces), 3)
        .label([frames], np.zeros((1, 3), int), [frames], np.zeros((1, 3), bool))
        .raw[0]
    )
    assert same == pytest.approx(scored, abs=1e-7) and abs(same - other) > 1e-6


def test_returns_are_raw_scores_of_whole_games_while_rl_sees_lives_and_signs():
    env = environment("ALE/SpaceInvaders-v5")
    recording = random_play(env, 1)
    assert recording.rewards.max() >= 5 and env.training_rewards(recording.rewards).max() == 1
    assert recording.episodes.terminated.all()

    simulator, lost = env.simulator([recording.seed]), 0
    for action in recording.episodes.actions:
        outcome = simulator.step(np.array([action]))
        lost += outcome.life_lost[0]
    assert lost == 2 and outcome.terminated[0]  # the third life ends the game

    batch, rng = PlainEnv(env, 1, np.random.default_rng(0)), np.random.default_rng(1)
    while not (step := batch.step(env.spaces.random_actions(1, rng))).terminated[0]:
        pass
    assert np.array_equal(step.observations, step.reached)  # the first lost life: the game goes on


def test_a_breakout_policy_that_never_fires_loses_its_lives_and_ends():
    env = environment("ALE/Breakout-v5", max_episode_steps=1000)
    assert play(env, idle_actor(env.spaces), 2, np.random.default_rng(0)).episodes.terminated.all()
    batch = PlainEnv(env, 1, np.random.default_rng(0))
    assert sum(batch.step(np.zeros(1, int)).terminated[0] for _ in range(1000)) >= 5


def test_standing_still_and_firing_scores_what_the_docs_say_on_space_invaders():
    env, fire = environment("ALE/SpaceInvaders-v5"), 1
    recording = play(env, lambda observations: np.full(len(observations), fire), 1, np.random.default_rng(0))
    assert recording.rewards.sum() == 285


def test_the_clones_evaluation_games_are_all_different():
    suite = tiny_suite("""
        envs: {Cart: false, ALE/Breakout-v5: {kwargs: {max_episode_steps: 30}}}
        demos: {steps: 16}
        demonstrator: {encoder: small, envs: 2, horizon: 8}
        bc: {encoder: small, updates: 2, batch_size: 4}
        evaluation: {episodes: 4}
        methods:
          DRASRL: false
          Noisy: {baseline: bc, evaluation: {replay_noise: 0.05}}
          Plain: {baseline: bc, evaluation: {replay_noise: 0}}
        """)
    said = {name: " ".join(result.warnings) for name, result in run_here(suite).items()}
    assert "games are different" in said["Plain"] and "games are different" not in said["Noisy"]


def test_a_policy_that_samples_is_scored_on_its_own_actions():
    suite = tiny_suite("""
        envs: {Cart: false, ALE/Breakout-v5: {kwargs: {max_episode_steps: 500}}}
        demos: {steps: 16, count: 1}
        demonstrator: {encoder: small, envs: 2, horizon: 8}
        policy: {steps: 16, encoder: small, envs: 2, horizon: 8}
        evaluation: {episodes: 2}
        methods:
          DRASRL: false
          Default: {baseline: true-reward}
          Plain: {baseline: true-reward, evaluation: {noise: 0, replay_noise: 0}}
          Noisy: {baseline: true-reward, evaluation: {noise: 0.01}}
        """)
    actions = {name: result.clips["policy"]["actions"] for name, result in run_here(suite).items()}
    assert actions["Default"] == actions["Plain"] != actions["Noisy"]


@pytest.mark.parametrize("baseline, deterministic", [("bc", False), ("true-reward", True)])
def test_a_deterministic_policy_has_noise_even_in_a_game_that_repeats_none(baseline, deterministic):
    suite = tiny_suite(f"""
        envs: {{Cart: false, ALE/Breakout-v5: {{kwargs: {{max_episode_steps: 60}}}}}}
        demos: {{steps: 16, count: 1}}
        demonstrator: {{encoder: small, envs: 2, horizon: 8}}
        bc: {{encoder: small, updates: 2, batch_size: 4}}
        policy: {{steps: 16, encoder: small, envs: 2, horizon: 8}}
        evaluation: {{episodes: 1, deterministic: {deterministic}}}
        methods:
          DRASRL: false
          Replayed: {{baseline: {baseline}, evaluation: {{replay_noise: 0.3}}}}
          Noisy: {{baseline: {baseline}, evaluation: {{noise: 0.3, replay_noise: 0}}}}
          Plain: {{baseline: {baseline}, evaluation: {{replay_noise: 0}}}}
        """)
    actions = {name: result.clips["policy"]["actions"] for name, result in run_here(suite).items()}
    assert actions["Replayed"] == actions["Noisy"] != actions["Plain"]


def test_a_game_named_with_its_module_is_of_the_family():
    assert environment("ale_py:ALE/Pong-v5").spaces == environment("ALE/Pong-v5").spaces


def test_each_frame_is_stored_once_and_reads_back_as_the_stack_that_was_seen():
    env = environment("ALE/Pong-v5", max_episode_steps=40)
    recording = random_play(env, 1)
    episodes, simulator = recording.episodes, env.simulator([recording.seed])
    assert episodes.storage.shape == (episodes.step_count + 4, 84, 84) and episodes.storage.dtype == np.uint8
    for step, action in enumerate(episodes.actions):
        assert np.array_equal(episodes.states(np.array([step])), env.spaces.mask(simulator.observations))
        outcome = simulator.step(np.array([action]))
        assert np.array_equal(
            episodes.states(np.array([step]), reached=True), env.spaces.mask(outcome.next_observations)
        )
    assert outcome.truncated[0] and not np.array_equal(outcome.next_observations, outcome.observations)


def test_the_paper_suite_has_no_sticky_actions():
    def last_frame(simulator_step):
        return [simulator_step(np.array([2 + step % 2])) for step in range(60)][-1]

    (cell,) = cells("paper", envs=["Pong"], methods=["BC"])
    ours = cell.setup.environment.simulator([5])
    frames = {}
    for sticky in (0.0, 0.25):
        theirs = AtariVectorEnv("pong", 1, repeat_action_probability=sticky)
        theirs.reset(seed=5)
        frames[sticky] = last_frame(lambda actions, theirs=theirs: theirs.step(actions)[0])
    assert np.array_equal(last_frame(lambda actions: ours.step(actions).next_observations), frames[0.0])
    assert not np.array_equal(frames[0.0], frames[0.25])


def test_another_game_is_refused_until_it_has_mask_rows():
    with pytest.raises(ValueError, match="Give mask_rows"):
        environment("ALE/Freeway-v5")
    assert open_environment(EnvSpec(id="ALE/Freeway-v5", mask_rows=[[0, 5]])).spaces.mask_rows == ((0, 5),)
