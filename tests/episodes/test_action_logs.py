from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from drasrl_bench.base import InputError, JobError
from drasrl_bench.episodes.action_logs import ActionLog
from support import ROOT, environment, plan_of, random_play, run_here, tiny_suite, write


def test_a_suite_judges_its_reward_on_the_logged_episodes_and_trains_no_agent():
    played = [random_play(environment(), 9, seeds=seeds) for seeds in (range(1, 10), range(11, 20))]
    ActionLog.of([*range(1, 10), *range(11, 20)], played).save(Path("log.npz"))
    result = run_here(suite := tiny_suite("unseen: {path: log.npz}"), until="quality")["DRASRL"]
    assert result.quality.points["unseen"].true == pytest.approx([*played[0].returns, *played[1].returns], abs=0.01)
    assert plan_of(suite).jobs[0].nodes["unseen"].steps == 0


def test_a_game_that_another_machine_played_gives_its_score_again():
    log, game = ActionLog.load(ROOT / "suites/demos/atari/Qbert-v5-unseen.npz"), environment("ALE/Qbert-v5")
    first = ActionLog(log.seeds[:1], log.lengths[:1], log.returns[:1], log.actions[: log.lengths[0]])
    assert next(first.replayed(game)).returns == log.returns[0] > 0
    with pytest.raises(JobError, match="not the same environment"):
        next(replace(first, actions=np.ones_like(first.actions)).replayed(game))


def test_another_file_is_refused_before_any_work():
    write("log.npz", "text")
    with pytest.raises(InputError, match="episode_seeds"):
        plan_of(tiny_suite("unseen: {path: log.npz}"))
