"""The summary that `learn` leaves: demonstrations, clone and policy side by side, and the verdict."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Self

from pydantic import BaseModel, ValidationError

from drasrl_bench.results.files import Played, Result
from drasrl_bench.results.grids import EMPTY, Grid, figure
from drasrl_bench.results.statistics import FEWEST_SEEDS, deviation
from drasrl_bench.results.verdict import Comparison, Verdict, verdict_of

FORMAT = 2
MOST_MEASURES = 6
_MORE = 'See also "When it does not beat the clone" in docs/own-data.md.'


class Line(BaseModel):
    name: str
    episodes: int
    mean_return: float | None
    return_deviation: float | None
    mean_length: float
    success_rate: float | None
    info: dict[str, tuple[float, float]] = {}
    """Of each number in the environment's `info`: its mean over steps and its last value, averaged over episodes."""


class Summary(BaseModel):
    """`summary.json`. The defaults are for format 1, which had no verdict."""

    format: int
    env: str
    verdict: Verdict = "unknown"
    seeds: list[int] = []
    """The first is the one whose models are beside the summary, and whose verdict it gives."""
    recipe: str | None = None
    rows: list[Line]
    notes: list[str]

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """None where the folder has no summary of ours."""
        try:
            return cls.model_validate_json((folder / "summary.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def grid(self) -> Grid:
        lines = self.rows
        columns = {
            "": [line.name for line in lines],
            "Episodes": [f"{line.episodes:,}" for line in lines],
            "True return": [
                EMPTY if line.mean_return is None else figure(line.mean_return, line.return_deviation) for line in lines
            ],
            "Length": [figure(line.mean_length) for line in lines],
            "Success rate": [EMPTY if line.success_rate is None else f"{line.success_rate:.0%}" for line in lines],
        }
        for name in list(dict.fromkeys(name for line in lines for name in line.info))[:MOST_MEASURES]:
            pairs = [line.info.get(name) for line in lines]
            columns[f"{name}: per step (last step)"] = [
                f"{figure(pair[0])} ({figure(pair[1])})" if pair else EMPTY for pair in pairs
            ]
        known = [[head, *cells] for head, cells in columns.items() if set(cells) != {EMPTY}]
        return Grid.of(
            f"{self.env}: mean ± standard deviation over episodes", list(zip(*known, strict=True)), self.notes
        )


def _line(name: str, played: Played, rewarded: bool) -> Line:
    returns = played.returns if rewarded else None
    return Line(
        name=name,
        episodes=len(played.lengths),
        mean_return=fmean(returns) if returns else None,
        return_deviation=deviation(returns or []),
        mean_length=fmean(played.lengths),
        success_rate=played.success_rate,
        info={name: (fmean(measure.mean), fmean(measure.last)) for name, measure in played.info.items()},
    )


def stated_verdict(result: Result) -> Comparison | None:
    """There is one only where the clone was scored as the policy was."""
    return verdict_of(result) if result.setting("evaluation.clone") else None


def _in_words(found: Comparison, result: Result, whose: str = "") -> str:
    if found.lead is None:
        unasked = (
            f" The judge's scores of both would, but it finished early, skipped them, or had fewer than"
            f" {4 * FEWEST_SEEDS} answers to give."
        )
        return (
            f"Verdict{whose}: unknown. The environment gives no reward and no success flag, so nothing says whether"
            f" the policy is better than the clone.{unasked * bool(result.feedback and result.feedback.judge)} Watch"
            " both before you rely on it."
        )
    metric = "success_rate" if found.measure == "success rate" else "return"
    mean, low, high = (value is not None and figure(value, None, metric) for value in found.lead)
    interval = (
        f" (95% interval {low} to {high})."
        if low
        else f". An interval needs {FEWEST_SEEDS} different episodes of each."
    )
    return f"Verdict{whose}: {found.verdict}. The policy's lead over the clone in {found.measure} is {mean}{interval}"


def verdict_in_words(result: Result) -> str:
    """Empty for a job that does not evaluate its clone."""
    return _in_words(found, result) if (found := stated_verdict(result)) else ""


def _advice(result: Result) -> str:
    first = (
        "more --answers"
        if result.feedback and result.feedback.judge
        else "a little feedback: with --judge person you score 60 episodes, or with --judge MODULE:FUNCTION your code"
    )
    if (
        result.shaping_offset == 0
        and not result.feedback
        and len(set(result.clone.lengths if result.clone else ())) > 1
    ):
        first += (
            ". Episodes end early here, and the noisy ones do not show whether that is good: if it is, try"
            " --set shaping.offset=-2, and if not, +2"
        )
    return f"To do better, try {first}. Add --force, or another --out. {_MORE}"


def _notes(results: Sequence[Result]) -> list[str]:
    first, notes = results[0], []
    if first.demo_returns is None:
        notes.append("The demonstrations come with no rewards, so their return is left out.")
    if first.returns is None or not any(result.saw_a_reward for result in results):
        notes.append(
            "The environment gives no reward, so returns and the learned reward's correlation with them are left out."
        )
    if first.demo_success_rate is not None and first.success_rate is not None:
        notes.append(
            f"The policy succeeds in {first.success_rate:.0%} of its episodes, and the demonstrations in"
            f" {first.demo_success_rate:.0%}."
        )
    if used := first.feedback:
        notes += [f"The judge {used.judge} scored {used.answers:,} episodes."] * bool(used.judge)
        notes += [f"The scores of {used.scored:,} demonstrations were used."] * bool(used.scored)
    if correlations := [value for result in results if (value := getattr(result.quality, "pearson", None)) is not None]:
        notes.append(
            f"Pearson r of learned and true returns, over the clone's noisy episodes: {fmean(correlations):.3f}."
            " At 1 they agree, and at 0 they are unrelated."
        )
    return notes + list(dict.fromkeys(f"Warning from {warning}" for result in results for warning in result.warnings))


def summarize_untried(env: str, shown: Played, seed: int, recipe: str, notes: Sequence[str]) -> Summary:
    """Of a clone and a reward that were learned from the demonstrations alone."""
    untried = "Nothing was tried in an environment, so there is no verdict. The policy is the clone."
    rows = [_line("Demonstrations", shown, any(shown.returns or ()))]
    return Summary(format=FORMAT, env=env, seeds=[seed], recipe=recipe, rows=rows, notes=[untried, *notes])


def summarize(results: Sequence[Result]) -> Summary:
    first = results[0]
    shown = Played(returns=first.demo_returns, lengths=first.demo_lengths, success_rate=first.demo_success_rate)
    rewarded = any(result.saw_a_reward for result in results)
    rows = [_line("Demonstrations", shown, rewarded)]
    for result in results:
        suffix = f", seed {result.seed}" if len(results) > 1 else ""
        rows += [_line(f"Clone{suffix}", result.clone, rewarded)] if result.clone else []
        rows.append(_line(f"Policy{suffix}", result.played, rewarded))
    verdict = []
    if found := stated_verdict(first):
        then = " So policy.safetensors is the clone, and load_policy gives that." * found.behind
        verdict = [_in_words(found, first, f" of seed {first.seed}" if len(results) > 1 else "") + then]
        verdict += [] if found.verdict == "better" else [_advice(first)]
    return Summary(
        format=FORMAT,
        env=first.env,
        verdict=found.verdict if found else "unknown",
        seeds=[result.seed for result in results],
        recipe=first.recipe,
        rows=rows,
        notes=[*verdict, *_notes(results)],
    )
