import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from episodes.demo_files import read

LENGTHS = st.lists(st.integers(2, 6), min_size=1, max_size=6)
in_one_folder = settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])


def counts(lengths):
    return np.concatenate([np.arange(length) for length in lengths])


def ends(lengths):
    return np.roll(counts(lengths) == 0, -1)


MARKS = {
    "episode_lengths": lambda lengths: lengths,
    "lengths": np.float32,
    "episode_ends": np.cumsum,
    "episode_starts": lambda lengths: np.cumsum(lengths) - lengths,
    "indices": lambda lengths: np.cumsum(lengths)[:-1],
    "traj_id": lambda lengths: np.repeat(-np.arange(len(lengths)), lengths),
    "episode": lambda lengths: np.repeat(list("fedcba")[: len(lengths)], lengths),
    "timestep": counts,
    "is_first": lambda lengths: counts(lengths) == 0,
    "is_last": ends,
    "is_terminal": ends,
    "dones": lambda lengths: np.float32(ends(lengths))[:, None],
}


def numbered(rows):
    return np.arange(rows)[:, None] * [1, 1]


@pytest.mark.parametrize("name", MARKS)
@in_one_folder
@given(lengths=LENGTHS, last_states=st.booleans())
def test_each_spelling_cuts_the_same_episodes(name, lengths, last_states):
    rows = sum(lengths) + last_states * len(lengths)
    np.savez("d.npz", observations=numbered(rows), actions=np.zeros(sum(lengths)), **{name: MARKS[name](lengths)})
    demos = read("d.npz")
    assert demos.lengths.tolist() == lengths
    assert demos.recording.episodes.storage[:, 0].tolist() == list(range(rows))


@pytest.mark.parametrize("observed", ["before", "after"])
@in_one_folder
@given(lengths=LENGTHS)
def test_every_transition_is_one_that_the_file_holds(observed, lengths):
    """Each observation, action and reward holds its row's number."""
    rows = np.arange(sum(lengths))
    np.savez("d.npz", observations=numbered(len(rows)), actions=rows / 64, rewards=rows, episode_lengths=lengths)
    recording = read("d.npz", observed=observed).recording
    episodes, steps = recording.episodes, np.arange(recording.episodes.step_count)
    before, reached = episodes.states(steps)[:, 0], episodes.states(steps, reached=True)[:, 0]
    assert before.tolist() == rows[~ends(lengths)].tolist() and (reached == before + 1).all()
    own_rows = (reached if observed == "after" else before).tolist()
    assert (64 * episodes.actions[:, 0]).tolist() == own_rows == recording.rewards.tolist()


def test_an_episode_ends_at_either_flag_and_the_tail_is_kept():
    flags = {"terminals": [0, 1, 0, 0, 0, 0, 0], "timeouts": [0, 0, 0, 0, 1, 0, 0]}
    np.savez("d.npz", observations=numbered(10), actions=np.zeros(7), **flags)
    episodes = read("d.npz").recording.episodes
    assert (episodes.lengths.tolist(), episodes.terminated.tolist()) == ([2, 3, 2], [True, False, False])


def test_a_flag_at_the_time_limit_is_no_ending_by_the_task():
    np.savez("d.npz", observations=numbered(205), actions=np.zeros(203), terminals=ends([200, 3]))
    assert read("d.npz").recording.episodes.terminated.tolist() == [False, True]


def test_ends_given_as_last_rows_are_read_with_a_warning():
    np.savez("d.npz", observations=numbered(5), actions=np.zeros(5), episode_ends=[2, 4])
    demos = read("d.npz")
    assert demos.lengths.tolist() == [3, 2] and "each episode's last row" in demos.warnings[0]


def test_scores_stay_with_their_episodes_when_one_is_left_out():
    marks = {"episode_lengths": [2, 1, 2], "episode_scores": [7, 8, 9]}
    np.savez("d.npz", observations=numbered(5), actions=np.zeros(5), **marks)
    demos = read("d.npz")
    assert demos.scores[demos.kept].tolist() == [7, 9] and "1 of the episodes" in demos.warnings[0]


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ({"episode": [0, 1, 0, 1]}, "step 3 is out of order"),
        ({"episode": [0, 0, 0, 0], "steps": [4, 4, 4, 4]}, "step 2 is out of order.*--map step="),
        ({"steps": [4, 4, 4, 4]}, "ends come from 'steps'"),
        ({"episode": [0, 1]}, "--map episode_lengths=NAME"),
        ({"episode_ends": [3, 2, 4]}, "must cut the 4 actions"),
        ({"dones": [1, 1, 1, 1]}, "'dones' stays on"),
    ],
)
def test_marks_that_make_no_sense(marks, cause):
    np.savez("d.npz", observations=numbered(4), actions=np.zeros(4), **marks)
    with pytest.raises(ValueError, match=cause):
        read("d.npz")
