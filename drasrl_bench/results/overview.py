"""Many suites at a glance: the paper's tables, the other headline suites, and a line for each of the rest."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from drasrl_bench.results import grids
from drasrl_bench.results.grids import Grid
from drasrl_bench.results.groups import Group, by
from drasrl_bench.results.paper_tables import paper_tables

WIDTH, SHORTEST_SUBJECT = 120, 30
Suites = dict[str, list[Group]]


class Overview(NamedTuple):
    published: Suites
    """Those that fill the paper's tables."""
    headline: Suites
    """Those that get tables of their own. Where no suite is a headline, all do."""
    others: Suites

    def listing(self) -> Grid:
        rows = [["Suite", "Environments", "Methods", "Seeds", "Budget", "Subject"]]
        for name, groups in self.others.items():
            counts = (
                len({group.env for group in groups}),
                len({group.method for group in groups}),
                max(len(group.results) for group in groups),
            )
            subject = next((one.description for group in groups for one in group.results if one.description), "")
            rows.append([name, *map(str, counts), ", ".join(grids.budgets_of(groups)) or grids.EMPTY, subject])
        taken = sum(max(map(len, column)) + 2 for column in list(zip(*rows, strict=True))[:-1])
        for row in rows[1:]:
            row[-1] = textwrap.shorten(row[-1], max(WIDTH - taken, SHORTEST_SUBJECT), placeholder="…")
        return Grid.of("The other suites, which --suite NAME shows.", rows, label="suites", prose=True)

    def grids(self, quote: bool = False) -> list[Grid]:
        made = paper_tables([group for groups in self.published.values() for group in groups])
        most = 1 if made else None  # after the paper's tables, there is room for a suite's first alone
        made += [table for groups in self.headline.values() for table in grids.grids(groups, (), quote)[:most]]
        return made + [self.listing()] * bool(self.others)


def overview(groups: Sequence[Group], whole: bool = False) -> Overview:
    """With `whole`, every suite is shown as a headline is."""
    suites, found = by(groups, lambda group: group.suite), Overview({}, {}, {})
    for name, some in suites.items():
        headlines = {result.headline for group in some for result in group.results} - {False}
        in_the_paper = "published" in headlines and paper_tables(some)
        (found.published if in_the_paper else found.headline if headlines else found.others)[name] = some
    return Overview({}, suites, {}) if whole or len(found.others) == len(suites) else found
