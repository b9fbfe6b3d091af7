"""Our committed results, set beside a user's where the conditions are the same."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from drasrl_bench.base import bundled, counted
from drasrl_bench.results.files import Result, read_results
from drasrl_bench.results.groups import Group, by, demos_source, group

_A_METHODS_OWN = ("reward", "quality", "compute")
"""Sections in which methods may differ, and still be compared."""


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def differences(yours: Result, ours: Result) -> list[str]:
    """In the sections and stages that both have. A baseline lacks some."""
    found = []
    for section in yours.settings.keys() & ours.settings.keys() - set(_A_METHODS_OWN):
        own, other = yours.settings[section], ours.settings[section]
        for key in own.keys() & other.keys() - {"file_sha256"}:
            if own[key] != other[key]:
                found.append(f"{section}.{key} is {_shown(own[key])} here and {_shown(other[key])} there")
    found.sort()
    if demos_source(yours) != demos_source(ours):
        found.append("the demonstrations are not the same")
    if yours.behaviour and ours.behaviour and yours.behaviour != ours.behaviour:
        found.append("the environment behaves otherwise")
    if yours.baseline is ours.baseline is None:
        found += ["only one had answers"] * (bool(yours.feedback) != bool(ours.feedback))
        found += ["only one had caution"] * (yours.had_caution != ours.had_caution)
    shared = [name for name in yours.code if name in ours.code and name.partition(".")[0] not in _A_METHODS_OWN]
    return found + [f"the code of {name} differs" for name in shared if yours.code[name] != ours.code[name]]


def _beside(row: Sequence[Group], committed: Sequence[Group]) -> tuple[list[Group], str]:
    """For the methods of one suite in one environment: ours from the suite that fits best, and a line about it."""
    mine, first = [one for one in row if one.learned] or row, row[0]
    suites: dict[str, list[tuple[Group, list[str]]]] = defaultdict(list)
    for other in committed:
        if other.env_id == first.env_id:
            suites[other.suite].append((other, min((differences(one.first, other.first) for one in mine), key=len)))
    if not suites:
        return [], f"{first.env}: there are no reference results in this environment."

    def distance(suite: str) -> tuple[bool, bool, int]:
        """Short of a match, the suite of the same name is the one that the user meant."""
        learned = [len(found) for other, found in suites[suite] if other.learned]
        count = min(learned or [max(len(found) for _, found in suites[suite])])
        return count > 0, suite != first.suite, count

    suite = min(suites, key=distance)
    own, column = {one.method for one in row}, max(one.first.position[1] for one in row) + 1
    added, left_out = [], {}
    for other, found in suites[suite]:
        if found:
            left_out[other.method] = found
            continue
        position = first.first.position[0], column + other.first.position[1]
        results = [result.model_copy(update={"position": position}) for result in other.results]
        name = f"{other.method} (reference)" if other.method in own else other.method
        added.append(replace(other, suite=first.suite, env=first.env, method=name, results=results))
    if not left_out:
        return added, f"{first.env}: compared with the reference suite {suite}."
    reason, *more = next(iter(left_out.values()))
    reason += f" (and {counted(len(more), 'more difference')})" * bool(more)
    reason += f". Taken from it: {', '.join(one.method for one in added)}" * bool(added)
    return added, f"{first.env}: not compared with {', '.join(left_out)} of the reference suite {suite}: {reason}."


def committed_groups() -> list[Group]:
    return group(read_results([bundled("results/reference")])[0].values())


def with_reference(groups: Sequence[Group]) -> tuple[list[Group], list[str]]:
    """The groups, each environment's followed by ours; and for each, a line on what was added or why it was not."""
    committed, joined, notes = committed_groups(), [], []
    for row in by(groups, lambda one: json.dumps([one.suite, one.env])).values():
        added, note = _beside(row, committed)
        joined += [*row, *added]
        notes.append(note)
    return joined, notes
