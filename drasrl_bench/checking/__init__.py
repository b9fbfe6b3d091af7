"""Trying a plugin on toy tasks. `plugins check` prints the findings, and `check_plugin` is for an author's tests."""

from collections.abc import Iterator
from functools import partial

import torch
from threadpoolctl import threadpool_limits

from drasrl_bench.api import Backend, RewardLearner
from drasrl_bench.checking.backend_checks import backend_findings, backend_on
from drasrl_bench.checking.bench import Finding, attempt, toy_tasks
from drasrl_bench.checking.learner_checks import learner_findings, learner_on
from drasrl_bench.training.stage_run import Machine

__all__ = ["check_plugin"]


def findings(cls: type[RewardLearner] | type[Backend]) -> Iterator[Finding]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield from learner_findings(cls) if issubclass(cls, RewardLearner) else backend_findings(cls)
    finally:
        torch.set_num_threads(threads)


def device_findings(cls: type[RewardLearner] | type[Backend], device: str) -> Iterator[Finding]:
    check = partial(learner_on if issubclass(cls, RewardLearner) else backend_on, Machine(device))
    return (attempt(f"on {device}, {name}", check, cls, environment) for name, environment in toy_tasks(cls))


def check_plugin(cls: type[RewardLearner] | type[Backend]) -> None:
    """Raises AssertionError, with every cause, if this learner or backend fails `plugins check`."""
    if problems := [str(finding) for finding in findings(cls) if finding.problem]:
        raise AssertionError("\n".join(problems))
