"""What a judge is, and the two that need no person."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.errors import JobError, PassingError, describe_with_line
from drasrl_bench.feedback.answers import AnswerSheet
from drasrl_bench.seeding import stream


@dataclass(frozen=True)
class Question:
    number: int
    make: Callable[[], Recording]
    """Its one episode. A judge that has the answer to this number from an earlier try need not call it."""
    for_verdict: bool = False
    """It is about this very policy, so an answer about another episode will not do."""


class Judge(ABC):
    scores_demos = True
    finished = False
    """It wants no more questions."""

    def __init__(self) -> None:
        self.asked: dict[int, Recording] = {}
        self._scores: dict[int, float] = {}

    @abstractmethod
    def ask(self, questions: Sequence[Question]) -> None:
        """Adds to `asked`, and returns when they are answered."""

    def scores(self) -> dict[int, float]:
        """By the number of the question. NaN, or none, where it has no answer."""
        return self._scores

    def close(self) -> None:  # noqa: B027 - only a person's page has anything to release
        pass

    def state_dict(self) -> dict[str, Any]:
        asked = {number: (astuple(one.episodes), one.rewards) for number, one in self.asked.items()}
        return {"asked": asked, "scores": self._scores, "finished": self.finished}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._scores, self.finished = state["scores"], state["finished"]
        self.asked = {n: Recording(Episodes(*parts), rewards) for n, (parts, rewards) in state["asked"].items()}


class SimulatedJudge(Judge):
    """The true return, with an error that grows with the spread of the returns seen so far."""

    def __init__(self, error: float, seed: int, scores_demos: bool) -> None:
        super().__init__()
        self._error, self._seed, self.scores_demos = error, seed, scores_demos

    def ask(self, questions: Sequence[Question]) -> None:
        self.asked |= {question.number: question.make() for question in questions}
        returns = {number: one.returns[0] for number, one in self.asked.items() if one.returns is not None}
        if len(returns) < len(self.asked):
            raise JobError("The judge `simulated` scores by the true return, and the environment gives no reward.")
        for question in questions:
            noise = self._error * np.std([*returns.values()]) * stream(self._seed, "judge", question.number).normal()
            self._scores[question.number] = float(returns[question.number] + noise)


class FunctionJudge(Judge):
    """It may be costly, so it is never asked twice about one episode."""

    def __init__(self, name: str, function: Callable[..., Any], environment: Environment, sheet: AnswerSheet) -> None:
        super().__init__()
        self._name, self._function, self._spaces, self._sheet = name, function, environment.spaces, sheet
        with environment.gymnasium_env() as env:
            self._space = env.observation_space

    def _arguments(self, recording: Recording) -> tuple[Any, np.ndarray]:
        episodes, steps = recording.episodes.exact, np.arange(recording.episodes.step_count)
        states = np.concatenate([episodes.states(steps[:1]), episodes.states(steps, reached=True)])
        states = np.moveaxis(states, 1, -1) if self._spaces.layout.kind == "image" else states
        observations = [gym.spaces.unflatten(self._space, state.ravel()) for state in states]
        whole = observations if self._spaces.layout.kind in ("dict", "tuple") else np.array(observations)
        return whole, np.array([self._spaces.native_action(action) for action in episodes.actions])

    def _score(self, recording: Recording, number: int) -> float:
        kept = f"on episode {number + 1:,}. The answers so far are in {self._sheet.out / 'answers.csv'}."
        try:
            answer = self._function(*self._arguments(recording))
        except Exception as error:
            raise PassingError(f"The judge {self._name} raised {describe_with_line(error)}, {kept}") from error
        try:
            score = math.nan if isinstance(answer, str) else float(np.asarray(answer).item())
        except (TypeError, ValueError):
            score = math.nan
        if not math.isfinite(score):
            raise PassingError(f"The judge {self._name} must give one finite number, and gave {answer!r:.80} {kept}")
        return score

    def ask(self, questions: Sequence[Question]) -> None:
        known = self._sheet.scores()
        for question in questions:
            self.asked[question.number] = recording = question.make()
            if (score := known.get(name := episode_name(recording))) is None:
                score = self._score(recording, question.number)
            self._sheet.write(question.number, name, score)
            self._scores[question.number] = score


def episode_name(recording: Recording) -> str:
    """It starts with a letter, so that a spreadsheet leaves it as it is."""
    return f"x{recording.episodes.sha256()[:15]}"
