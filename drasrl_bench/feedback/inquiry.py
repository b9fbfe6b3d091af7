"""When a judge is asked, and about what."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from drasrl_bench.api.judged import Judged, judged_by
from drasrl_bench.api.policy import Policy
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.feedback.judges import Judge, Question, episode_name
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.files import digest
from drasrl_bench.reporting.results import Feedback
from drasrl_bench.reporting.statistics import FEWEST_SEEDS

ASKING_SHARE = 0.8
VERDICT_SHARE = 1 / 6

Record = Callable[[Policy, int, bool], Recording]
"""One episode of a policy, for the question of that number: with drawn actions, or without."""


class Inquiry:
    def __init__(
        self, settings: FeedbackSettings, judge: Judge, demos: Recording, record: Record, steps: int, for_verdict: bool
    ) -> None:
        """With `for_verdict`, some answers are kept for comparing policy and clone at the end."""
        self._settings, self._judge, self._demos, self._record = settings, judge, demos, record
        each = max(FEWEST_SEEDS, round(VERDICT_SHARE * settings.answers / 2))
        self._each = each if for_verdict and settings.answers >= 4 * each else 0
        self._count = settings.answers - 2 * self._each
        # The first round has two shares: one is for demonstrations.
        shares = np.array_split(np.arange(self._count), min(settings.rounds, self._count - 1) + 1)
        self._rounds = [np.concatenate(shares[:2]), *shares[2:]]
        self._due = np.linspace(0, ASKING_SHARE * steps, len(self._rounds))
        self._shown = min(len(shares[0]), len(demos.episodes)) if judge.scores_demos else 0
        self._next, self._final = 0, dict[str, list[float]]()
        self.judged = cache(self._judged)

    def _demonstration(self, number: int) -> Recording:
        count = len(self._demos.episodes)
        return self._demos.select(np.arange(count) == number * count // self._shown)

    def ask(self, done: int, policy: Policy) -> bool:
        due = int(np.searchsorted(self._due, done, side="right"))
        if due <= self._next or self._judge.finished:
            return False
        numbers, self._next = np.concatenate(self._rounds[self._next : due]).tolist(), due
        self._judge.ask(
            [
                Question(
                    n, partial(self._demonstration, n) if n < self._shown else partial(self._record, policy, n, True)
                )
                for n in numbers
            ]
        )
        self.judged.cache_clear()
        return True

    def _judged(self) -> Judged | None:
        scales = [] if self._demos.scores is None else [(self._demos.episodes, self._demos.scores)]
        scores, asked = self._judge.scores(), self._judge.asked
        if numbers := [number for number in asked if number < self._count]:
            episodes = Episodes.join([asked[number].episodes for number in numbers])
            scales.append((episodes, np.array([scores.get(number, math.nan) for number in numbers])))
        return judged_by(scales)

    def compare(self, policy: Policy, clone: Policy, rng: np.random.Generator) -> None:
        """In an order that does not give away whose an episode is."""
        if not self._each or self._judge.finished:
            return
        actors = {"policy": policy, "clone": clone}
        owners = dict(enumerate(rng.permutation([*actors] * self._each).tolist(), self._count))
        self._judge.ask(
            [Question(n, partial(self._record, actors[name], n, False), True) for n, name in owners.items()]
        )
        scores = self._given()
        self._final = {name: [scores[n] for n in owners if owners[n] == name and n in scores] for name in actors}

    def _given(self) -> dict[int, float]:
        scores = self._judge.scores()
        return {n: scores[n] for n in self._judge.asked if not math.isnan(scores.get(n, math.nan))}

    def report(self) -> Feedback:
        given = [(episode_name(self._judge.asked[number]), score) for number, score in self._given().items()]
        return Feedback(judge=self._settings.judge, answers=len(given), sha256=digest(given), final=self._final)

    def state_dict(self) -> dict[str, Any]:
        return {"next": self._next, "judge": self._judge.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._next = state["next"]
        self._judge.load_state_dict(state["judge"])
        self.judged.cache_clear()
