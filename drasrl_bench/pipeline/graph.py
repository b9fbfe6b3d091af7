"""From a method and its settings to a job's stages, what each depends on, and their keys."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cache
from typing import Any

from drasrl_bench.base import InputError, digest
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.fingerprint import fingerprint
from drasrl_bench.episodes.formats import demos_digest
from drasrl_bench.pipeline.methods import SECTIONS, STAGES
from drasrl_bench.pipeline.node import EnvSnapshot, Node, PluginChoice
from drasrl_bench.pipeline.stage import Setup, Slot


def outline(setup: Setup) -> dict[str, list[Slot]]:
    """The job's stages, each after its inputs, with the sections and the inputs that it takes."""
    stages: dict[str, list[Slot]] = {}

    def add(name: str) -> None:
        omitted = STAGES[name].omitted(setup)
        slots = [slot for field, slot in STAGES[name].slots().items() if field not in omitted]
        slots = [slot for slot in slots if not slot.is_input or slot.source in setup.method.stages]
        for slot in slots:
            if slot.is_input and slot.source not in stages:
                add(slot.source)
        stages[name] = slots

    for name in setup.method.stages:
        if not STAGES[name].on_demand and name not in stages:
            add(name)
    return stages


def up_to(last: str, order: Sequence[str], nodes: Mapping[str, Node]) -> dict[str, Node]:
    """Of `nodes`: those whose stage `order` has up to `last`, and all that they need."""
    wanted = set(order[: order.index(last) + 1])
    for name in reversed(list(nodes)):
        wanted.update(nodes[name].inputs if name in wanted else ())
    return {name: node for name, node in nodes.items() if name in wanted}


def _by_content(values: dict[str, Any], key: str, hashes: dict[str, str]) -> dict[str, Any]:
    if key == "path":
        return {"file_sha256": hashes[values[key]]} | {name: values[name] for name in values if name != key}
    return values | {key: "file" if values[key] in hashes else values[key], f"{key}_sha256": digest([*hashes.values()])}


def _snapshot(environment: Environment) -> EnvSnapshot:
    frames, filmed = bool(environment.spaces.image_shapes), environment.source == "module" and environment.renders
    return EnvSnapshot(
        environment.spec, environment.family, frames, environment.version, fingerprint(environment), filmed
    )


class Planner:
    """Makes nodes. Jobs that need the same artifact get the same node."""

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self.snapshot, self._file_digest = cache(_snapshot), cache(demos_digest)

    def unseeded(self, setup: Setup) -> dict[str, Node]:
        """The nodes that all seeds of a method start from. Their keys leave out the seed and the inputs."""
        nodes: dict[str, Node] = {}
        for name, slots in outline(setup).items():
            inputs = {slot.source: nodes[slot.source] for slot in slots if slot.is_input}
            nodes[name] = self._node(name, [slot.source for slot in slots if not slot.is_input], inputs, setup)
        return nodes

    def _node(self, name: str, sections: list[str], inputs: dict[str, Node], setup: Setup) -> Node:
        stage, env = STAGES[name], self.snapshot(setup.environment)
        settings = {section: setup.settings[section] for section in [*sections, "compute"]}
        portable = settings | {"compute": {key: settings["compute"][key] for key in ("threads", "bfloat16")}}
        plugins, files = {}, dict[str, str]()
        for section in sections:
            if kind := SECTIONS[section].plugin_kind:
                entry = setup.registry.get(kind, settings[section][kind])
                if what := entry.unsupported(setup.environment.spaces):
                    raise InputError(
                        f"the {kind} '{entry.name}' does not support {what}, which this environment has. Give the"
                        " method the environments that it can run as only: […]."
                    )
                plugins[kind] = PluginChoice(section, entry.name, entry.fingerprint, entry.source)
            for key, paths in SECTIONS[section].files(settings[section], env.spec.search_path).items():
                files |= (hashes := {str(path): self._file_digest(path) for path in paths})
                portable[section] = _by_content(portable[section], key, hashes)
        baseline, place = setup.baseline if stage.uses_baseline else None, [env.described, env.fingerprint.key]
        key = digest([name, stage.source(), place, portable, [astuple(one) for one in plugins.values()], baseline])
        return Node(name, key, env, inputs, settings, portable, plugins, baseline, stage.planned_steps(setup), files)

    def seeded(self, setup: Setup, unseeded: dict[str, Node], env: str, method: str, seed: int) -> dict[str, Node]:
        """The nodes of one job."""
        nodes: dict[str, Node] = {}
        for name, node in unseeded.items():
            own_seed, of_the_job = STAGES[name].seed_for(setup, seed)
            inputs = {source: nodes[source] for source in node.inputs}
            key = digest([node.key, own_seed, *(one.key for one in inputs.values())])[:32]
            if key not in self._nodes:
                whose = [method] * (STAGES[name].shared_by is None) + [f"seed {seed}"] * of_the_job
                title = " · ".join([env, *whose, name])
                self._nodes[key] = replace(node, key=key, inputs=inputs, seed=own_seed, title=title)
            nodes[name] = self._nodes[key]
        return nodes
