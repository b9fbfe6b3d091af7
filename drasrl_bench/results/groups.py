"""Pooling results over seeds, and only those that may be pooled."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from drasrl_bench.base import InputError, digest, short_name, suggest
from drasrl_bench.results import statistics
from drasrl_bench.results.files import Result
from drasrl_bench.results.metrics import metric_named


@dataclass(frozen=True, eq=False)
class Group:
    """The seeds of one method in one environment, all with the same settings and source of demonstrations."""

    suite: str
    env: str
    method: str
    results: list[Result]
    note: str | None = None
    """Why it was kept apart from other results of the same name."""
    rewarded: bool = True
    """False if no job in its environment ever saw a reward other than 0."""

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def name(self) -> str:
        """The method's, without the label that sets it apart."""
        return self.first.method

    @property
    def env_id(self) -> str:
        return self.first.setting("env.id") or self.env

    @property
    def family(self) -> str:
        return self.first.family

    @property
    def learned(self) -> bool:
        return self.first.baseline is None

    @property
    def per_seed(self) -> bool:
        return bool(self.first.setting("demos.per_seed"))

    @property
    def demo_returns(self) -> list[float]:
        """Of each episode or, where each seed has its own demonstrations, the mean of each seed's."""
        if not self.per_seed:
            return self.first.demo_returns or []
        return [fmean(result.demo_returns) for result in self.results if result.demo_returns]

    @property
    def demo_return(self) -> float | None:
        return fmean(self.demo_returns) if self.demo_returns else None

    def by_seed(self, metric: str) -> dict[int, float]:
        of, results = metric_named(metric).of, self.results if self.rewarded or metric != "return" else ()
        return {result.seed: value for result in results if (value := of(result)) is not None}

    def values(self, metric: str) -> list[float]:
        return list(self.by_seed(metric).values())

    def missing_seeds(self, metric: str) -> list[int]:
        planned = {seed for result in self.results for seed in result.planned_seeds}
        present = {result.seed for result in self.results if metric_named(metric).of(result) is not None}
        # Seeds run for tuning, outside the suite's own, leave none missing.
        return sorted(planned - present) if planned & present else []


def difference(ours: Sequence[Group], theirs: Sequence[Group], metric: str) -> statistics.Difference:
    """Each side has a group for each environment. Seeds with demonstrations of their own are compared in pairs."""
    pairs = [_paired(one, other, metric) for one, other in zip(ours, theirs, strict=True)]
    if all(len(some) >= statistics.FEWEST_SEEDS for some in pairs):
        first, second = ([[pair[side] for pair in some] for some in pairs] for side in (0, 1))
        return statistics.difference(first, second, paired=True)
    return statistics.difference([one.values(metric) for one in ours], [one.values(metric) for one in theirs])


def _paired(one: Group, other: Group, metric: str) -> list[tuple[float, float]]:
    """The values of each seed that both ran, on the very same demonstrations of that seed's own."""
    ours, theirs = one.by_seed(metric), other.by_seed(metric)
    sets = {(result.seed, result.demos_sha256) for result in other.results if result.seed in theirs}
    seeds = [result.seed for result in one.results if (result.seed, result.demos_sha256) in sets]
    return [(ours[seed], theirs[seed]) for seed in seeds if one.per_seed and seed in ours]


def demos_source(result: Result) -> str | None:
    """The demonstrations themselves or, where each seed has its own, how they are made."""
    if not result.setting("demos.per_seed"):
        return result.demos_sha256
    return digest([result.settings["demos"], result.settings.get("demonstrator")])


def _flat(result: Result) -> dict[str, Any]:
    return {f"{section}.{key}": value for section, values in result.settings.items() for key, value in values.items()}


def _labels(parts: Sequence[Result]) -> list[str]:
    """For results of one name that cannot pool: the first few things that tell each from the others."""
    traits: list[dict[str, str]] = [
        {f"{key}=": json.dumps(value, ensure_ascii=False).strip('"') for key, value in _flat(result).items()}
        for result in parts
    ]
    for own, result in zip(traits, parts, strict=True):
        own.pop("demos.file_sha256=", None)
        own["demonstrations "] = (demos_source(result) or "")[:4]
        own["environment "] = (result.behaviour or "")[:4]
        own |= {f"{name} ": sha[:4] for name, sha in result.consulted_files.items()}
        own["code "] = digest(result.code or result.recipe)[:4]
    labels: list[list[str]] = [[] for _ in parts]
    for key in dict.fromkeys(key for own in traits for key in own):
        further = [[*label, key + own.get(key, "none")] for label, own in zip(labels, traits, strict=True)]
        if len(set(map(tuple, further))) > len(set(map(tuple, labels))):
            labels = further
    return [
        ", ".join([*label, f"run {number}"] if labels.count(label) > 1 else label)
        for number, label in enumerate(labels, 1)
    ]


