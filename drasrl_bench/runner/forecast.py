"""The time and the disk that a plan will take here, and the order of work that fills its table soonest."""

import multiprocessing
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from drasrl_bench.base import counted, digest, duration, size
from drasrl_bench.envs.parallel import die_with_parent
from drasrl_bench.pipeline.costs import Cost, CostEstimator
from drasrl_bench.pipeline.node import Node
from drasrl_bench.pipeline.recorded import recorded
from drasrl_bench.results.grids import EMPTY, Grid
from drasrl_bench.runner.executor import Command, Executor
from drasrl_bench.runner.job import Job
from drasrl_bench.runner.local import without_main
from drasrl_bench.runner.plan import Plan
from drasrl_bench.training.stage_run import Observer

LONG_STEPS, FRAME_WEIGHT = 1_000_000, 20
"""A run is worth a forecast from this many steps of RL on vectors. A step on frames counts for many."""
TIMING_SECONDS, LONGEST_WAIT = 20, 90
"""After the first, a sweep's further variants are taken to cost what the last did. After the second, timing ends."""
MOST_ROWS = 16


def is_long(plan: Plan) -> bool:
    return sum(node.steps * (FRAME_WEIGHT if node.env.frames else 1) for node in plan.missing) >= LONG_STEPS


def _place(node: Node) -> str:
    """The games of one family cost the same for each step."""
    return node.env.family if node.env.family == "Atari" else digest(node.env.described)


def _kind(node: Node) -> str:
    """Nodes of one kind cost the same. Rates and weights change no cost."""
    sizes = {
        name: [value for value in values.values() if type(value) is not float] for name, values in node.settings.items()
    }
    return repr([node.stage, node.steps, sizes])


def _estimate(command: Command, nodes: dict[str, Node], folder: Path) -> dict[str, Cost]:
    """In a process of its own, since a plugin may print, crash or never return. What fails has no cost."""
    die_with_parent()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    executor, costs, last = Executor(command, Observer()), dict[str, Cost](), dict[str, Cost]()
    began, estimator = time.monotonic(), CostEstimator(executor.task(next(iter(nodes.values())), folder, folder))
    for kind, node in nodes.items():
        alike = repr([node.stage, node.plugins])
        if alike in last and time.monotonic() - began > TIMING_SECONDS:
            costs[kind] = last[alike]
            continue
        with (
            suppress(Exception),
            threadpool_limits(node.settings["compute"]["threads"]),
            TemporaryDirectory(dir=folder) as scratch,
        ):
            costs[kind] = last[alike] = estimator.cost(executor.task(node, Path(scratch), Path(scratch)))
    return costs


def measure(nodes: Sequence[Node], command: Command, workers: int) -> dict[Node, Cost]:
    """Of each node that could be timed."""
    costs = {node: Cost() for node in nodes if recorded(node)}
    kinds = {node: _kind(node) for node in nodes if node not in costs}
    places: dict[str, dict[str, Node]] = defaultdict(dict)
    for node, kind in kinds.items():
        places[_place(node)].setdefault(kind, node)
    with without_main():
        pool = multiprocessing.get_context("spawn").Pool(max(1, min(workers, len(places))))
    with TemporaryDirectory() as folder, pool:
        answers = {place: pool.apply_async(_estimate, (command, some, Path(folder))) for place, some in places.items()}
        for place, answer in answers.items():
            with suppress(Exception):
                found = answer.get(LONGEST_WAIT)
                costs |= {node: found[kind] for node, kind in kinds.items() if kind in found and _place(node) == place}
    return costs


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    costs: dict[Node, Cost]
    """A node that was not timed counts by its steps alone."""
    workers: int

    def _by_env(self) -> dict[str, Cost]:
        envs = {node: job.env for job in self.plan.pending for node in job.nodes.values()}
        totals = defaultdict[str, Cost](Cost)
        for node in self.plan.missing:
            totals[envs[node]] += self.costs.get(node, Cost(steps=node.steps))
        return totals

    def order(self) -> list[Job]:
        """A job stands where it would end if its environment had the machine to itself, one seed after another."""
        costs, seeds = self._by_env(), defaultdict[str, dict[int, int]](dict)
        for job in self.plan.pending:
            seeds[job.env].setdefault(job.seed, len(seeds[job.env]) + 1)

        def end(job: Job) -> float:
            whole = costs[job.env].seconds or costs[job.env].steps * (FRAME_WEIGHT if job.provenance.env.frames else 1)
            return (1 + whole) * seeds[job.env][job.seed] / len(seeds[job.env])

        return sorted(self.plan.pending, key=end)

    def grid(self) -> Grid:
        costs, jobs = self._by_env(), Counter(job.env for job in self.plan.jobs)
        pending, total = Counter(job.env for job in self.plan.pending), sum(costs.values(), Cost())
        rows = {env: (count, pending[env], costs[env]) for env, count in list(jobs.items())[:MOST_ROWS]}
        rows |= {f"All {len(jobs)}": (jobs.total(), pending.total(), total)} if len(jobs) > 1 else {}
        texts = [["Environment", "Jobs", "To run", "RL steps", "Time on one core", "Disk"]]
        for env, (count, left, cost) in rows.items():
            timed = [duration(cost.seconds), size(cost.bytes)] if cost.seconds else [EMPTY] * 2
            texts.append([env, f"{count:,}", f"{left:,}", f"{cost.steps:,}", *timed])
        lanes = min(self.workers, len(self.plan.pending))
        notes = [f"With {counted(lanes, 'job')} at a time, this will take about {duration(total.seconds / lanes)}."]
        if untimed := dict.fromkeys(node.stage for node in self.plan.missing if node not in self.costs):
            notes.append(f"That leaves out work that could not be timed, in the stages {', '.join(untimed)}.")
        if total.seconds / lanes > 86_400:
            notes.append(
                "For less, choose with --env, --method and --seed, or shorten RL, as with --set policy.steps=2e6."
            )
        return Grid.of("Estimated by timing each kind of stage for a moment on this machine.", texts, notes)
