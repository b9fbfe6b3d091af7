"""One artifact to make, with everything that decides it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from drasrl_bench.base.settings import PluginKind, Resolved
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.fingerprint import Fingerprint


@dataclass(frozen=True)
class EnvSnapshot:
    """An environment as it was when keys were worked out."""

    spec: EnvSpec
    family: str
    frames: bool
    version: str
    fingerprint: Fingerprint
    filmed: bool
    """Its clips are drawn as a job ends: a report does not run a user's code, which may have changed since."""

    @property
    def owner(self) -> str | None:
        """Under this name the files that it opens are noted. None for a library's, which opens none of the user's."""
        own = self.fingerprint.files or self.fingerprint.code
        return (self.spec.id.rpartition(":")[0] or self.spec.id) if own else None

    @cached_property
    def described(self) -> dict[str, Any]:
        """As a result's settings have it."""
        return self.spec.model_dump(mode="json") | {"version": self.version}


@dataclass(frozen=True)
class PluginChoice:
    """The plugin that a section names."""

    section: str
    name: str
    fingerprint: str
    source: str


@dataclass(frozen=True, eq=False)
class Node:
    """One artifact: a stage with everything that decides its output. Plain data, which can go to another process."""

    stage: str
    key: str
    env: EnvSnapshot
    inputs: dict[str, "Node"]
    settings: Resolved
    portable: Resolved
    """The settings that decide its output, with a file named by its content rather than by where it lies."""
    plugins: dict[PluginKind, PluginChoice]
    baseline: str | None
    steps: int
    """The steps of RL that it holds, at most."""
    files: dict[str, str]
    """The hash of each file that its settings name."""
    seed: int = 0
    title: str = ""
