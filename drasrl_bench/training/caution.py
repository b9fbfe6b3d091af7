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
from drasrl_bench.training.shaping import Shaping

OTHER_CHOICE = 0.25
"""The squared distance between two discrete actions."""
USUAL_STEPS = 4000
"""The usual penalty is a moving mean over about this many steps."""
_UNSEEN = "RL finds steps that the ranking never showed, where a learned reward may be high by chance."
_PREMISE = "Where the demonstrations do not point the right way, more of what they do is worse than they are."


class CautionSettings(Section):
    """It holds on vectors, for a learned reward that has no scores, no judge and no rounds."""

    section = "caution"

    doubt: Annotated[float, Paper(_UNSEEN, 0.0)] = Field(0.0, ge=0)
    """RL pays this times the disagreement, at each step, of five small rewards fitted to the noise ranking."""
    tether: Annotated[float, Paper(_PREMISE, 0.0)] = Field(0.0, ge=0)
    """RL pays this times the mean squared distance of its action from the clone's, on their scale of ±1."""


class CautiousObjective(LearnedObjective):
    """The penalties are in standard deviations of the ranked steps' rewards, so no running statistics are used."""

    def __init__(
        self,
        model: RewardModel,
        shaping: Shaping,
        settings: CautionSettings,
        clone: Policy,
        ranked: Episodes,
        rng: np.random.Generator,
    ) -> None:
        steady = shaping.model_copy(update={"normalize": shaping.normalize.replace("running", "ranked")})
        super().__init__(model, steady, clone.spaces)
        self._settings, self._clone, self._doubt = settings, clone, Doubt(clone.spaces)
        self._doubt.fit(ranked, rng)
        self._usual: float | None = None

    def penalties(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """(n,)"""
        spaces, cloned = self.spaces, self._clone.act(states)
        if spaces.discrete:
            distances = OTHER_CHOICE * (cloned != actions)
        else:
            distances = np.square(spaces.to_unit(cloned) - spaces.to_unit(actions)).mean(axis=1)
        return self._settings.tether * distances + self._settings.doubt * self._doubt.of(states, actions)

    def pay(self, rollout: Rollout, true: np.ndarray, move: Mover) -> tuple[np.ndarray, np.ndarray]:
        paid, learned = super().pay(rollout, true, move)
        if self.shaper.shaping.offset < 0:
            # An ending is a success. Penalties would hold RL to a clone that may never get there, and steps that cost
            # less than the usual would let it linger for ever.
            return np.minimum(paid, self.shaper.shaping.offset), learned
        penalties = self.penalties(np.concatenate(rollout.before), np.concatenate(rollout.actions))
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
