"""Our committed results, set beside a user's where the conditions are the same."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from drasrl_bench.files import bundled
from drasrl_bench.reporting.groups import Group, demos_source, group
from drasrl_bench.reporting.results import Result, read_results

_A_METHODS_OWN = ("reward", "quality", "compute")
"""Sections in which methods may differ, and still be compared."""
MOST_NAMED = 4


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def differences(yours: Result, ours: Result) -> list[str]:
    """In the sections and stages that both have. A baseline lacks some."""
    found = []
    for section in yours.settings.keys() & ours.settings.keys() - set(_A_METHODS_OWN):
        own, other = yours.settings[section], ours.settings[section]
        for key in own.keys() & other.keys() - {"file_sha256"}:
            if own[key] != other[key]:
                found.append(f"{section}.{key} (yours {_shown(own[key])}, ours {_shown(other[key])})")
    found.sort()
    if demos_source(yours) != demos_source(ours):
        found.append("the demonstrations")
    if yours.behaviour and ours.behaviour and yours.behaviour != ours.behaviour:
        found.append("how the environment behaves")
    if yours.baseline is ours.baseline is None:
        found += ["whether there were answers"] * (bool(yours.feedback) != bool(ours.feedback))
        found += ["whether RL had caution"] * (yours.had_caution != ours.had_caution)
    shared = [name for name in yours.code if name in ours.code and name.partition(".")[0] not in _A_METHODS_OWN]
    return found + [f"the code of {name}" for name in shared if yours.code[name] != ours.code[name]]


def _beside(row: Sequence[Group], committed: Sequence[Group]) -> tuple[list[Group], str]:
    """For the methods of one suite in one environment: ours from the suite that fits best, and a note."""
    mine, first = [one for one in row if one.learned] or row, row[0]
    suites: dict[str, list[tuple[Group, list[str]]]] = defaultdict(list)
    for other in committed:
        if other.env_id == first.env_id:
            suites[other.suite].append((other, min((differences(one.first, other.first) for one in mine), key=len)))
    if not suites:
        return [], f"{first.env}: there are no reference results in this environment."

    def distance(suite: str) -> tuple[int, bool]:
        learned = [len(found) for other, found in suites[suite] if other.learned]
        return min(learned or [max(len(found) for _, found in suites[suite])]), suite != first.suite

    suite = min(suites, key=distance)
    own, column = {one.method for one in row}, max(one.first.position[1] for one in row) + 1
    added, left_out = [], defaultdict(list)
    for other, found in suites[suite]:
        if found:
            left_out["; ".join(found[:MOST_NAMED]) + "; and more" * (len(found) > MOST_NAMED)].append(other.method)
            continue
        position = first.first.position[0], column + other.first.position[1]
        results = [result.model_copy(update={"position": position}) for result in other.results]
        name = f"{other.method} (reference)" if other.method in own else other.method
        added.append(replace(other, suite=first.suite, env=first.env, method=name, results=results))
    notes = [f"From the reference suite {suite}: {', '.join(one.method for one in added)}."] if added else []
    notes += [
        f"Left out of the reference suite {suite}: {', '.join(methods)}. These differ: {found}."
        for found, methods in left_out.items()
    ]
    return added, f"{first.env}: {' '.join(notes)}"


def with_reference(groups: Sequence[Group]) -> tuple[list[Group], list[str]]:
    """The groups, each environment's followed by ours; and notes of what was added, and why the rest was not."""
    committed = group(read_results([bundled("results/reference")])[0].values())
    rows: dict[tuple[str, str], list[Group]] = defaultdict(list)
    for one in groups:
        rows[one.suite, one.env].append(one)
    joined, notes = [], []
    for row in rows.values():
        added, note = _beside(row, committed)
        joined += [*row, *added]
        notes.append(note)
    return joined, notes
