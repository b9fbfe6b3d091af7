"""Files that fit the spaces and would mislead, and their sound twins."""

from pathlib import Path

import numpy as np
import pytest

from drasrl_bench.episodes.checks import require_sound
from drasrl_bench.episodes.options import ReadOptions
from episodes.demo_files import environment, flat, last_steps, lengths_of, played

AFTER = slice(1, None)
FIVE = (100,) * 5


def check(arrays, name="Pendulum-v1", env=None, **options):
    np.savez("d.npz", **arrays)
    return require_sound(Path("d.npz"), env or environment(name), ReadOptions(**options))


@pytest.mark.parametrize(
    "name", ["CartPole-v1", "Pendulum-v1", "MountainCar-v0", "Acrobot-v1", "LunarLander-v3", "Reacher-v5", "Hopper-v5"]
)
def test_observations_logged_after_the_action_are_caught_and_can_be_read(name):
    episodes = played(name, (50,) * 5 if name == "Reacher-v5" else FIVE)
    marks = {"episode_lengths": lengths_of(episodes)}
    assert check(flat(episodes) | marks, name) == []
    with pytest.raises(ValueError, match=r"recorded after its row's action.*demos\.observed=after"):
        check(flat(episodes, AFTER) | marks, name)
    assert check(flat(episodes, AFTER) | marks, name, observed="after") == []


def test_sound_data_read_as_logged_after_is_caught():
    episodes = played("CartPole-v1", FIVE)
    with pytest.raises(ValueError, match=r"leave out demos\.observed=after"):
        check(flat(episodes) | {"episode_lengths": lengths_of(episodes)}, "CartPole-v1", observed="after")


def test_observations_that_are_noise_raise_no_alarm():
    rng = np.random.default_rng(0)
    arrays = {"observations": rng.uniform(-9, 9, (200, 2)), "actions": rng.uniform(-1, 1, 200)}
    assert check(arrays, "NoisePlane-v0") == []


def test_unmarked_episodes_are_refused_with_the_map_that_reads_them():
    arrays = flat(played("Pendulum-v1", seed=1)) | {"take": np.repeat([1, 2, 3], [60, 45, 30])}
    with pytest.raises(ValueError, match=r"jumps after steps 60 and 105 .*--map episode=take"):
        check(arrays)
    assert check(arrays, map={"episode": "take"}) == []


@pytest.mark.parametrize(("shift", "cause"), [(1, "one step before each flag"), (-1, "one step after each flag")])
def test_a_flag_that_is_one_step_off(shift, cause):
    episodes = played("Pendulum-v1")
    timeouts = np.isin(np.arange(135), np.array([59, 104]) + shift)
    with pytest.raises(ValueError, match=cause):
        check(flat(episodes) | {"timeouts": timeouts})


def test_a_flag_that_stays_on_is_refused_and_can_be_left_out():
    ends = last_steps(episodes := played("Pendulum-v1"))
    arrays = flat(episodes) | {"timeouts": ends, "terminals": ends | np.roll(ends, -1) | np.roll(ends, -2)}
    with pytest.raises(ValueError, match=r"'terminals' stays on.*6 one-step episodes.*--map terminated="):
        check(arrays)
    assert check(arrays, map={"terminated": []}) == []


def test_an_episode_beyond_the_time_limit_is_refused_unless_the_file_marks_it():
    arrays, env = flat(played("Pendulum-v1")[:1]), environment("Pendulum-v1", max_episode_steps=50)
    cause = "an episode has 60 steps, and the time limit is 50"
    with pytest.raises(ValueError, match=cause):
        check(arrays, env=env)
    assert cause in check(arrays | {"episode_lengths": [60]}, env=env)[0]


def test_rows_missing_inside_an_episode_are_reported():
    arrays = flat(played("MountainCar-v0", (200,)))
    (warning,) = check({key: np.delete(rows, slice(130, 145), 0) for key, rows in arrays.items()}, "MountainCar-v0")
    assert "jumps after step 130, inside an episode" in warning


def test_a_crash_is_no_jump():
    episodes = played("LunarLander-v3", (200,) * 30)
    assert sum(episode.terminated for episode in episodes) > 25
    assert check(flat(episodes, slice(None)) | {"episode_lengths": lengths_of(episodes)}, "LunarLander-v3") == []


def test_another_tasks_steps_do_not_replay():
    with pytest.raises(ValueError, match="do not follow Walker2d-v5's physics"):
        check(flat(played("HalfCheetah-v5", (60,))), "Walker2d-v5")


def test_the_command_describes_a_file_and_takes_a_map(cli):
    np.savez("d.npz", **flat(episodes := played("Pendulum-v1")), take=np.repeat([1, 2, 3], [60, 45, 30]))
    command = ("demos", "check", "d.npz", "--env", "Pendulum-v1")
    status, out, _ = cli(*command)
    assert status == 1 and "FAILED: the state jumps" in out
    for flags in (["--map", "episode=take"], ["--set", "demos.map.episode=take"]):
        status, out, _ = cli(*command, *flags)
        assert status == 0 and "episodes: 3, with 135 steps" in out and "from 'take'" in out and out.endswith("OK\n")
        assert f"returns:  mean {np.mean([episode.rewards.sum() for episode in episodes]):.1f}" in out


def test_the_command_reads_observations_logged_after_the_action(cli):
    np.savez("d.npz", **flat(played("Pendulum-v1", FIVE), AFTER), episode_lengths=FIVE)
    status, out, _ = cli("demos", "check", "d.npz", "--env", "Pendulum-v1", "--set", "demos.observed=after")
    assert status == 0 and "episodes: 5, with 495 steps" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.npz"], "no such file"),
        (["d.npz", "--set", "demos.observed=later"], "'before' or 'after'"),
        (["d.npz", "--set", "policy.steps=1"], "unknown key 'policy' for --set"),
    ],
)
def test_the_command_refuses_bad_input(cli, arguments, cause):
    status, _, err = cli("demos", "check", *arguments, "--env", "Pendulum-v1")
    assert status == 2 and cause in err
