"""A training reward during RL. It changes only in `advance`, between two of the backend's updates."""

from typing import Any

import numpy as np

from drasrl_bench.api import Policy
from drasrl_bench.training.labeller import Labeller
from drasrl_bench.training.replay import StoredSteps
from drasrl_bench.training.reward import Labels, TrainingReward
from drasrl_bench.training.rounds import Rounds
from drasrl_bench.training.shaping import Shaping

PRIOR_STEPS = 100
"""The ranked episodes' statistics count as this many steps, so that the first steps of RL are not scaled by noise."""
REPLAY_ROUND_STEPS, REPLAY_GROWTH = 2000, 1.25
"""A backend with replay may advance at every step, and each change makes all its rewards stale. So a round has this
many steps, and statistics alone are refreshed only when the steps have grown by this factor."""


class Refresher:
    """Keeps the running statistics, and lets the learner update the model in rounds."""

    def __init__(
        self,
        reward: TrainingReward,
        labeller: Labeller,
        stored: StoredSteps,
        rounds: Rounds | None,
        replay: str,
        steps: int,
    ) -> None:
        self._reward, self._labeller, self._stored, self._rounds = reward, labeller, stored, rounds
        self._replay, self._total = replay, steps
        self.ranked = reward.shaping
        """With the statistics of the ranked episodes."""
        self._sums = np.array([PRIOR_STEPS, 0.0, PRIOR_STEPS])
        self._new_steps = self._refreshed = 0
        self._disagreement = 0.0

    def _moments(self, raw: np.ndarray) -> np.ndarray:
        values = self.ranked.standardized(raw)
        return np.array([values.size, values.sum(), np.square(values).sum()])

    def observe(self, labels: Labels[np.ndarray]) -> None:
        self._sums = self._sums + self._moments(labels.raw)
        self._new_steps += labels.raw.size
        self._disagreement += float(labels.disagreement.sum(dtype=np.float64))

    def advance(self, policy: Policy, done: int, count: int, noise_levels: np.ndarray | None) -> bool:
        """True if the reward has changed. After the last step it stays as it was trained on, but for new answers."""
        reward, stored, new, replays = self._reward, self._stored, self._new_steps, self._replay != "none"
        if new < max(1, min(REPLAY_ROUND_STEPS, self._total // 4) * replays) or self._replay == "fixed":
            return False
        # The penalty is centred on its recent mean. Otherwise the agent could avoid it by ending the episode.
        changes: dict[str, Any] = {"mean_disagreement": self._disagreement / new}
        self._new_steps, self._disagreement, last = 0, 0.0, done >= self._total
        shaping = self._rounds and self._rounds.update(
            reward.model, policy, done, lambda: stored.latest(new // count, count, noise_levels), last
        )
        if shaping:
            self.ranked = shaping
            self._labeller.encode_again()
            # Of the steps that will be learned from. In a replay, the latest may all lie at one goal.
            steps = np.linspace(0 if replays else len(stored) - new, len(stored) - 1, new).round().astype(int)
            self._sums = self._moments(stored.label(steps).raw)
        if not replays:
            stored.clear()
        if not shaping and (last or (replays and done < REPLAY_GROWTH * self._refreshed)):
            return False
        if self.ranked.normalize == "running":
            _, mean, square = self._sums / self._sums[0]
            scale = max(self.ranked.deviation, 1e-8)
            changes |= {
                "mean": self.ranked.mean + mean * scale,
                "deviation": scale * max(square - mean**2, 1e-12) ** 0.5,
            }
        before, self._refreshed = reward.shaping, done
        reward.shaping = Shaping(**self.ranked.model_dump() | changes | {"penalty": before.penalty})
        return bool(shaping) or reward.shaping != before

    def state_dict(self) -> dict[str, Any]:
        return {
            "shapings": [self.ranked.model_dump(), self._reward.shaping.model_dump()],
            "counts": [self._sums, self._new_steps, self._refreshed, self._disagreement],
            "labeller": self._labeller.state_dict(),
            "rounds": self._rounds and [self._reward.model.state_dict(), self._rounds.state_dict()],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.ranked, self._reward.shaping = (Shaping(**values) for values in state["shapings"])
        self._sums, self._new_steps, self._refreshed, self._disagreement = state["counts"]
        self._labeller.load_state_dict(state["labeller"])
        if self._rounds:
            self._reward.model.load_state_dict(state["rounds"][0])
            self._rounds.load_state_dict(state["rounds"][1])
