import numpy as np
import pytest

from drasrl_bench.base.seeds import draw_seeds, stream
from drasrl_bench.episodes.collect import add_noise, holding_actor
from support import environment, random_play


def test_parallel_evaluation_does_not_favour_short_episodes():
    env = environment("odd_envs:Counter-v0", lengths=(1, 100))
    env.parallel_episodes = 2
    assert random_play(env, 10).episodes.lengths.mean() == 50.5


def test_no_transition_or_window_joins_two_episodes():
    env = environment("odd_envs:Counter-v0")
    env.parallel_episodes = 1
    episodes, steps = random_play(env, 2).episodes, np.arange(6)
    assert episodes.states(steps)[:, 0].tolist() == [0, 1, 2, 0, 1, 2]
    assert episodes.states(steps, reached=True)[:, 0].tolist() == [1, 2, 3, 1, 2, 3]
    assert episodes.windows(steps, 3).tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 2], [3, 3, 3], [3, 3, 4], [3, 4, 5]]


def test_noise_levels_mean_what_they_say():
    spaces, rng, still = environment().spaces, np.random.default_rng(0), np.zeros((20_000, 1))
    assert (add_noise(spaces, still, np.full(20_000, 0.3), "uniform", rng) != 0).mean() == pytest.approx(0.3, abs=0.01)
    assert add_noise(spaces, still, np.full(20_000, 0.1), "gaussian", rng).std() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("name", "changes", "size"),
    [
        # Within ±2, the mean of |2u|·v² is 1/3. Of three discrete actions, a new draw repeats the old one in three.
        ("Pendulum-v1", 0.01, 1 / 3),
        ("Acrobot-v1", 0.01 * 2 / 3, 1),
    ],
)
def test_held_actions_last_a_hundred_steps_and_are_mostly_gentle(name, changes, size):
    act = holding_actor(environment(name).spaces, np.random.default_rng(0))
    actions = np.array([act(np.zeros((1000, 1))) for _ in range(500)])
    assert (actions[1:] != actions[:-1]).mean() == pytest.approx(changes, rel=0.05)
    assert np.abs(actions).mean() == pytest.approx(size, rel=0.1)


def test_seeds_and_stages_share_no_stream():
    drawn = [seed for job in (0, 1) for stage in ("policy", "evaluation") for seed in draw_seeds(stream(job, stage), 8)]
    assert len(set(drawn)) == 32
