"""One method in one environment with one seed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from drasrl_bench.base import digest
from drasrl_bench.base.settings import Resolved
from drasrl_bench.pipeline.node import Node, World
from drasrl_bench.results.files import Listing


@dataclass(frozen=True)
class Origin:
    """All that a job's result depends on but its seed. Results of one origin pool."""

    baseline: str | None
    settings: Resolved
    code: dict[str, str]
    """Each stage's version, and each plugin's fingerprint."""
    sources: dict[str, str]
    """A hash of the source of each, which does not bear on pooling."""
    world: World
    recipe: str
    sections: dict[str, list[str]]
    """Those that each stage reads."""


@dataclass(frozen=True, eq=False)
class Job:
    """Plain data, which can go to another process."""

    suite: str
    env: str
    method: str
    seed: int
    listing: Listing
    origin: Origin
    nodes: dict[str, Node]
    path: Path | None
    """Its result file; None where `--until` stops before there is anything to report."""
    replaces: str | None = None
    """The hash of what that file held when the job was planned."""

    @cached_property
    def key(self) -> str:
        return digest([node.key for node in self.nodes.values()])[:32]

    @property
    def out(self) -> Path:
        """The folder of results, for a job that has a path."""
        assert self.path
        return self.path.parents[3]

    @property
    def title(self) -> str:
        return f"{self.env} · {self.method} · seed {self.seed}"
