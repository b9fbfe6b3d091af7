"""What a command has to do: its jobs, which are done already, and the stages that the rest need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from drasrl_bench.episodes.checks import require_sound
from drasrl_bench.errors import InputError, suggest
from drasrl_bench.files import digest
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.reporting.results import NewerFormat, read_result, result_path
from drasrl_bench.running.store import Store
from drasrl_bench.stages.graph import STAGES, Planner
from drasrl_bench.stages.task import Node
from drasrl_bench.suite.jobs import Cell
from drasrl_bench.suite.layering import Resolved
from drasrl_bench.suite.schema import IMPLIED


@dataclass(frozen=True, eq=False)
class Job:
    """Plain data, which can go to another process."""

    suite: str
    env: str
    method: str
    seed: int
    baseline: str | None
    planned_seeds: tuple[int, ...]
    position: tuple[int, int]
    settings: Resolved
    nodes: dict[str, Node]
    path: Path | None
    """Its result file; None where `--until` stops before there is anything to report."""

    @cached_property
    def key(self) -> str:
        return _key(self.nodes)

    @property
    def title(self) -> str:
        return f"{self.env} · {self.method} · seed {self.seed}"


def _key(nodes: dict[str, Node]) -> str:
    return digest([node.key for node in nodes.values()])[:32]


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    pending: list[Job]
    """Those that are not done."""
    missing: list[Node]
    """The artifacts that they need and the store lacks, each after its inputs."""
    conflicts: list[str]
    """Results made with other settings, which only `--force` replaces."""
    notes: list[str]

    @property
    def steps(self) -> int:
        return sum(node.steps for node in self.missing)


def _difference(old: Resolved, new: Resolved) -> str | None:
    if "policy" in old and "policy" not in new:
        return "it holds a trained policy's returns, which this run would drop"
    if ("file_sha256" in old.get("demos", {})) != ("file_sha256" in new["demos"]):
        return "one has its demonstrations from a file, and the other from a demonstrator"
    for section, stored in old.items():
        values = IMPLIED.get(section, {}) | stored
        if section not in new:
            return f"it has {section} settings, and this run has none"
        for key in values.keys() & new[section].keys() if section != "demos" else values.keys() | new[section].keys():
            if values.get(key) != new[section].get(key):
                return f"its {section}.{key} is {values.get(key)!r}, not {new[section].get(key)!r}"
    return None


def _state(job: Job, whole_key: str) -> tuple[Literal["done", "pending", "damaged", "conflict"], str]:
    if job.path is None or not job.path.exists():
        return "pending", ""
    try:
        result = read_result(job.path)
    except InputError as error:
        return ("conflict", str(error)) if isinstance(error, NewerFormat) else ("damaged", f"{error} It is made again.")
    if (result.suite, result.env, result.method) != (job.suite, job.env, job.method):
        return "conflict", f"{job.path}: it holds '{result.method}' in '{result.env}' of the suite '{result.suite}'"
    if result.key in (job.key, whole_key):
        return "done", ""
    # With equal settings it is the code that has changed, or an `--until quality` result that is being completed.
    reason = (
        "it is of another baseline" if result.baseline != job.baseline else _difference(result.settings, job.settings)
    )
    return ("conflict", f"{job.path}: {reason}") if reason else ("pending", "")


def make_plan(cells: Sequence[Cell], registry: Registry, store: Store, out: Path, until: str | None = None) -> Plan:
    if until is not None and until not in STAGES:
        raise InputError(f"--until {until}: there is no such stage. {suggest(until, STAGES)}")
    wanted = list(STAGES)[: list(STAGES).index(until) + 1 if until else None]
    reports = wanted[-1] in ("quality", "evaluation")
    planner, plan, checked = Planner(registry), Plan([], [], [], [], []), set()
    for cell in cells:
        environment = cell.environment
        settings = {"env": environment.spec.model_dump(mode="json") | {"version": environment.version}}
        portable = planner.portable(cell.settings)
        for seed in cell.seeds:
            whole = planner.nodes(cell, seed)
            nodes = {stage: node for stage, node in whole.items() if stage in wanted}
            used = {section for node in nodes.values() for section in node.settings}
            settings |= {section: values for section, values in portable.items() if section in used}
            path = result_path(out, cell.suite, cell.env, cell.method, seed) if reports else None
            job = Job(
                cell.suite,
                cell.env,
                cell.method,
                seed,
                cell.baseline,
                cell.planned_seeds,
                cell.position,
                settings,
                nodes,
                path,
            )
            state, reason = _state(job, _key(whole))
            plan.jobs.append(job)
            if state == "done":
                continue
            plan.pending.append(job)
            if reason:
                (plan.conflicts if state == "conflict" else plan.notes).append(reason)
            for node in nodes.values():
                if node.key in checked:
                    continue
                checked.add(node.key)
                if manifest := store.manifest(node.stage, node.key):
                    plan.notes.extend(f"{node.title}: warning: {warning}" for warning in manifest.warnings)
                else:
                    plan.missing.append(node)
                if node.stage == "demos":
                    warnings = list(environment.warnings)
                    if not manifest and (file := node.settings["demos"]["path"]):
                        warnings += require_sound(Path(file), environment)
                    plan.notes.extend(f"{cell.env}: warning: {warning}" for warning in warnings)
    return plan
