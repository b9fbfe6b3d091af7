"""A reward that learns while its policy does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import numpy as np
import torch

from drasrl_bench.api.judged import Judged
from drasrl_bench.api.learner import LearnerData, Recent, RewardLearner, Sources
from drasrl_bench.api.policy import Policy
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.errors import JobError
from drasrl_bench.spaces import Spaces
from drasrl_bench.training.labelling import Labeller
from drasrl_bench.training.moving import Mover
from drasrl_bench.training.objectives import LearnedObjective
from drasrl_bench.training.rollouts import Rollout
from drasrl_bench.training.shaping import Shaper, Shaping, ShapingSettings, fixes_the_zero
from drasrl_bench.training.stage_run import PluginRun, StageRun

# After an update, the ranked episodes' statistics are taken from this many of their steps.
SAMPLED_STEPS = {"vectors": 2048, "frames": 128}
# A backend with a replay buffer advances at every step, and a round relabels all that it holds.
REPLAY_ROUND_STEPS = 2000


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

    def _state(self) -> dict[str, Any]:
        kept = self._restored | {name: part.state_dict() for name, part in self._kept.items()}
        return {"kept": kept, "rng": self.rng.bit_generator.state}

    def _restore(self, state: dict[str, Any]) -> None:
        self._kept, self._restored, self.rng.bit_generator.state = {}, state["kept"], state["rng"]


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
        count = SAMPLED_STEPS["frames" if episodes().storage.ndim > 2 else "vectors"]
        steps = np.unique(np.linspace(0, episodes().step_count - 1, count).astype(int))
        rewards = model.rewards(episodes(), steps).double().cpu().numpy()
        return settings.shaping(ending_sign, rewards, fixes_the_zero(judged()))

    return shaping


class Rounds(LearnedObjective):
    """Calls the learner's `update` between rollouts. Nothing that the old reward labelled or encoded outlives it."""

    def __init__(
        self,
        model: RewardModel,
        shaping: Shaping,
        spaces: Spaces,
        *,
        learner: RewardLearner,
        sources: Sources,
        reshape: Callable[[RewardModel], Shaping],
        run: StageRun,
        rng: np.random.Generator,
        replay: bool = False,
        answers: Answers | None = None,
    ) -> None:
        """`sources` give the learner's data besides `recent`. With `replay`, every step is kept to be relabelled."""
        super().__init__(model, shaping, spaces)
        self._learner, self._reshape, self._replay = learner, reshape, replay
        self._sources = sources | (Sources(judged=answers.judged) if answers else Sources())
        self._answers = answers
        self._run = UpdateRun(run, "update", rng)
        self._least_steps = min(REPLAY_ROUND_STEPS, run.steps // 4) if replay else 1
        self._new: list[Rollout] = []
        self._earlier: list[Rollout] = []
        self._new_steps, self._uncollected = 0, False

    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        if self._uncollected:
            raise JobError("The reward has changed, and the backend went on without taking env.relabelled().")
        self._new.append(rollout)
        self._new_steps += true.size
        return super().pay(rollout, true, move)

    def update(self, policy: Policy, done: int, noise_levels: np.ndarray | None = None) -> None:
        if self._new_steps < max(self._least_steps, 1):
            return
        new, model = Rollout.join(self._new), self.model
        known = Rollout.join([*self._earlier, new])
        # A window reaches back before the round, so those steps are kept too.
        self._earlier = [known if self._replay else known.last(model.context - 1)]
        self._new, self._new_steps = [], 0
        if not (self._answers and self._answers.ask(done, policy)) and not self._learner.updates_in_rounds():
            return

        def recent() -> Recent:
            return Recent(new.episodes(self.spaces, noise_levels), policy)

        before = [tensor.clone() for tensor in model.state_dict().values()]
        with torch.enable_grad():
            self._learner.update(
                model.train(), LearnerData(self._learner.needs, **self._sources | Sources(recent=recent)), self._run
            )
        model.eval()
        if all(map(torch.equal, before, model.state_dict().values())):
            return
        self.labeller, latest = Labeller(model, self.spaces), known.last(len(new) + model.context - 1)
        rewards = self.labeller.label(latest.before, latest.actions, latest.reached, latest.ended)
        self.shaper = Shaper(self._reshape(model), rewards[-len(new) :])
        self._uncollected = self._replay

    def relabelled(self) -> np.ndarray | None:
        if not self._uncollected:
            return None
        self._uncollected, (known,) = False, self._earlier
        rewards = Labeller(self.model, self.spaces).label(known.before, known.actions, known.reached, known.ended)
        return self.shaper.settled(rewards, known.actions).astype(np.float32)

    def restart(self) -> None:
        super().restart()
        if parts := self._new or self._earlier:
            ended = parts[-1].ended.copy()
            ended[-1:] = True
            parts[-1] = replace(parts[-1], ended=ended)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {
            "model": self.model.state_dict(),
            "run": self._run._state(),
            "steps": [[_packed(Rollout.join(parts))] if parts else [] for parts in (self._earlier, self._new)],
            "uncollected": self._uncollected,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.model.load_state_dict(state["model"])
        self._run._restore(state["run"])
        self._earlier, self._new = ([_unpacked(*part) for part in parts] for parts in state["steps"])
        self._new_steps, self._uncollected = sum(part.ended.size for part in self._new), state["uncollected"]


def _packed(rollout: Rollout) -> list[np.ndarray]:
    return [np.array(column) for column in vars(rollout).values()]


def _unpacked(before: np.ndarray, reached: np.ndarray, *rest: np.ndarray) -> Rollout:
    return Rollout(list(before), list(reached), *rest)
