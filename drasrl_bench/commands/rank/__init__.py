"""`demos rank`: a file's episodes, worst first, each with what is wrong with it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from drasrl_bench.base import InputError, counted, require, require_free, write_text
from drasrl_bench.commands.rank import curves
from drasrl_bench.commands.rank.faults import DUPLICATE, NOTABLE, faults, originals, smoothed
from drasrl_bench.commands.rank.held_out import predictions
from drasrl_bench.episodes.reading import Demonstrations
from drasrl_bench.episodes.scores import scores_of
from drasrl_bench.models.saved import load_model
from drasrl_bench.pipeline.compute import Compute
from drasrl_bench.results.grids import EMPTY, Grid
from drasrl_bench.results.long_form import as_csv
from drasrl_bench.runner.devices import callers_state_kept, prepare_machine
from drasrl_bench.training.reward import finite_rewards
from drasrl_bench.training.stage_run import seed_globally

FEWEST_EPISODES, SHOWN = 10, 10
PICTURES = (".png", ".pdf", ".svg")


class Row(NamedTuple):
    episode: str
    score: float
    """From 0 to 1. Below a half, the episode has a reason."""
    reason: str


class Ranking(NamedTuple):
    rows: list[Row]
    """Worst first."""
    progress: list[np.ndarray]
    """For each row."""
    notes: list[str]

    def grid(self) -> Grid:
        shown = [[row.episode, f"{row.score:.2f}", row.reason or EMPTY] for row in self.rows[:SHOWN]]
        named = f"{sum(bool(row.reason) for row in self.rows):,} of {counted(len(self.rows), 'episode')} have a reason."
        table = [["Episode", "Score", "Reason"], *shown]
        return Grid.of(f"The worst {len(shown)} episodes.", table, [named, *self.notes], prose=True)


def _below_the_others(values: np.ndarray) -> np.ndarray:
    """In standard deviations, and 0 where a value is NaN. Of yes and no, no is far below however common it is."""
    if len(distinct := np.unique(values[~np.isnan(values)])) < 3:
        return 2.0 * (values < distinct.max(initial=-np.inf))
    return np.nan_to_num((np.nanmean(values) - values) / (np.nanstd(values) or 1))


def _by_reward(read: Demonstrations, folder: Path, plugins: list[Path], notes: list[str]) -> np.ndarray:
    """The mean reward of a step. It is NaN for an episode that the reward was learned from."""
    (reward, header), episodes = load_model(folder, "reward", plugins), read.recording.episodes
    ours, theirs = read.spaces, header.spaces
    same_actions = (ours.discrete, len(ours.action_low)) == (theirs.discrete, len(theirs.action_low))
    if ours.observation_shape != theirs.observation_shape or not same_actions:
        raise InputError(f"--reward {folder}: it was learned on other observations or actions than these.")
    if header.demonstrations is None:
        notes.append("The reward is from a release that did not record its demonstrations. It may have seen these.")
    if (~(seen := np.isin(episodes.hashes(), header.demonstrations or []))).sum() < 2:
        raise InputError(f"--reward {folder}: it was learned from these very episodes, so it cannot judge them.")
    if seen.any():
        notes.append(f"The reward was learned from {seen.sum():,} of these episodes, and does not judge those.")
    return np.where(seen, np.nan, episodes.totals(finite_rewards(reward.model, episodes)) / episodes.lengths)


def rank(
    read: Demonstrations, scores: str | None = None, reward: Path | None = None, plugins: list[Path] | None = None
) -> Ranking:
    episodes, notes = read.recording.episodes, list[str]()
    names = [str(label) for label in read.labels or range(1, len(read.lengths) + 1)]
    if len(set((copied := originals(episodes)).tolist())) < FEWEST_EPISODES:
        raise InputError(
            f"an episode is judged by the others, so ranking needs {FEWEST_EPISODES} different ones, and there are"
            f" {len(set(copied.tolist()))}." + " Nothing marks where they end." * (not read.ends_from)
        )
    given = {"a low score": scores_of(scores, read.recording, read)}
    given["a low learned reward"] = _by_reward(read, reward, plugins or [], notes) if reward else None
    with callers_state_kept():
        prepare_machine("cpu", Compute(), 1)
        seed_globally(rng := np.random.default_rng(0))
        seen = predictions(episodes, read.spaces, copied, rng)
    found = faults(episodes, seen)
    # Whoever gave scores knows what matters, so half as far from the rest is enough.
    found |= {reason: 2 * _below_the_others(values) for reason, values in given.items() if values is not None}
    rows, progress = {}, dict(zip(read.kept.tolist(), smoothed(episodes, seen.progress), strict=True))
    for own, index in enumerate(read.kept.tolist()):
        sizes = {reason: float(values[own]) for reason, values in found.items()}
        sizes |= {f"a duplicate of {names[read.kept[copied[own]]]}": DUPLICATE} if copied[own] != own else {}
        reasons = sorted((reason for reason in sizes if sizes[reason] > NOTABLE), key=sizes.__getitem__, reverse=True)
        rows[index] = Row(
            names[index], 1 / (1 + 2 ** min((max(sizes.values()) - NOTABLE) / 2, 50)), " + ".join(reasons)
        )
    rows |= {index: Row(name, 0.0, "no whole step") for index, name in enumerate(names) if index not in rows}
    order = sorted(rows, key=lambda index: (rows[index].score, index))
    return Ranking([rows[index] for index in order], [progress.get(index, np.empty(0)) for index in order], notes)


def require_outputs(out: Path, picture: Path | None, force: bool) -> None:
    if picture and picture.suffix.lower() not in PICTURES:
        raise InputError(f"--curves {picture}: name a file that ends in {', '.join(PICTURES)}.")
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out {out}: name a file that ends in .csv.")
    require_free(out, force)
    if picture:
        require("matplotlib", "report")
        require_free(picture, force)


def write(ranking: Ranking, out: Path, picture: Path | None) -> None:
    write_text(out, as_csv(Row._fields, [row._replace(score=round(row.score, 4)) for row in ranking.rows]))
    if picture:
        titles = [f"Episode {row.episode}: {row.reason or 'no reason'}" for row in ranking.rows[:SHOWN]]
        curves.draw(picture, dict(zip(titles, ranking.progress, strict=False)), ranking.progress[SHOWN:])
