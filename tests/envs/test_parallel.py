"""A slow environment steps in several processes, and gives what it does in one."""

import os

import pytest

from drasrl_bench.base import JobError
from drasrl_bench.runner.local import _rivals
from support import environment, plan_of, random_play, tiny_suite

SLOW = "odd_spaces:Slow-v0"


def processes(recording):
    return {numbers["process"][1] for numbers in recording.info}


@pytest.mark.parametrize("draws_globally", [False, True])
def test_the_number_of_cores_changes_no_step(draws_globally):
    env = environment(SLOW, draws_globally=draws_globally)
    one, three, two = (random_play(env, 7, threads=threads, keep_info="numbers") for threads in (1, 3, 2))
    assert one.episodes.sha256() == two.episodes.sha256() == three.episodes.sha256()
    assert one.rewards.tolist() == three.rewards.tolist() and len(set(one.episodes.storage[:, 1])) > 30
    assert [len(processes(each)) for each in (one, two, three)] == [1, 2, 3]
    assert processes(two) < processes(three)  # they are used again


def test_a_long_stage_leaves_a_core_only_to_others_of_its_like():
    demos, policy = plan_of(
        tiny_suite("methods: {DRASRL: false, A: {baseline: true-reward}}"), "policy.steps=1e5"
    ).missing[:2]
    assert (demos.steps, policy.steps) == (512, 100_000)
    assert [_rivals(policy, [demos, policy]), _rivals(policy, [policy, policy]), _rivals(demos, [demos, policy])] == [
        1,
        2,
        2,
    ]


def test_a_process_that_dies_is_blamed_on_the_environment():
    with pytest.raises(JobError, match="Slow-v0 ended its process, with status 7"):
        random_play(environment(SLOW, dies_elsewhere=os.getpid()), 2, threads=2)
