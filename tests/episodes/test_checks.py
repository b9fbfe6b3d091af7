"""Files that fit the spaces and would mislead, and their sound twins."""

import shlex
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from drasrl_bench.episodes.checks import CHECKS, read_sound
from drasrl_bench.episodes.collect import play
from drasrl_bench.episodes.options import ReadOptions
from episodes.demo_files import environment, flat, last_steps, lengths_of, played

AFTER = slice(1, None)
FIVE = (100,) * 5


def check(arrays, name="Pendulum-v1", env=None, **options):
    np.savez("d.npz", **arrays)
    return read_sound(Path("d.npz"), env or environment(name), ReadOptions(**options))[1]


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
    with pytest.raises(
        ValueError, match=r"episode 1, step 60, column \d of .observations., and 1 more.*--map episode=take"
    ):
        check(arrays)
    assert check(arrays, map={"episode": "take"}) == []


@pytest.mark.parametrize(("shift", "cause"), [(1, "one step before each flag"), (-1, "one step after each flag")])
def test_a_flag_that_is_one_step_off(shift, cause):
    episodes = played("Pendulum-v1", seed=1)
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
    cause = "episode 1 has 60 steps, and the time limit is 50"
    with pytest.raises(ValueError, match=cause):
        check(arrays, env=env)
    assert cause in check(arrays | {"episode_lengths": [60]}, env=env)[0]


def test_rows_missing_inside_an_episode_are_reported():
    arrays = flat(played("MountainCar-v0", (200,)))
    (warning,) = check({key: np.delete(rows, slice(130, 145), 0) for key, rows in arrays.items()}, "MountainCar-v0")
    assert "jumps inside an episode (episode 1, step 130, column" in warning


def test_a_crash_is_no_jump():
    episodes = played("LunarLander-v3", (200,) * 30)
    assert sum(episode.terminated for episode in episodes) > 25
    assert check(flat(episodes, slice(None)) | {"episode_lengths": lengths_of(episodes)}, "LunarLander-v3") == []


def test_another_tasks_steps_do_not_replay():
    with pytest.raises(ValueError, match="do not follow Walker2d-v5's physics"):
        check(flat(played("HalfCheetah-v5", (60,))), "Walker2d-v5")


