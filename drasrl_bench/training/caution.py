"""Where nobody corrects a learned reward, penalties keep RL to what the noise ranking can vouch for."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from drasrl_bench.api.policy import Policy
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.episodes.types import Episodes
from drasrl_bench.settings import Paper, Section
from drasrl_bench.training.doubt import Doubt
from drasrl_bench.training.moving import Mover
from drasrl_bench.training.objectives import LearnedObjective
from drasrl_bench.training.rollouts import Rollout
from drasrl_bench.training.shaping import Shaping, finite_rewards

OTHER_CHOICE = 0.25
"""The squared distance between two discrete actions."""
LEAST_DISTANCE = 0.01
"""A clone that is nearer than this to doing nothing loses little by it."""
USUAL_STEPS = 4000
"""The usual penalty is a moving mean over about this many steps."""
_UNSEEN = "RL finds steps that the ranking never showed, where a learned reward may be high by chance."
_PREMISE = "Where the demonstrations do not point the right way, more of what they do is worse than they are."


class CautionSettings(Section):
    """It holds on vectors, for a learned reward that has no scores, no judge and no rounds."""

    section = "caution"

    doubt: Annotated[float, Paper(_UNSEEN, 0.0)] = Field(0.0, ge=0)
    """The weight of a penalty for the disagreement, at a state, of five small rewards fitted to the noise ranking."""
    tether: Annotated[float, Paper(_PREMISE, 0.0)] = Field(0.0, ge=0)
    """The weight of a penalty for the mean squared distance of an action from the clone's, on their scale of ±1."""


class CappedObjective(LearnedObjective):
    """For where an ending is a success.

    Penalties would hold RL to a clone that may never get there, and steps that cost less than the usual would let it
    linger for ever.
    """

    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        paid, learned = super().pay(rollout, true, move)
        return np.minimum(paid, self.shaper.shaping.offset), learned


class CautiousObjective(LearnedObjective):
    """The settings are in log odds of the ranking, so the less it says, the more they weigh against the reward."""

    def __init__(
        self, model: RewardModel, shaping: Shaping, settings: CautionSettings, clone: Policy, doubt: Doubt
    ) -> None:
        super().__init__(model, shaping, clone.spaces)
        self._clone, self._doubt = clone, doubt
        self.doubt, self.tether = settings.doubt / doubt.clarity, settings.tether / doubt.clarity
        self._usual: float | None = None

    def _distances(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        spaces, cloned = self.spaces, self._clone.act(states)
        if spaces.discrete:
            return OTHER_CHOICE * (cloned != actions)
        return np.square(spaces.to_unit(cloned) - spaces.to_unit(actions)).mean(axis=1)

    def outweigh(self, idle: Episodes, demos: Episodes) -> None:
        """If the reward puts doing nothing above the demonstrations, tighten the tether until it is as far below."""
        ours, theirs = (self.shaper.shaping.fixed(finite_rewards(self.model, of), of.actions) for of in (idle, demos))
        distance = self._distances(idle.states(np.arange(idle.step_count)), idle.actions).mean()
        self.tether = max(self.tether, float(2 * (ours.mean() - theirs.mean()) / max(distance, LEAST_DISTANCE)))

    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        paid, learned = super().pay(rollout, true, move)
        states, actions = np.concatenate(rollout.before), np.concatenate(rollout.actions)
        penalties = self.tether * self._distances(states, actions) + self.doubt * self._doubt.of(states)
        return paid - self._above_the_usual(penalties.reshape(paid.shape)), learned

    def _above_the_usual(self, penalties: np.ndarray) -> np.ndarray:
        """(T, N). Exploring always costs something, and a policy would fall over at once to be rid of that."""
        usual, rate = [], min(1.0, penalties.shape[1] / USUAL_STEPS)
        for mean in penalties.mean(axis=1).tolist():
            self._usual = mean if self._usual is None else self._usual + rate * (mean - self._usual)
            usual.append(self._usual)
        return penalties - np.array(usual)[:, None]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"usual": self._usual}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._usual = state["usual"]


def cautious(
    model: RewardModel,
    shaping: Shaping,
    settings: CautionSettings,
    clone: Policy,
    rng: np.random.Generator,
    *,
    ranked: Episodes,
    idle: Episodes,
    demos: Episodes,
) -> LearnedObjective:
    if shaping.offset < 0:
        return CappedObjective(model, shaping.steady(), clone.spaces)
    doubt = Doubt(clone.spaces.observation_shape[0])
    doubt.fit(ranked, rng)
    objective = CautiousObjective(model, shaping.steady(), settings, clone, doubt)
    if settings.tether:
        objective.outweigh(idle, demos)
    return objective
