"""What a judge is, and those that need no person."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.base import JobError, TransientError, describe_with_line, replacing
from drasrl_bench.base.seeds import stream
from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes import npz
from drasrl_bench.episodes.types import Episodes, Recording
from drasrl_bench.feedback.answers import AnswerSheet


@dataclass(frozen=True)
class Query:
    number: int
    make: Callable[[], Recording]
    """Its one episode. A judge that has the answer to this number from an earlier try need not call it."""
    for_verdict: bool = False
    """It is about this very policy, so an answer about another episode will not do."""
    played: bool = True
    """It costs steps of the environment, as a demonstration does not."""


class Judge(ABC):
    scores_demos, takes_infos = True, False

    def __init__(self) -> None:
        self.asked: dict[int, Recording] = {}
        self.while_waiting: Callable[[], object] = lambda: None
        """A slow judge calls it between answers. It raises once the queries are of no more use."""

    @abstractmethod
    def ask(self, queries: Sequence[Query]) -> None:
        """Adds to `asked` those that it takes, and returns when they are answered."""

    @abstractmethod
    def scores(self) -> Mapping[int, float | None]:
        """For each number in `asked`, as they are now. NaN where it was skipped, and None where it is open."""

    def close(self, trained: bool = False) -> None:  # noqa: B027 - only a person's page has anything to release
        pass

    def state_dict(self) -> dict[str, Any]:
        return {"asked": {number: (astuple(one.episodes), one.rewards) for number, one in self.asked.items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.asked = {n: Recording(Episodes(*parts), rewards) for n, (parts, rewards) in state["asked"].items()}


class SimulatedJudge(Judge):
    """The true return, with an error that grows with the spread of the returns seen so far."""

    def __init__(self, error: float, seed: int, scores_demos: bool) -> None:
        super().__init__()
        self._error, self._seed, self.scores_demos = error, seed, scores_demos
        self._scores: dict[int, float] = {}

    def ask(self, queries: Sequence[Query]) -> None:
        self.asked |= {query.number: query.make() for query in queries}
        returns = {number: one.returns[0] for number, one in self.asked.items() if one.returns is not None}
        if len(returns) < len(self.asked):
            raise JobError("The judge `simulated` scores by the true return, and the environment gives no reward.")
        for query in queries:
            noise = self._error * np.std([*returns.values()]) * stream(self._seed, "judge", query.number).normal()
            self._scores[query.number] = float(returns[query.number] + noise)

    def scores(self) -> dict[int, float]:
        return self._scores

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"scores": self._scores}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._scores = state["scores"]


class SuccessJudge(SimulatedJudge):
    """Yes or no: the environment's own flag of success."""

    def ask(self, queries: Sequence[Query]) -> None:
        for query in queries:
            recording = self.asked[query.number] = query.make()
            self._scores[query.number] = math.nan if recording.successes is None else float(recording.successes[0])


class WrittenJudge(Judge):
    """Its answers are those that `answers.csv` shows. The episodes are kept, so that they hold in another try."""

    def __init__(self, environment: Environment, sheet: AnswerSheet) -> None:
        super().__init__()
        self._environment, self.sheet = environment, sheet

    def scores(self) -> dict[int, float | None]:
        known = self.sheet.scores()
        return {number: known.get(episode_name(recording)) for number, recording in self.asked.items()}

    def _load_episode(self, query: Query, name: str | None) -> Recording | None:
        if not name or query.for_verdict or not (file := self.sheet.file(name, ".npz")).exists():
            return None
        recording = npz.load(file)
        self._environment.counter.steps += recording.episodes.step_count * query.played
        return recording

    def _save_episode(self, name: str, recording: Recording) -> None:
        with replacing(self.sheet.file(name, ".npz")) as temporary:
            npz.save(temporary, recording)


class FunctionJudge(WrittenJudge):
    """It may be costly, so it is never asked twice about one episode."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        environment: Environment,
        sheet: AnswerSheet,
        run: str,
        takes_infos: bool = False,
    ) -> None:
        """Tries of one `run` are about the same episodes, so that each edited score counts."""
        super().__init__(environment, sheet)
        self._name, self._function, self._spaces, self._run = name, function, environment.spaces, run
        self.takes_infos, self.scores_demos = takes_infos, not takes_infos
        with environment.gymnasium_env() as env:
            self._space = env.observation_space

    def _arguments(self, recording: Recording) -> tuple[Any, np.ndarray]:
        episodes, steps = recording.episodes.exact, np.arange(recording.episodes.step_count)
        states = np.concatenate([episodes.states(steps[:1]), episodes.states(steps, reached=True)])
        observations = [gym.spaces.unflatten(self._space, state) for state in self._spaces.layout.in_own_order(states)]
        whole = observations if self._spaces.layout.kind in ("dict", "tuple") else np.array(observations)
        return whole, np.array([self._spaces.native_action(action) for action in episodes.actions])

    def _score(self, recording: Recording, number: int) -> float:
        kept = f"on episode {number + 1:,}. The answers so far are in {self.sheet.path}."
        try:
            infos = {"infos": recording.infos} if self.takes_infos else {}
            answer = self._function(*self._arguments(recording), **infos)
        except JobError:
            raise
        except Exception as error:
            raise TransientError(f"The judge {self._name} raised {describe_with_line(error)}, {kept}") from error
        try:
            score = math.nan if isinstance(answer, str) else float(np.asarray(answer).item())
        except (TypeError, ValueError):
            score = math.nan
        if not math.isfinite(score):
            raise TransientError(f"The judge {self._name} must give one finite number, and gave {answer!r:.80} {kept}")
        return score

    def ask(self, queries: Sequence[Query]) -> None:
        known = self.sheet.scores()
        for query in queries:
            counted = self._environment.counter.steps
            recording = self._load_episode(query, place := f"{self._run}-{query.number}")
            # A kept episode has lost its infos, so one that still needs a score is played again.
            if not recording or (self.takes_infos and known.get(episode_name(recording)) is None):
                self._environment.counter.steps = counted
                recording = query.make()
                if not query.for_verdict:
                    self._save_episode(place, recording)
            self.asked[query.number] = recording
            if known.get(name := episode_name(recording)) is None:
                score = self._score(recording, query.number)
                if name in known:
                    self.sheet.change(name, score)
                else:
                    self.sheet.add(query.number, name, score)
                known[name] = score


def episode_name(recording: Recording) -> str:
    """It starts with a letter, so that a spreadsheet leaves it as it is."""
    return f"x{recording.exact_sha256[:15]}"