class Turntable(gym.Env):
    """A slide and an angle that wraps. Past 4 the slide may go `home`, and the angle with it."""

    def __init__(self, home=False, noise=0.0, reach=9, bound=1):
        self.home, self.noise = home, noise
        self.observation_space, self.action_space = (
            gym.spaces.Box(-reach, reach, (2,)),
            gym.spaces.Box(-bound, bound, (2,)),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform([-0.2, 0.5], [0.2, 5.5])
        return np.float32(self.state), {}

    def step(self, action):
        self.state = self.state + 0.03 * action + self.np_random.normal(0, self.noise, 2)
        self.state[1] %= 2 * np.pi
        return self.reset()[0] if self.home and self.state[0] > 4 else np.float32(self.state), 0.0, False, False, {}


gym.register("Turntable-v0", Turntable, max_episode_steps=200)


def turned(act, **kwargs):
    """What the environment itself makes of a controller, and that environment."""
    env, rng = environment("Turntable-v0", **kwargs), np.random.default_rng(0)
    episodes = play(env, lambda states: act(states) + rng.normal(0, 0.1, states.shape), 8, rng).episodes
    return {"observations": episodes.storage, "actions": episodes.actions, "episode_lengths": episodes.lengths}, env


def test_an_angle_that_wraps_is_no_jump():
    arrays, env = turned(lambda states: np.array([0, -0.9]))
    assert (np.diff(arrays["observations"][:, 1]) > 6).any() and check(arrays, env=env) == []


def test_stated_ends_are_believed_where_the_task_goes_back_to_its_start():
    arrays, env = turned(lambda states: np.array([0.9, 0]), home=True)
    (warning,) = check(arrays, env=env)
    assert "as it does at a reset (episode 1, step 1" in warning


@pytest.mark.parametrize("noise", [0.01, 0.1])
def test_a_controller_that_answers_noise_is_neither_shifted_nor_rescaled(noise):
    arrays, env = turned(lambda states: 5 * ([0, 3] - states), noise=noise, bound=100)
    assert check(arrays, env=env) == []


def test_an_environment_that_leaves_its_own_space_is_not_held_to_it():
    arrays, env = turned(lambda states: np.zeros(2), reach=2)
    assert (arrays["observations"] > 2).any(axis=1).mean() > 0.5 and check(arrays, env=env) == []


def standardised(name, lengths):
    arrays = flat(played(name, lengths)) | {"episode_lengths": lengths}
    states = arrays["observations"]
    return arrays | {"observations": (states - states.mean(axis=0)) / states.std(axis=0)}


def test_observations_outside_the_space_are_refused_and_can_be_accepted():
    arrays = standardised("MountainCar-v0", FIVE)
    cause = r"outside the observation space .* episode 1, step \d+, column 1 .*-0.07 and 0.07.*accept=\[observations\]"
    with pytest.raises(ValueError, match=cause):
        check(arrays, "MountainCar-v0")
    assert "outside the observation space" in check(arrays, "MountainCar-v0", accept=["observations"])[0]


def test_without_bounds_rescaled_observations_show_in_the_first_states():
    warnings = check(standardised("Reacher-v5", (50,) * 5), "Reacher-v5", accept=["dynamics"])
    assert "begin far from where the environment's do" in warnings[0]


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1", "FrozenLake8x8-v1", "ALE/Pong-v5"])
def test_a_state_that_never_moves_is_refused(name):
    env = environment(name)
    first, actions = env.simulator([0]).observations, env.spaces.random_actions(30, np.random.default_rng(0))
    first = first[:, [-1] * 4] if env.spaces.frames else first
    with pytest.raises(ValueError, match=r"the state never changes in 1 of 1 episodes \(from episode 1, step 1 on"):
        check({"observations": first.repeat(31, axis=0), "actions": actions}, name)


def test_one_value_that_never_moves_is_reported_and_a_goal_is_not():
    arrays = flat(played("Reacher-v5", (50,)))
    assert np.ptp(arrays["observations"][:, 4]) == 0 and check(arrays, "Reacher-v5") == []
    arrays["observations"][:, 8] = arrays["observations"][0, 8]
    assert "never changes in 1 of 1 episodes (from episode 1, step 1, column 8" in check(arrays, "Reacher-v5")[0]


def test_a_state_that_these_actions_do_not_move_is_sound():
    walking_into_a_wall = {"observations": np.zeros(31, int), "actions": np.zeros(30, int)}
    assert check(walking_into_a_wall, env=environment("FrozenLake-v1", is_slippery=False)) == []


@pytest.mark.parametrize(
    ("name", "factor", "advice"),
    [
        ("Pendulum-v1", 0.5, r"by about 2\.|stretch ±1"),
        ("MountainCarContinuous-v0", 0.02, "by about 50"),
        ("Reacher-v5", -1, "by about -1"),
        ("HalfCheetah-v5", 0.5, "by about 2"),
    ],
)
def test_actions_on_another_scale_are_refused_with_the_factor(name, factor, advice):
    arrays = flat(played(name, (50,) * 4)) | {"episode_lengths": [50] * 4}
    with pytest.raises(ValueError, match=rf"another scale.* episode \d, step \d+, column \d+ .*({advice})"):
        check(arrays | {"actions": factor * arrays["actions"]}, name)


def test_every_check_can_be_accepted_and_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/demonstrations.md").read_text(encoding="utf-8")
    assert all(f"| `{name}` |" in manual for name in ReadOptions(accept=[each.__name__ for each in CHECKS]).accept)


def test_the_way_past_a_refusal_works_as_it_is_printed(cli):
    Path("d.csv").write_text("run,cos,sin,speed,action\n" + "".join(f"a,1,0,{9 + n},0\n" for n in range(4)))
    command = ("demos", "check", "d.csv", "--env", "Pendulum-v1", "--map", "obs=cos,sin,speed", "--map", "episode=run")
    status, out, _ = cli(*command)
    assert status == 1 and "episode 1 ('a'), step 1, column 'speed'" in out
    status, out, _ = cli(*command, *shlex.split(out.rpartition(" add ")[2].rstrip(".\n")))
    assert status == 0 and out.endswith("Usable, with 1 warning\n")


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
