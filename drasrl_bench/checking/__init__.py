"""Trying a plugin on toy tasks. `plugins check` prints the findings, and `check_plugin` is for an author's tests."""

from collections.abc import Iterator

import torch
from threadpoolctl import threadpool_limits

from drasrl_bench.api import Backend, RewardLearner
from drasrl_bench.checking.backend_checks import backend_findings
from drasrl_bench.checking.bench import Finding
from drasrl_bench.checking.learner_checks import learner_findings

__all__ = ["check_plugin"]


def findings(cls: type[RewardLearner] | type[Backend]) -> Iterator[Finding]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield from learner_findings(cls) if issubclass(cls, RewardLearner) else backend_findings(cls)
    finally:
        torch.set_num_threads(threads)


def check_plugin(cls: type[RewardLearner] | type[Backend]) -> None:
    """Raises AssertionError, with every cause, if this learner or backend fails `plugins check`."""
    if problems := [str(finding) for finding in findings(cls) if finding.problem]:
        raise AssertionError("\n".join(problems))