def _alike(one: Result, other: Result) -> bool:
    """Format 1 has no hash of behaviour, and only in its `recipe` does it say which code a user's plugin had."""
    if one.behaviour and other.behaviour:
        same_origin = one.behaviour == other.behaviour
    else:
        same_origin = bool(one.behaviour or other.behaviour) or one.recipe == other.recipe
    same_recipe = (one.code, one.settings) == (other.code, other.settings)
    same_files = all(other.consulted_files.get(name, sha) == sha for name, sha in one.consulted_files.items())
    return same_origin and same_recipe and same_files and demos_source(one) == demos_source(other)


def _apart(same_name: list[Result]) -> list[list[Result]]:
    parts: list[dict[int, Result]] = []
    for result in sorted(same_name, key=lambda result: (result.seed, result.key)):
        for part in parts:
            origins = {
                (one.behaviour, one.recipe, *one.consulted_files.values()): one for one in part.values()
            }.values()
            twin = part.get(result.seed, result)
            if twin.returns == result.returns and all(_alike(other, result) for other in origins):
                part[result.seed] = result
                break
        else:
            parts.append({result.seed: result})
    return [list(part.values()) for part in parts]


def group(results: Iterable[Result]) -> list[Group]:
    """In the order of the suites' own files."""
    by_name: dict[tuple[str, str, str], list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda result: (result.suite, result.position, result.env, result.method)):
        by_name[result.suite, result.env, result.method].append(result)
    groups, rewarded = [], {name[:2] for name, some in by_name.items() if any(result.saw_a_reward for result in some)}
    for (suite, env, method), same_name in by_name.items():
        parts = _apart(same_name)
        for part, label in zip(parts, _labels([part[0] for part in parts]) if parts[1:] else [""], strict=True):
            name = f"{method} ({label})" if label else method
            note = (
                f"{env}: the results of {method} are not pooled, and their labels say what differs." if label else None
            )
            groups.append(Group(suite, env, name, part, note, (suite, env) in rewarded))
    return groups


def by(groups: Iterable[Group], key: Callable[[Group], str]) -> dict[str, list[Group]]:
    parts = defaultdict(list)
    for one in groups:
        parts[key(one)].append(one)
    return dict(parts)


def unlike(groups: Sequence[Group]) -> str | None:
    """What keeps these groups of one environment from being ranked against each other, if anything."""
    results = [group.first for group in groups]
    conditions: dict[str, set[Any]] = {
        "demonstrations": {demos_source(result) for result in results},
        "environment settings": {json.dumps(result.settings.get("env"), sort_keys=True) for result in results},
        "versions of the environment": {result.behaviour for result in results} - {None},
        "RL budgets": {result.setting("policy.steps") for result in results} - {None},
        "RL backends": {result.setting("policy.backend") for result in results} - {None},
        "first policies (policy.init)": {result.setting("policy.init") for result in results} - {None},
        # The clone takes its most likely action either way.
        "evaluations (evaluation.deterministic)": {
            result.setting("evaluation.deterministic") for result in results if "policy" in result.settings
        },
        "kinds of help (some had answers, and some none)": {
            bool(result.feedback) for result in results if result.baseline is None
        },
        "noise in evaluation": {
            (result.setting("evaluation.noise"), result.setting("evaluation.replay_noise")) for result in results
        }
        - {(None, None)},
    }
    return " and ".join(f"different {name}" for name, values in conditions.items() if len(values) > 1) or None


def select(
    results: Sequence[Result], envs: Sequence[str], methods: Sequence[str], suites: Sequence[str] = ()
) -> list[Result]:
    """A method's name also picks the variants of its sweep, and `Pong` picks `ALE/Pong-v5`."""

    def picked(flag: str, wanted: Sequence[str], names: set[str], matches: Callable[[str, str], bool]) -> set[str]:
        for name in wanted:
            if not any(matches(name.casefold(), known) for known in names):
                raise InputError(f"{flag} {name}: no result has this {flag[2:]}. {suggest(name, names)}")
        return {known for known in names if not wanted or any(matches(name.casefold(), known) for name in wanted)}

    rows = picked(
        "--env",
        envs,
        {result.env for result in results},
        lambda name, known: name in (known.casefold(), short_name(known).casefold()),
    )
    columns = picked(
        "--method",
        methods,
        {result.method for result in results},
        lambda name, known: (
            name == known.casefold()
            or (known.casefold().startswith(f"{name} ") and "=" in known[len(name) + 1 :].split(" ")[0])
        ),
    )
    tables = picked(
        "--suite", suites, {result.suite for result in results}, lambda name, known: name == known.casefold()
    )
    return [one for one in results if one.env in rows and one.method in columns and one.suite in tables]
