"""What a command has to do: its jobs, which are done already, and the stages that the rest need."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from drasrl_bench.base import InputError, digest, file_digest, suggest
from drasrl_bench.pipeline.graph import Blueprint, Planner, up_to
from drasrl_bench.pipeline.methods import STAGES
from drasrl_bench.pipeline.node import Node, World
from drasrl_bench.pipeline.stage import Setup
from drasrl_bench.results.files import result_path
from drasrl_bench.runner.job import Job, Origin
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


def _origin(baseline: str | None, world: World, blueprints: dict[str, Blueprint]) -> Origin:
    settings, code, sources = {"env": world.described}, {}, {}
    for name, blueprint in blueprints.items():
        settings |= blueprint.portable
        code[name], sources[name] = str(STAGES[name].version), STAGES[name].source()
        for kind, chosen in blueprint.plugins.items():
            code[f"{chosen.section}.{kind}"], sources[f"{chosen.section}.{kind}"] = (
                chosen.fingerprint[:16],
                chosen.source,
            )
    recipe = digest([baseline, settings, code, world.fingerprint.key])[:32]
    return Origin(
        baseline, settings, code, sources, world, recipe, {name: [*one.portable] for name, one in blueprints.items()}
    )


def _stopped_early(order: Sequence[str], inputs: dict[str, list[str]], stages: Collection[str]) -> bool:
    return inputs.keys() == set(stages) or any(up_to(last, order, inputs) == set(stages) for last in order)


def _check(setup: Setup, stage: str) -> list[str]:
    return STAGES[stage].check(setup)


def make_plan(cells: Sequence[Cell], store: Store, out: Path, until: str | None = None, force: bool = False) -> Plan:
    if until is not None and until not in STAGES:
        raise InputError(f"--until {until}: there is no such stage. {suggest(until, STAGES)}")
    planner, plan, checked, stored = Planner(), Plan(), set[Node](), store.listed()
    for cell in cells:
        setup = cell.setup
        world = planner.world(setup)
        try:
            blueprints = planner.blueprints(setup, cell.baseline)
        except InputError as error:
            raise InputError(f"{cell.place}: {cell.method} in {cell.env}: {error}") from error
        inputs = {name: blueprint.inputs for name, blueprint in blueprints.items()}
        origin = whole = _origin(cell.baseline, world, blueprints)
        if until:
            wanted = up_to(until, setup.method.stages if until in setup.method.stages else list(STAGES), inputs)
            blueprints = {name: blueprint for name, blueprint in blueprints.items() if name in wanted}
            origin = _origin(cell.baseline, world, blueprints)
        stopped_early, reports = (
            partial(_stopped_early, setup.method.stages, inputs),
            STAGES[until].reports if until else True,
        )
        check = cache(partial(_check, setup))
        for seed in cell.seeds:
            path = result_path(out, cell.suite, cell.env, cell.method, seed) if reports else None
            nodes = planner.nodes(setup, blueprints, cell.env, cell.method, seed)
            job = Job(cell.suite, cell.env, cell.method, seed, cell.listing, origin, nodes, path)
            state, reason = job_status(job, whole, stopped_early, force)
            if state == "done":
                plan.jobs.append(job)
                continue
            if path and path.is_file():
                job = replace(job, replaces=file_digest(path))
            plan.jobs.append(job)
            plan.pending.append(job)
            if reason:
                (plan.conflicts if state == "conflict" else plan.notes).append(reason)
            for node in nodes.values():
                if node in checked:
                    continue
                checked.add(node)
                if (
                    (node.stage, node.key) in stored
                    and (manifest := store.manifest(node.stage, node.key))
                    and manifest.consulted.holds(node.world, out)
                ):
                    warnings = manifest.warnings
                else:
                    plan.missing.append(node)
                    warnings = check(node.stage)
                plan.notes.extend(f"{node.title}: warning: {warning}" for warning in warnings)
    return plan
