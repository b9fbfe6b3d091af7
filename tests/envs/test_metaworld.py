import sys
from importlib.util import find_spec

import numpy as np
import pytest

from drasrl_bench.episodes.collect import play
from support import environment, random_play

needs_it = pytest.mark.skipif(not find_spec("metaworld"), reason="needs Meta-World (tox -e manipulation)")


def test_without_it_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "drasrl_bench.envs.metaworld", raising=False)
    monkeypatch.setitem(sys.modules, "metaworld.env_dict", None)
    with pytest.raises(ValueError, match=r"\.\[manipulation\]"):
        environment("Meta-World/hammer-v3")


@needs_it
def test_a_seed_gives_the_same_episodes_and_each_episode_shows_a_new_goal():
    env = environment("Meta-World/window-open-v3")
    one, same, other = (random_play(env, seed=seed).episodes for seed in (0, 0, 1))
    goals = one.states(one.starts)[:, -3:]
    assert one.sha256() == same.sha256() != other.sha256() and one.lengths.tolist() == [200, 200]
    assert goals.any(axis=1).all() and not np.allclose(*goals)


@needs_it
@pytest.mark.filterwarnings("ignore:Constant")
def test_a_success_counts_although_it_is_undone():
    from metaworld.policies import ENV_POLICY_MAP

    expert, steps = ENV_POLICY_MAP["reach-v3"](), iter(range(200))

    def reach_and_leave(observations):
        return expert.get_action(observations[0])[None] if next(steps) < 120 else np.float32([[0, -1, 1, 0]])

    played = play(environment("Meta-World/reach-v3"), reach_and_leave, 1, np.random.default_rng(0))
    last = played.episodes.storage[-1]
    assert played.successes.tolist() == [True] and np.linalg.norm(last[:3] - last[-3:]) > 0.1
