"""The docs' tables of settings and of departures from the papers, from the settings' own classes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from drasrl_bench.base.settings import Paper, Settings
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.departures import shown
from drasrl_bench.suite.slurm_settings import SlurmSettings

FIRST = (
    *("policy.steps", "policy.init", "policy.backend", "reward.learner", "reward.context", "reward.actions"),
    *("ranked.noise", "ranked.idle_episodes", "shaping.offset", "caution.tether", "feedback.judge", "feedback.answers"),
)
RELATED = ("drasrl", "drex trex", "ssrr", "gail airl", "progress", "order", "cleanrl-ppo sb3-ppo", "sac", "sb3-sac")
"""Plugins that share a table."""


@dataclass(frozen=True)
class Setting:
    name: str
    plugin: str | None
    default: str
    meaning: str
    paper: Paper | None


def _text(value: Any) -> str:
    return f"`{value}`" if isinstance(value, str) else shown(None if value in ({}, (), []) else value)


def _of(section: str, model: type[Settings], vectors: dict, atari: dict, plugin: str | None = None) -> list[Setting]:
    found = []
    for key, field in model.model_fields.items():
        usual, on_atari = (_text(given.get(key, field.default)) for given in (vectors, atari))
        default = usual + f" (Atari: {on_atari})" * (on_atari != usual)
        meaning = " ".join((field.description or "").split()).removesuffix(".")
        paper = next((mark for mark in field.metadata if isinstance(mark, Paper)), None)
        found.append(Setting(f"{section}.{key}", plugin, default, meaning, paper))
    return found


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |\n" for row in (head, *rows))
    return "".join([first, "|---" * len(head) + "|\n", *rest])


def _listed(settings: Sequence[Setting]) -> str:
    """One row a name. Where related plugins differ in a setting, or only one has it, the row says so."""
    by_name, plugins = defaultdict(list), {one.plugin for one in settings}
    for one in settings:
        by_name[one.name].append(one)
    rows = []
    for name, (first, *others) in by_name.items():
        defaults = [
            first.default,
            *(f"`{one.plugin}`: {one.default}" for one in others if one.default != first.default),
        ]
        only = f" (`{first.plugin}` only)" * (len(others) + 1 < len(plugins))
        rows.append([f"`{name}`", "; ".join(defaults), first.meaning + only])
    return _table(["Setting", "Default", "Meaning"], rows)


def _departures(settings: Sequence[Setting]) -> str:
    """One row a reason."""
    by_reason: dict[str, dict[str, str]] = defaultdict(dict)
    for one in settings:
        if paper := one.paper:
            values = [shown(paper.mujoco)] * (paper.mujoco is not None)
            if paper.atari not in (None, paper.mujoco):
                values.append(f"(Atari: {shown(paper.atari)})")
            owners = sorted(
                {f"`{other.plugin}`" for other in settings if (other.name, other.paper) == (one.name, paper)}
            )
            whose = f" ({', '.join(owners)})" if one.name.startswith("reward.") else ""
            by_reason[paper.reason].setdefault(f"`{one.name}`{whose}", " ".join(values))
    rows = [
        ["; ".join(f"{name} {value}" for name, value in values.items()), reason.removesuffix(".")]
        for reason, values in by_reason.items()
    ]
    return _table(["Setting, and the papers' value", "Reason to depart"], rows)


def setting_tables() -> dict[str, str]:
    vectors, atari = (open_environment(EnvSpec(id=name)) for name in ("Pendulum-v1", "ALE/Pong-v5"))
    own = [one for name, model in SECTIONS.items() for one in _of(name, model, {}, atari.defaults().get(name, {}))]
    theirs = {}
    for entry in Registry().entries:
        cls, section = entry.cls, "reward" if entry.kind == "learner" else "policy"
        defaults = [cls.defaults(one.spaces) for one in (vectors, atari if "frames" in cls.observations else vectors)]
        theirs[entry.name] = _of(section, cls.Config, *defaults, entry.name)
    groups = {names: [one for name in names.split() for one in theirs[name]] for names in RELATED}
    named = {one.name: one for one in [*own, *theirs["drasrl"]]}
    ranking = [{(one.name, one.default, one.meaning) for one in theirs[name]} for name in ("drex", "trex")]
    shared = [one for one in theirs["drasrl"] if all((one.name, one.default, one.meaning) in each for each in ranking)]
    for names in ("drasrl", "drex trex"):
        groups[names] = [one for one in groups[names] if one.name not in {other.name for other in shared}]
    return {
        "first settings": _table(
            ["Setting", "Default", "Meaning"],
            ([f"`{name}`", named[name].default, named[name].meaning] for name in FIRST),
        ),
        "settings": _listed(own),
        "shared settings": _listed(shared),
        "slurm settings": _listed(_of("slurm", SlurmSettings, {}, {})),
        "departures": _departures(
            [*own, *(one for names in RELATED for name in names.split() for one in theirs[name])]
        ),
    } | {f"settings of {names}": _listed(some) for names, some in groups.items()}
