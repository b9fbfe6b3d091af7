"""When a judge is asked, and about what."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from drasrl_bench.api import Judged, Policy
from drasrl_bench.api.judged import judged_by
from drasrl_bench.base import digest
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.feedback.answers import same_order
from drasrl_bench.feedback.judges import Judge, Query, episode_name
from drasrl_bench.feedback.settings import FeedbackSettings
from drasrl_bench.results.files import Feedback
from drasrl_bench.results.statistics import FEWEST_SEEDS

ASKING_SHARE = 0.8
VERDICT_SHARE = 1 / 6

Record = Callable[[Policy, int, bool], Recording]
"""One episode of a policy, for the query of that number: with drawn actions, or without."""


class AnswersChanged(Exception):
    """An answer that the reward has learned from is no longer the judge's, so training must start again."""


def verdict_episodes(answers: int) -> int:
    """Of the policy, and as many of the clone. It is 0 if too few answers would be left to train on."""
    each = max(FEWEST_SEEDS, round(VERDICT_SHARE * answers / 2))
    return each if answers >= 4 * each else 0


class QuerySchedule:
    def __init__(
        self, settings: FeedbackSettings, judge: Judge, demos: Recording, record: Record, steps: int, each: int
    ) -> None:
        """`each` answers are kept for the policy at the end, and as many for the clone."""
        self._settings, self._judge, self._demos, self._record, self._each = settings, judge, demos, record, each
        self._count = settings.answers - 2 * each
        # The first round has two shares: one is for demonstrations.
        shares = np.array_split(np.arange(self._count), min(settings.rounds, self._count - 1) + 1)
        self._demo_count = judge.scores_demos * min(len(demos.episodes), max(len(shares[0]), self._count // 5))
        if self._demo_count > len(shares[0]):  # with yes or no, a few may hold no success to learn from
            numbers = np.arange(self._count)
            shares = [numbers[: self._demo_count], *np.array_split(numbers[self._demo_count :], len(shares) - 1)]
        self._rounds = [np.concatenate(shares[:2]), *shares[2:]]
        self._due = np.linspace(0, ASKING_SHARE * steps, len(self._rounds))
        self._next_round, self._owners = 0, dict[int, str]()
        self._scores: dict[int, float] = {}
        """The scores in use, by query. NaN where there is none."""
        self.judged = cache(self._judged)
        judge.asked, judge.while_waiting = {}, lambda: None

    def _demonstration(self, number: int) -> Recording:
        count = len(self._demos.episodes)
        return self._demos.select(np.arange(count) == number * count // self._demo_count)

    def _read_scores(self) -> Mapping[int, float | None]:
        """The judge's scores as they are now, unless they order otherwise what has been learned from."""
        scores = self._judge.scores()
        now = {n: math.nan if (score := scores[n]) is None else score for n in self._judge.asked}
        learned = [number for number in self._scores if number < self._count]
        if not same_order([self._scores[n] for n in learned], [now[n] for n in learned]):
            raise AnswersChanged
        self._scores = now
        return scores

    def _distinct(self, numbers: Iterable[int]) -> list[int]:
        """Identical episodes are one sample."""
        asked, firsts = self._judge.asked, dict[str, int]()
        return [n for n in numbers if n in asked and firsts.setdefault(episode_name(asked[n]), n) == n]

    def ask(self, done: int, policy: Policy) -> bool:
        if (due := int(np.searchsorted(self._due, done, side="right"))) <= self._next_round:
            return False
        numbers, self._next_round = np.concatenate(self._rounds[self._next_round : due]).tolist(), due
        self._read_scores()
        self._judge.ask(
            [
                Query(n, partial(self._demonstration, n), played=False)
                if n < self._demo_count
                else Query(n, partial(self._record, policy, n, True))
                for n in numbers
            ]
        )
        scores = self._read_scores()
        self.judged.cache_clear()
        return any(scores.get(number) is not None for number in numbers)

    def _judged(self) -> Judged | None:
        scales = [] if self._demos.scores is None else [(self._demos.episodes, self._demos.scores)]
        if numbers := self._distinct(range(self._count)):
            episodes = Episodes.join([self._judge.asked[number].episodes for number in numbers])
            scales.append((episodes, np.array([self._scores[number] for number in numbers])))
        return judged_by(scales)

    def compare(self, policy: Policy, clone: Policy, rng: np.random.Generator) -> None:
        """In an order that does not give away whose an episode is."""
        if not self._each:
            return
        actors = {"policy": policy, "clone": clone}
        self._owners = dict(enumerate(rng.permutation([*actors] * self._each).tolist(), self._count))
        self._read_scores()
        self._judge.while_waiting = self._read_scores  # after a changed score, this policy is not the final one
        self._judge.ask(
            [Query(n, partial(self._record, actors[name], n, False), True) for n, name in self._owners.items()]
        )

    def _scored(self, numbers: Iterable[int]) -> dict[str, float]:
        scored = (number for number in self._distinct(numbers) if not math.isnan(self._scores[number]))
        return {episode_name(self._judge.asked[number]): self._scores[number] for number in scored}

    def report(self) -> Feedback:
        self._read_scores()
        given, owners = self._scored(range(self._settings.answers)), self._owners
        final = {
            name: [*self._scored(n for n in owners if owners[n] == name).values()]
            for name in sorted({*owners.values()})
        }
        return Feedback(judge=self._settings.judge, answers=len(given), sha256=digest([*given.items()]), final=final)

    def used(self) -> dict[str, float | None]:
        """By episode, all that `report` rests on."""
        return dict.fromkeys(map(episode_name, self._judge.asked.values())) | self._scored(self._scores)

    def state_dict(self) -> dict[str, Any]:
        return {"next": self._next_round, "taken": self._scores, "judge": self._judge.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._next_round, self._scores = state["next"], state["taken"]
        self._judge.load_state_dict(state["judge"])
        self._read_scores()
        self.judged.cache_clear()
