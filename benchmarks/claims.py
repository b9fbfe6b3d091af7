"""The paper's claims, judged by the results in `results/reference`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from drasrl_bench.results import published, statistics
from drasrl_bench.results.grids import DEMONSTRATIONS, EMPTY, Grid, figure
from drasrl_bench.results.groups import Group, by, difference
from drasrl_bench.results.statistics import FEWEST_SEEDS, Difference

SUITES = ("paper", "context", "literal", "standard", "best")
BOTH = ("HalfCheetah", "Hopper")


@dataclass(frozen=True)
class Claim:
    """That `better` scores above `worse`."""

    source: str
    better: str
    worse: str
    metric: str = "return"
    suite: str = "paper"
    envs: tuple[str, ...] = BOTH

    @property
    def title(self) -> str:
        return f"{self.source}: {self.better} over {self.worse}"


CLAIMS = (
    *(Claim("Table 1", "DRASRL", worse) for worse in (DEMONSTRATIONS, "BC", "D-REX", "SSRR")),
    *(Claim("Table 3", "DRASRL", worse, "pearson") for worse in ("D-REX", "SSRR")),
    *(Claim("Table 4", "DRASRL-K5", f"DRASRL-K{k}", suite="context", envs=("HalfCheetah",)) for k in (1, 10)),
    Claim("Table 5", "DRASRL", "DRASRL-w/o-CL"),
    Claim("Table 5", "DRASRL-w/o-CL", "D-REX"),
    Claim("Figure 3", "DRASRL", "DRASRL-w/o-CL", "feature_order"),
)
ON_STANDARD = tuple(replace(claim, suite="standard") for claim in CLAIMS if claim.source in ("Table 1", "Table 5"))
ON_ATARI = (
    *(Claim("Table 2", "DRASRL", worse, suite="atari-small") for worse in (DEMONSTRATIONS, "BC", "D-REX")),
    *(replace(claim, suite="atari-small") for claim in CLAIMS if claim.source == "Table 5"),
)


def verdict(low: float, high: float, claimed: float | None) -> str:
    """Of a claimed lead, given the interval of ours. A claim with no figure is only that there is a lead."""
    if low > 0:
        return "holds, by less" if claimed and high < claimed else "holds"
    return "does not hold" if high < (claimed or 0) else "too few seeds to tell"


def _our_lead(claim: Claim, groups: Sequence[Group]) -> Difference | None:
    """Among the groups of one suite in one environment."""
    whole = {found.method: found for found in groups if len(found.values(claim.metric)) >= FEWEST_SEEDS}
    if {claim.better, claim.worse} - {DEMONSTRATIONS} - whole.keys():
        return None
    better = whole[claim.better]
    if claim.worse != DEMONSTRATIONS:
        return difference([better], [whole[claim.worse]], claim.metric)
    demos = better.demo_returns if better.per_seed else better.demo_return
    return statistics.difference([better.values(claim.metric)], [demos], paired=better.per_seed)


def _papers_lead(claim: Claim, env: str) -> float | None:
    better, worse = (published.quote(env, method, claim.metric) for method in (claim.better, claim.worse))
    return better.mean - worse.mean if better and worse else None


def judged(claim: Claim, env: str, groups: Sequence[Group], comparisons: int = 1) -> list[str]:
    """Its row: the paper's lead, ours with its interval, and the verdict."""
    claimed = _papers_lead(claim, env)
    row = [claim.title, figure(claimed, None, claim.metric) if claimed else EMPTY]
    found = _our_lead(claim, [one for one in groups if (one.suite, one.env) == (claim.suite, f"{env}-v5")])
    if found is None:
        return [*row, EMPTY, EMPTY, "not run"]
    mean, low, high = found.lead(comparisons)
    ours, *ends = (figure(value, None, claim.metric) for value in (mean, low, high))
    return [*row, ours, " to ".join(ends), verdict(low, high, claimed)]


def judged_across_games(claim: Claim, groups: Sequence[Group]) -> list[str]:
    """A game is one sample. Its leads are in units of the demonstrations' lead over random play."""
    ours, theirs = [], []
    for row in by((one for one in groups if one.suite == claim.suite), lambda one: one.env).values():
        scores = {one.method: fmean(values) for one in row if (values := one.values("normalized"))}
        scores[DEMONSTRATIONS] = 1.0
        if claim.better in scores and claim.worse in scores:
            ours.append(scores[claim.better] - scores[claim.worse])
            demos = published.quote(row[0].env_id, DEMONSTRATIONS, "return").mean
            theirs.append(_papers_lead(claim, row[0].env_id) / (demos - row[0].first.random_return))
    if len(ours) < FEWEST_SEEDS:
        return [claim.title, *[EMPTY] * 4, "not run"]
    mean, low, high = statistics.lead([ours], [0.0])
    ahead = f"{sum(lead > 0 for lead in ours)} of {len(ours)}"
    leads = f"{median(theirs):.2f}", f"{mean:.2f}", f"{low:.2f} to {high:.2f}"
    return [claim.title, ahead, *leads, verdict(low, high, median(theirs))]


def core_hours(groups: Sequence[Group]) -> list[list[str]]:
    """A stage that several jobs share counts once, for the first suite that has it."""
    rows, counted = [], set()
    for suite in SUITES:
        results = [result for found in groups if found.suite == suite for result in found.results]
        seconds = {stage.key: stage.seconds for result in results for stage in result.stages.values()}
        rows.append([suite, str(len(results)), f"{sum(seconds[key] for key in seconds.keys() - counted) / 3600:.1f}"])
        counted |= seconds.keys()
    return rows


def claim_tables(groups: Sequence[Group]) -> dict[str, Grid]:
    head = ["Claim", "Paper's lead", "Our lead", "95% interval", "Verdict"]
    texts = {env: [head, *(judged(claim, env, groups) for claim in CLAIMS if env in claim.envs)] for env in BOTH}
    for env in BOTH:
        texts[f"standard {env}"] = [head, *(judged(claim, env, groups, len(ON_STANDARD)) for claim in ON_STANDARD)]
    texts["Atari"] = [[head[0], "Games ahead", *head[1:]], *(judged_across_games(one, groups) for one in ON_ATARI)]
    texts["cost"] = [["Suite", "Jobs run", "Core-hours"], *core_hours(groups)]
    return {name: Grid.of(name, rows) for name, rows in texts.items()}
