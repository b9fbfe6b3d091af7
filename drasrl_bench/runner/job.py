"""One method in one environment with one seed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from drasrl_bench.base import digest
from drasrl_bench.base.settings import Resolved
from drasrl_bench.pipeline.methods import STAGES
from drasrl_bench.pipeline.node import EnvSnapshot, Node
from drasrl_bench.results.files import Listing


class Provenance:
    """All that a job's result depends on but its seed. Results are pooled if their `recipe` is the same."""

    def __init__(self, baseline: str | None, env: EnvSnapshot, stages: dict[str, Node]) -> None:
        self.baseline, self.env, self.stages = baseline, env, stages
        self.settings: Resolved = {"env": self.env.described}
        self.code: dict[str, str] = {}
        """Each stage's version, and each plugin's fingerprint."""
        self.sources: dict[str, str] = {}
        """A hash of the source of each, which does not bear on pooling."""
        for name, node in stages.items():
            self.settings |= node.portable
            self.code[name], self.sources[name] = str(STAGES[name].version), STAGES[name].source()
            for kind, chosen in node.plugins.items():
                setting = f"{chosen.section}.{kind}"
                self.code[setting], self.sources[setting] = chosen.fingerprint[:16], chosen.source
        self.recipe = digest([baseline, self.settings, self.code, self.env.fingerprint.key])[:32]


@dataclass(frozen=True, eq=False)
class Job:
    """Plain data, which can go to another process."""

    suite: str
    env: str
    method: str
    seed: int
    listing: Listing
    provenance: Provenance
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


Work = Node | Job
"""An artifact to make, or a job whose result is to be written."""
