"""The settings in which results depart from the papers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from drasrl_bench.base import short_name
from drasrl_bench.base.settings import Paper, Settings
from drasrl_bench.results.groups import Group
from drasrl_bench.results.migration import ADDED_SETTINGS


@dataclass(frozen=True)
class Departure:
    setting: str
    paper: Paper
    plugin: str | None = None
    """The plugin whose setting it is."""
    plugin_keys: frozenset[str] = frozenset()
    """All of that plugin's settings. One that is not installed and has them too is taken for a subclass."""

    def concerns(self, values: dict[str, Any], installed: set[str | None]) -> bool:
        name = values.get("learner") or values.get("backend")
        inherited = self.plugin_keys - ADDED_SETTINGS.get(self.plugin or "", {}).keys()
        return self.plugin in (None, name) or (name not in installed and inherited <= values.keys())


def departures_of(owners: Iterable[tuple[str, type[Settings], str | None]]) -> list[Departure]:
    """The settings that are marked with `Paper`. An owner is a section's name, its settings, and any plugin's name."""
    return [
        Departure(f"{section}.{key}", mark, plugin, frozenset(model.model_fields))
        for section, model, plugin in owners
        for key, field in model.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Paper)
    ]


def in_force(groups: Sequence[Group], departures: Sequence[Departure]) -> list[list[str]]:
    """A row for each departure: setting, value, the papers' value, where it held, and the reason."""
    places: dict[tuple[str, str, str, str], list[Group]] = defaultdict(list)
    installed = {departure.plugin for departure in departures}
    for departure in departures:
        section, _, key = departure.setting.partition(".")
        for group in groups:
            values = group.first.settings.get(section, {})
            theirs = departure.paper.atari if group.family == "Atari" else departure.paper.mujoco
            ours = group.first.shaping_offset if departure.setting == "shaping.offset" else values.get(key)
            used = key in values and (section != "caution" or group.first.had_caution)
            applies = used and departure.concerns(values, installed)
            if applies and theirs is not None and shown(theirs) != shown(ours):
                places[departure.setting, shown(ours), shown(theirs), departure.paper.reason].append(group)
    rows = []
    for (setting, ours, theirs, reason), held in places.items():
        envs, methods = (
            dict.fromkeys(short_name(group.env) for group in held),
            dict.fromkeys(group.method for group in held),
        )
        rows.append(
            [
                setting,
                ours,
                theirs,
                f"{', '.join(envs)}: {', '.join(list(methods)[:8])}{', …' * (len(methods) > 8)}",
                reason,
            ]
        )
    return rows


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value))
    return str(value).lower() if isinstance(value, bool | str | None) else f"{value:,.10g}"
