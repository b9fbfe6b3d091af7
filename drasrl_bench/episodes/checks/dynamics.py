"""Whether the actions explain the steps, or another reading of them does so clearly better."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from drasrl_bench.envs.base import Environment
from drasrl_bench.episodes.checks.findings import Finding, place
from drasrl_bench.episodes.checks.probing import WIDEST, Probe
from drasrl_bench.episodes.checks.regression import FITTED_STEPS, Model, action_features, spread_steps, transitions
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.types import Episodes

COMPARED_STEPS = 300
LEAST_STEPS = 8
SHIFT_MARGIN, SCALE_MARGIN = 2, 5
"""How many times better another reading must fit. Where actions answer noise, a wrong scale can fit thrice as well."""

Predict = Callable[[np.ndarray, np.ndarray], np.ndarray]
Reading = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the actions as written, and some steps, to the actions that were taken in those steps."""


def _read(actions: np.ndarray, steps: np.ndarray, shift: int = 0, factor: float = 1) -> np.ndarray:
    return factor * actions[steps + shift]


@dataclass(frozen=True)
class _Comparison:
    environment: Environment
    probe: Probe
    episodes: Episodes
    written: np.ndarray
    replay: Predict | None

    def _taken(self, reading: Reading, steps: np.ndarray) -> np.ndarray:
        return self.environment.spaces.clip(reading(self.written, steps))

    def _residuals(self, predict: Predict, reading: Reading, steps: np.ndarray) -> np.ndarray:
        """(steps, values). A regression's own error changes slowly, so a difference in time leaves it out."""
        before, after = transitions(self.episodes, both := np.append(steps, steps + 1))
        misses = after - predict(before, reading(self.written, both))[:, :WIDEST]
        return misses[len(steps) :] - misses[: len(steps)]

    def _errors(self, reading: Reading, steps: np.ndarray) -> np.ndarray:
        fitted, spaces = spread_steps(self.episodes, before=1, after=1), self.environment.spaces
        predict = self.replay or Model(spaces, self.probe.episodes, self.episodes, fitted, self._taken(reading, fitted))
        return np.abs(self._residuals(lambda states, actions: predict(states, spaces.clip(actions)), reading, steps))

    def gain(self, reading: Reading) -> tuple[float, int, int]:
        """How many times better `reading` fits, and the step and value that show it best. 0 if it cannot be told."""
        steps, spaces = spread_steps(self.episodes, 10 * FITTED_STEPS, 1, 2), self.environment.spaces
        if len(steps) < LEAST_STEPS:
            return 0, 0, 0
        first, second = (
            action_features(spaces, self._taken(reading, each)) - action_features(spaces, self._taken(_read, each))
            for each in (steps, steps + 1)
        )
        # Only the steps in which the two readings differ most can tell them apart.
        difference = np.abs(second - first).sum(axis=1)
        order = np.argsort(-difference, kind="stable")[: min(COMPARED_STEPS, max(len(steps) // 2, LEAST_STEPS))]
        steps = steps[order[difference[order] > max(1e-3, 0.1 * difference[order[LEAST_STEPS - 1]])]]
        if len(steps) < LEAST_STEPS:
            return 0, 0, 0
        before, after = transitions(self.episodes, spread_steps(self.episodes))
        rounding = 0.01 * (after - before).std(axis=0) + 1e-6 * after.std(axis=0) + 1e-12
        ours, theirs = (self._errors(each, steps) + rounding for each in (_read, reading))
        ratios = np.median(ours, axis=0) / np.median(theirs, axis=0)
        column = int(ratios.argmax())
        # The greatest gain in any value of the state, set against the greatest loss.
        return max(ratios.max(), 1) * min(ratios.min(), 1), int(steps[(ours - theirs)[:, column].argmax()]), column

    def scale(self) -> float:
        """By how much to multiply the actions for them to have the effect that they have in the environment's play."""
        steps, episodes = spread_steps(self.episodes, after=1), self.episodes
        model = Model(self.environment.spaces, self.probe.episodes, episodes, steps[:0], episodes.actions[:0])
        idle = self._residuals(model, partial(_read, factor=0), steps)
        effect = idle - self._residuals(model, _read, steps)
        agreement = np.abs((effect * idle).sum(axis=0)) / np.sqrt((effect**2).sum(0) * (idle**2).sum(0) + 1e-60)
        effect, idle = effect[:, agreement.argmax()], idle[:, agreement.argmax()]
        strong = np.abs(effect) > np.median(np.abs(effect))
        return float(np.median(idle[strong] / effect[strong])) if strong.any() else 1.0


def _common_mistakes(demos: Demonstrations, comparison: _Comparison) -> Iterator[tuple[Reading, float, str]]:
    """The mistakes that people make, each with its margin and what is said of it."""
    shifted, after = "observations are shifted by one step against actions:", demos.options.observed == "after"
    late = "Pair observations[:-1] with actions[1:]" if after else "Read them with --set demos.observed=after"
    early = "So leave out demos.observed=after" if after else "Pair observations[1:] with actions[:-1]"
    yield partial(_read, shift=1), SHIFT_MARGIN, f"{shifted} each was recorded after its row's action ({{}}). {late}."
    yield partial(_read, shift=-1), SHIFT_MARGIN, f"{shifted} each action belongs to the next row ({{}}). {early}."
    if (spaces := comparison.environment.spaces).discrete:
        return
    scaled = "the actions, or else the observations, are on another scale than the environment's ({}):"
    largest = max(comparison.written.max(), -comparison.written.min()) or 1
    for factor in (comparison.scale(), np.abs([spaces.action_low, spaces.action_high]).max() / largest):
        if not 0.8 < factor < 1.25 and abs(factor) > 1e-4:
            yield partial(_read, factor=factor), SCALE_MARGIN, f"{scaled} multiply the actions by about {factor:.2g}."
    if largest <= 1:
        yield lambda raw, at: spaces.from_unit(raw[at]), SCALE_MARGIN, f"{scaled} stretch ±1 to the action's bounds."


def dynamics(demos: Demonstrations, environment: Environment, probe: Probe | None) -> Iterator[Finding]:
    episodes = demos.recording.episodes
    if not probe or not len(steps := spread_steps(episodes, COMPARED_STEPS)):
        return
    before, after = transitions(episodes, steps)
    replayed = environment.replay(before, episodes.actions[steps])
    if replayed is not None:
        misses = np.abs(replayed[:, :WIDEST] - after)
        missed = np.median(np.linalg.norm(misses, axis=1)) / (np.median(np.linalg.norm(after - before, axis=1)) + 1e-9)
        if missed <= 0.02:
            return
    replay = None if replayed is None else cast(Predict, environment.replay)
    comparison = _Comparison(environment, probe, episodes, demos.written_actions, replay)
    control = replace(comparison, episodes=probe.episodes, written=probe.episodes.actions)
    rivals = [
        (*comparison.gain(reading), reading, margin, text)
        for reading, margin, text in _common_mistakes(demos, comparison)
    ]
    gain, step, column, reading, margin, text = max(rivals, key=lambda rival: rival[0] / rival[4])
    # The same reading must clearly spoil the environment's own play, whose actions are known to be right.
    if gain > margin and 0 < control.gain(reading)[0] < 0.8:
        yield Finding(text.format(f"that fits {gain:,.0f} times better, as in {place(demos, step, column)}"), True)
    elif replayed is not None and missed > 0.2:
        row, column = divmod(int(misses.argmax()), misses.shape[1])
        yield Finding(
            f"these steps do not follow {environment.spec.id}'s physics: replaying one misses by {missed:.0%} of its"
            f" length (worst in {place(demos, steps[row], column)}). Are they from another environment, or rescaled?",
            refuses=bool(missed > 0.5),
        )
