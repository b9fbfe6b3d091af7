"""What a command has to do: its jobs, which are done already, and the stages that the rest need."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from drasrl_bench.base import InputError, file_digest, suggest
from drasrl_bench.pipeline.graph import Planner, up_to
from drasrl_bench.pipeline.methods import STAGES
from drasrl_bench.pipeline.node import Node
from drasrl_bench.results.files import result_path
from drasrl_bench.runner.job import Job, Provenance
from drasrl_bench.runner.status import job_status
from drasrl_bench.runner.store import Store
from drasrl_bench.suite.cells import Cell


@dataclass(frozen=True)
class Plan:
    jobs: list[Job] = field(default_factory=list)
    pending: list[Job] = field(default_factory=list)
    """Those that are not done."""
    missing: list[Node] = field(default_factory=list)
    """The artifacts that they need and the store lacks, each after its inputs."""
    conflicts: list[str] = field(default_factory=list)
    """Files that only `--force` replaces."""
    notes: list[str] = field(default_factory=list)


def make_plan(cells: Sequence[Cell], store: Store, out: Path, until: str | None = None, force: bool = False) -> Plan:
    if until is not None and until not in STAGES:
        raise InputError(f"--until {until}: there is no such stage. {suggest(until, STAGES)}")
    planner, plan, checked, stored = Planner(), Plan(), set[Node](), store.listed()
    for cell in cells:
        setup, env = cell.setup, planner.snapshot(cell.setup.environment)
        try:
            unseeded = planner.unseeded(setup)
        except InputError as error:
            raise InputError(f"{cell.place}: {cell.method} in {cell.env}: {error}") from error
        provenance = whole = Provenance(setup.baseline, env, unseeded)
        if until:
            order = setup.method.stages if until in setup.method.stages else list(STAGES)
            provenance = Provenance(setup.baseline, env, up_to(until, order, unseeded))
        reports, warnings_of = not until or STAGES[until].reports, dict[str, list[str]]()
        for seed in cell.seeds:
            path = result_path(out, cell.suite, cell.env, cell.method, seed) if reports else None
            nodes = planner.seeded(setup, provenance.stages, cell.env, cell.method, seed)
            job = Job(cell.suite, cell.env, cell.method, seed, cell.listing, provenance, nodes, path)
            state, reason = job_status(job, whole, force)
            if state != "done" and path and path.is_file():
                job = replace(job, replaces=file_digest(path))
            plan.jobs.append(job)
            if state == "done":
                continue
            plan.pending.append(job)
            if reason:
                (plan.conflicts if state == "conflict" else plan.notes).append(reason)
            for node in nodes.values():
                if node in checked:
                    continue
                checked.add(node)
                manifest = store.manifest(node.stage, node.key) if (node.stage, node.key) in stored else None
                if manifest and manifest.late_inputs.unchanged(env, out):
                    warnings = manifest.warnings
                else:
                    plan.missing.append(node)
                    if node.stage not in warnings_of:
                        warnings_of[node.stage] = STAGES[node.stage].check(setup)
                    warnings = warnings_of[node.stage]
                plan.notes.extend(f"{node.title}: warning: {warning}" for warning in warnings)
    return plan
