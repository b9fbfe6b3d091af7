"""Which stages a job has, what each depends on, and their keys."""

from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from drasrl_bench.errors import InputError
from drasrl_bench.files import digest, file_digest
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.stages import bc, demos, evaluation, policy, quality, ranked, reward, unseen
from drasrl_bench.stages.task import Node
from drasrl_bench.suite.jobs import Cell
from drasrl_bench.suite.layering import PLUGIN_SECTIONS, Resolved
from drasrl_bench.suite.schema import IMPLIED

STAGES: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (demos, bc, ranked, reward, unseen, quality, policy, evaluation)
}
"""In the order of `--until`."""


def _outline(cell: Cell) -> dict[str, tuple[list[str], list[str]]]:
    """For each stage of this cell: the sections that it reads, and the stages that it builds on."""
    settings = cell.settings
    outline: dict[str, tuple[list[str], list[str]]] = {
        "demos": (["demos"] if settings["demos"]["path"] else ["demos", "demonstrator"], []),
        "bc": (["bc"], ["demos"]),
    }
    if cell.baseline == "bc":
        return outline | {"evaluation": (["evaluation"], ["bc"])}
    outline["ranked"] = (["ranked"], ["bc"])
    start = ["bc", "ranked"] if settings["policy"]["init"] == "bc" else []
    if cell.baseline:
        outline = {stage: outline[stage] for stage in ["demos", *start]}
        return outline | {"policy": (["policy"], start), "evaluation": (["evaluation"], ["policy"])}
    outline["reward"] = (["reward"], ["demos", "ranked"])
    if settings["unseen"]["enabled"]:
        onward = settings["unseen"]["init"] == "demonstrator"
        if onward and settings["demos"]["path"]:
            raise InputError(f"{cell.env}: unseen.init is 'demonstrator', and demonstrations from a file have none.")
        outline["unseen"] = (["unseen", "demonstrator"], ["demos"] if onward else [])
    return outline | {
        "quality": (["quality", "shaping"], ["ranked", "reward", *(["unseen"] if "unseen" in outline else [])]),
        "policy": (["policy", "shaping"], ["reward", *dict.fromkeys([*start, "ranked"])]),
        "evaluation": (["evaluation"], ["policy"]),
    }


def _without_implied(settings: Resolved) -> Resolved:
    return {
        section: {key: value for key, value in values.items() if (key, value) not in IMPLIED.get(section, {}).items()}
        for section, values in settings.items()
    }


class Planner:
    """Makes nodes. Jobs that need the same artifact get the same node."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._nodes: dict[str, Node] = {}
        self._file_digest = cache(lambda path: file_digest(Path(path)))
        self._recipes = cache(self._work_out_recipes)

    def portable(self, settings: Resolved) -> Resolved:
        """The settings that decide results, with a file named by its content rather than by where it lies."""
        compute = {key: settings["compute"][key] for key in ("threads", "bfloat16")}
        portable = settings | {"compute": compute}
        if path := settings.get("demos", {}).get("path"):
            portable["demos"] = {"file_sha256": self._file_digest(path), "seed": settings["demos"]["seed"]}
        return portable

    def _work_out_recipes(self, cell: Cell) -> list[tuple[str, list[str], dict[str, Any]]]:
        """All of each stage's node that does not depend on the seed."""
        recipes, environment = [], cell.environment
        world = [environment.spec.model_dump(mode="json"), environment.version]
        for stage, (sections, inputs) in _outline(cell).items():
            settings = {section: cell.settings[section] for section in [*sections, "compute"]}
            baseline = cell.baseline if stage == "policy" else None
            plugin, steps = None, 0
            for section in PLUGIN_SECTIONS.keys() & sections:
                kind = PLUGIN_SECTIONS[section]
                plugin = self._registry.get(kind, settings[section][kind]).fingerprint
                steps = settings[stage].get("steps", 0) if kind == "backend" else 0
            portable = self.portable(settings)
            recipe = digest([stage, STAGES[stage].VERSION, world, _without_implied(portable), plugin, baseline])
            file = portable.get("demos", {}).get("file_sha256")
            fields = {"settings": settings, "plugin": plugin, "baseline": baseline, "steps": steps, "file": file}
            recipes.append((stage, inputs, fields | {"recipe": recipe, "simulator": environment.version}))
        return recipes

    def nodes(self, cell: Cell, seed: int) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for stage, inputs, fields in self._recipes(cell):
            shared = stage in ("demos", "unseen")
            own_seed = cell.settings["demos"]["seed"] if shared else seed
            key = digest([fields["recipe"], own_seed, *(nodes[name].key for name in inputs)])[:32]
            if key not in self._nodes:
                method = [] if stage in ("bc", "ranked") else [cell.method]
                title = " · ".join([cell.env, *([] if shared else [*method, f"seed {seed}"]), stage])
                upstream = {name: nodes[name] for name in inputs}
                spec, frames = cell.environment.spec, cell.environment.spaces.frames
                self._nodes[key] = Node(stage, key, title, own_seed, spec, frames, inputs=upstream, **fields)
            nodes[stage] = self._nodes[key]
        return nodes
