"""Collecting the settings that are marked with the papers' values."""

from drasrl_bench.discovery.registry import Registry
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.reporting.departures import Departure
from drasrl_bench.settings import Paper, Settings


def known_departures(registry: Registry) -> list[Departure]:
    """The harness's own, and those of each installed plugin."""
    owners: list[tuple[str, type[Settings], str | None]] = [(name, model, None) for name, model in SECTIONS.items()]
    owners += [("reward" if one.kind == "learner" else "policy", one.cls.Config, one.name) for one in registry.entries]
    return [
        Departure(f"{section}.{key}", mark, plugin, frozenset(model.model_fields))
        for section, model, plugin in owners
        for key, field in model.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Paper)
    ]
