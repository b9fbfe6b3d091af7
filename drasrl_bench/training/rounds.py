"""A reward that learns while its policy does."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Protocol

import numpy as np
import torch

from drasrl_bench.api import Judged, LearnerData, Policy, Recent, RewardLearner, RewardModel
from drasrl_bench.api.learner import Sources
from drasrl_bench.base import JobError
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.training.shaping import Shaping, ShapingSettings, fixes_the_zero
from drasrl_bench.training.stage_run import PluginRun, StageRun

# After an update, the ranked episodes' statistics are taken from this many of their steps.
SAMPLED_STEPS = {"vectors": 2048, "frames": 128}


class Answers(Protocol):
    """A judge's, as they come in."""

    def ask(self, done: int, policy: Policy) -> bool:
        """Put the questions that are due after so many steps. True if there were any."""

    def judged(self) -> Judged | None: ...


class UpdateRun(PluginRun):
    """The run that `update` is handed. It has a generator of its own, so that it takes no draw from the backend."""

    def track(self, count: int, unit: str = "updates") -> Iterator[int]:
        return iter(range(count))  # the progress that is shown is RL's

    def resume(self, **parts: Any) -> int:
        raise JobError("run.resume() is for backends. In update(), run.keep() puts things into the checkpoint.")

    def advance(self, done: int) -> None:
        raise JobError("run.advance() is for backends.")


def sampled_shaping(
    settings: ShapingSettings,
    ending_sign: int,
    noisy: Callable[[], Episodes],
    judged: Callable[[], Judged | None] = lambda: None,
) -> Callable[[RewardModel], Shaping]:
    """Shaping for a model that keeps changing, by evenly spread steps of the noisy episodes."""
    episodes = cache(noisy)

    @torch.no_grad()
    def shaping(model: RewardModel) -> Shaping:
        count = SAMPLED_STEPS["frames" if episodes().storage[0].size >= 1024 else "vectors"]
        steps = np.unique(np.linspace(0, episodes().step_count - 1, count).astype(int))
        rewards = model.rewards(episodes(), steps).double().cpu().numpy()
        return settings.shaping(ending_sign, rewards, fixes_the_zero(judged()))

    return shaping


class Rounds:
    """Calls the learner's `update` between rollouts. `sources` give its data besides `recent`."""

    def __init__(
        self,
        learner: RewardLearner,
        sources: Sources,
        reshape: Callable[[RewardModel], Shaping],
        run: StageRun,
        rng: np.random.Generator,
        answers: Answers | None = None,
    ) -> None:
        self._learner, self._reshape, self._answers = learner, reshape, answers
        self._sources = sources | (Sources(judged=answers.judged) if answers else Sources())
        self._run = UpdateRun(run, "update", rng)

    def update(
        self, model: RewardModel, policy: Policy, done: int, recent: Callable[[], Episodes], last: bool
    ) -> Shaping | None:
        """The model's new shaping, if it has changed."""
        answered = self._answers and self._answers.ask(done, policy)
        if not answered and (last or not self._learner.updates_in_rounds()):
            return None
        before = [tensor.clone() for tensor in model.state_dict().values()]
        data = LearnerData(self._learner.needs, **self._sources | Sources(recent=lambda: Recent(recent(), policy)))
        with torch.enable_grad():
            self._learner.update(model.train(), data, self._run)
        return None if all(map(torch.equal, before, model.eval().state_dict().values())) else self._reshape(model)

    def state_dict(self) -> dict[str, Any]:
        run = self._run
        kept = run._restored | {name: part.state_dict() for name, part in run._kept.items()}
        return {"kept": kept, "rng": run.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._run._kept, self._run._restored, self._run.rng.bit_generator.state = {}, state["kept"], state["rng"]
