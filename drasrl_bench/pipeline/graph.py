"""From a method and its settings to a job's stages, what each depends on, and their keys."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from drasrl_bench.base import InputError, digest
from drasrl_bench.base.settings import PluginKind, Resolved
from drasrl_bench.envs.fingerprint import fingerprint
from drasrl_bench.episodes.formats import demos_digest
from drasrl_bench.pipeline.methods import SECTIONS, STAGES
from drasrl_bench.pipeline.node import Node, PluginChoice, World
from drasrl_bench.pipeline.stage import Setup


@dataclass(frozen=True)
class Step:
    """A stage within one job."""

    sections: list[str]
    inputs: list[str]


def outline(setup: Setup) -> dict[str, Step]:
    """The job's stages, each after its inputs."""
    steps: dict[str, Step] = {}

    def add(name: str) -> None:
        if name in steps:
            return
        omitted = STAGES[name].omitted(setup)
        slots = [slot for field, slot in STAGES[name].slots().items() if field not in omitted]
        inputs = [slot.source for slot in slots if slot.is_input and slot.source in setup.method.stages]
        for source in inputs:
            add(source)
        steps[name] = Step([slot.source for slot in slots if not slot.is_input], inputs)

    for name in setup.method.stages:
        if not STAGES[name].on_demand:
            add(name)
    return steps


def up_to(last: str, order: Sequence[str], inputs: Mapping[str, Sequence[str]]) -> set[str]:
    """Of the stages that `inputs` has: those that `order` has up to `last`, and all that they need."""
    wanted = set(order[: order.index(last) + 1]) & inputs.keys()
    for name in reversed(list(inputs)):
        wanted.update(inputs[name] if name in wanted else ())
    return wanted


@dataclass(frozen=True)
class Blueprint:
    """All of a stage's node that does not depend on the seed."""

    inputs: list[str]
    settings: Resolved
    portable: Resolved
    """The settings that decide its output, with a file named by its content rather than by where it lies."""
    plugins: dict[PluginKind, PluginChoice]
    baseline: str | None
    steps: int
    files: dict[str, str]
    sha: str


def _by_content(values: dict[str, Any], key: str, hashes: dict[str, str]) -> dict[str, Any]:
    if key == "path":
        return {"file_sha256": hashes[values[key]]} | {name: values[name] for name in values if name != key}
    return values | {key: "file" if values[key] in hashes else values[key], f"{key}_sha256": digest([*hashes.values()])}


class Planner:
    """Makes nodes. Jobs that need the same artifact get the same node."""

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self._worlds: dict[int, World] = {}
        self._file_digest = cache(demos_digest)

    def world(self, setup: Setup) -> World:
        environment = setup.environment
        if id(environment) not in self._worlds:
            self._worlds[id(environment)] = World(
                environment.spec,
                environment.family,
                bool(environment.spaces.image_shapes),
                environment.version,
                fingerprint(environment),
                environment.source == "module" and environment.renders,
            )
        return self._worlds[id(environment)]

    def blueprints(self, setup: Setup, baseline: str | None) -> dict[str, Blueprint]:
        world = self.world(setup)
        place = [world.described, world.fingerprint.key]
        return {name: self._blueprint(name, step, setup, baseline, place) for name, step in outline(setup).items()}

    def _blueprint(self, name: str, step: Step, setup: Setup, baseline: str | None, place: object) -> Blueprint:
        stage, settings = STAGES[name], {section: setup.settings[section] for section in [*step.sections, "compute"]}
        portable = settings | {"compute": {key: settings["compute"][key] for key in ("threads", "bfloat16")}}
        plugins, files = {}, dict[str, str]()
        for section in step.sections:
            if kind := SECTIONS[section].plugin_kind:
                entry = setup.plugin(SECTIONS[section])
                if what := entry.unsupported(setup.environment.spaces):
                    raise InputError(
                        f"the {kind} '{entry.name}' does not support {what}, which this environment has. Give the"
                        " method the environments that it can run as only: […]."
                    )
                plugins[kind] = PluginChoice(section, entry.name, entry.fingerprint, entry.source)
            for key, paths in SECTIONS[section].files(settings[section], setup.environment.spec.search_path).items():
                files |= (hashes := {str(path): self._file_digest(path) for path in paths})
                portable[section] = _by_content(portable[section], key, hashes)
        baseline = baseline if stage.uses_rule else None
        sha = digest([name, stage.source(), place, portable, [astuple(one) for one in plugins.values()], baseline])
        return Blueprint(step.inputs, settings, portable, plugins, baseline, stage.planned_steps(setup), files, sha)

    def nodes(
        self, setup: Setup, blueprints: dict[str, Blueprint], env: str, method: str, seed: int
    ) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for name, blueprint in blueprints.items():
            own_seed, of_the_job = STAGES[name].seed_for(setup, seed)
            key = digest([blueprint.sha, own_seed, *(nodes[source].key for source in blueprint.inputs)])[:32]
            if key not in self._nodes:
                whose = [method] * (STAGES[name].shared_by is None) + [f"seed {seed}"] * of_the_job
                self._nodes[key] = Node(
                    name,
                    key,
                    " · ".join([env, *whose, name]),
                    own_seed,
                    self.world(setup),
                    {source: nodes[source] for source in blueprint.inputs},
                    blueprint.settings,
                    blueprint.plugins,
                    blueprint.baseline,
                    blueprint.steps,
                    blueprint.files,
                )
            nodes[name] = self._nodes[key]
        return nodes
