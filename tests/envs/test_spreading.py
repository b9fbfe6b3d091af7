"""A slow environment steps in several processes, and gives what it does in one."""

import os

import pytest

from drasrl_bench.errors import JobError
from support import environment, random_play

SLOW = "odd_spaces:Slow-v0"


def processes(recording):
    return {numbers["process"][1] for numbers in recording.info}


@pytest.mark.parametrize("draws_globally", [False, True])
def test_the_number_of_cores_changes_no_step(draws_globally):
    env = environment(SLOW, draws_globally=draws_globally)
    one, three, two = (random_play(env, 7, threads=threads, keep_info=True) for threads in (1, 3, 2))
    assert one.episodes.sha256() == two.episodes.sha256() == three.episodes.sha256()
    assert one.rewards.tolist() == three.rewards.tolist() and len(set(one.episodes.storage[:, 1])) > 30
    assert [len(processes(each)) for each in (one, two, three)] == [1, 2, 3]
    assert processes(two) < processes(three)  # they are used again


def test_a_process_that_dies_is_blamed_on_the_environment():
    with pytest.raises(JobError, match="Slow-v0 ended its process, with status 7"):
        random_play(environment(SLOW, dies_elsewhere=os.getpid()), 2, threads=2)
