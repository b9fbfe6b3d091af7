"""Which of a file's arrays or columns plays which role. Their names decide it, so nothing is loaded."""

import functools
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from natsort import natsorted

from drasrl_bench.base import InputError
from drasrl_bench.envs.spaces import Layout

RoleMap = dict[str, list[str]]
"""The names for each role. A part of a Dict observation has the role `observations.KEY`."""

SPELLINGS = {
    "observations": "observations observation obs states state",
    "next_observations": "next_observations next_observation next_obs next_states next_state new_obs obs_next",
    "actions": "actions action acts act",
    "rewards": "rewards reward rews rew next.reward",
    "episode": "episode episodes episode_id episode_ids episode_index episode_idx episode_number ep ep_id eps_id"
    " traj traj_id traj_ids traj_idx traj_index trajectory trajectory_id trajectory_ids trajectory_index",
    "episode_lengths": "episode_lengths ep_lengths ep_lens lengths traj_lengths traj_lens trajectory_lengths",
    "episode_ends": "episode_ends episode_end ep_ends ends traj_ends trajectory_ends",
    "episode_starts": "episode_starts episode_start ep_starts starts traj_starts is_first indices",
    "step": "step steps t timestep timesteps frame_index step_index step_id",
    "terminated": "terminated terminateds terminals terminal terminations termination is_terminal next.terminated",
    "truncated": "truncated truncateds truncations truncation timeouts timeout dones done is_done is_last"
    " episode_terminals next.done next.truncated",
    "scores": "episode_scores",
    "successes": "is_success episode_successes next.success infos.success infos.is_success",
}
"""`truncated` takes every flag that ends an episode without saying that the task did."""

OBSERVED = ("observations", "next_observations")
SHOWN_NAMES = 40

_NUMBERED = (*OBSERVED, "actions", "rewards")
_FLAGS = ("terminated", "truncated")
_LEROBOT = {"agent_pos": "state", "pixels": "image"}
"""What LeRobot's datasets call the parts that its environments observe."""
_VAGUE = {"episode_starts": ("indices", "starts"), "episode_ends": ("ends",)}


def fold(name: str) -> str:
    """`Obs 3`, `obs_3` and `obs[3]` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


ROLE_OF = {fold(name): role for role, names in SPELLINGS.items() for name in names.split()}


def leaves(layout: Layout, above: str = "") -> dict[str, Layout]:
    """The parts of a Dict or Tuple observation in the space's order, the keys of nested ones joined by dots."""
    found: dict[str, Layout] = {}
    for key, part in layout.fields.items() if layout.kind != "multi" else ():
        found |= leaves(part, f"{above}{key}.") or {above + key: part}
    return found


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:SHOWN_NAMES]) + (", …" if len(names) > SHOWN_NAMES else "") or "nothing"


def map_option(role: str, names: Iterable[str]) -> str:
    """A `--map` that can be pasted into a shell."""
    return "--map " + shlex.quote(f"{role}={','.join(names)}")


def _ungrouped(name: str) -> str:
    """Without the groups in which Diffusion Policy keeps its arrays."""
    return re.sub(r"^(data|meta)/", "", name)


@functools.lru_cache(4096)
def _role_of(name: str) -> tuple[str | None, int]:
    """The role that a name spells, and its number among that role's columns; -1 if it has none."""
    match = re.fullmatch(r"([a-z]+)(\d{0,6})", fold(_ungrouped(name)))
    role = ROLE_OF.get(match[1]) if match else None
    if not match or (match[2] and role not in _NUMBERED):
        return None, -1
    return role, int(match[2] or -1)


def _parts(names: Sequence[str], role: str, separators: str) -> dict[str, str]:
    """Names such as `obs/position`, by key."""
    heads = "|".join(SPELLINGS[role].split())
    matches = ((re.fullmatch(rf"(?:{heads})[{separators}](.+)", _ungrouped(name), re.I), name) for name in names)
    return {match[1]: name for match, name in matches if match}


def observed_parts(names: Sequence[str]) -> dict[str, str]:
    return _parts(names, "observations", "/.")


def _matching(wanted: str, names: Mapping[str, str]) -> list[str]:
    """The names whose label is `wanted`, or else `wanted` and a number."""
    if wanted in names:
        return [names[wanted]]
    folded = fold(wanted)
    same = [name for label, name in names.items() if fold(label) == folded]
    numbered = [label for label in names if re.fullmatch(rf"{re.escape(folded)}\d+", fold(label))]
    if len(same) > 1:
        raise InputError(f"'{wanted}' could be any of {listing(same)}. Write it as the file does.")
    return same or [names[label] for label in natsorted(numbered, key=fold)]


def sliced(wanted: str, names: Sequence[str]) -> tuple[list[str], slice] | None:
    """Of a name such as `state[:2]` that the file does not have itself: what `state` stands for, and the slice."""
    if wanted in names or not (match := re.fullmatch(r"(.+)\[\s*(-?\d+)?\s*:\s*(-?\d+)?\s*\]", wanted)):
        return None
    return _mapped(match[1], names), slice(*(int(end) if end else None for end in match.groups()[1:]))


def _mapped(wanted: str, names: Sequence[str]) -> list[str]:
    """What a name given in `--map` stands for: an array or column, numbered columns, or a group's arrays."""
    if cut := sliced(wanted, names):
        return cut[0][cut[1]]
    inside = [name for name in names if re.match(rf"(data/)?{re.escape(wanted)}[/.]", name)]
    # `obs/position` is what `position` means where `next_obs/position` is there too.
    ending = [name for name in names if name.endswith((f"/{wanted}", f".{wanted}")) and not name.startswith("next")]
    if found := _matching(wanted, {name: name for name in names}):
        return found
    if len(ending) > 1 and not inside:
        raise InputError(f"'{wanted}' could be any of {listing(ending)}. Write it in full.")
    return inside or ending


def _by_spelling(role: str, names: Sequence[str]) -> list[str]:
    """The names that spell a role, in the order of their numbers."""
    found = [name for name in names if _role_of(name)[0] == role]
    if role in _FLAGS:
        return found
    if role in OBSERVED:
        # Beside observations, a `state` is the simulator's own.
        if others := [name for name in found if "state" not in name.casefold()]:
            found = others
        elif any("state" not in re.split("[/.]", _ungrouped(name))[0] for name in _parts(names, role, "/.").values()):
            return []
    if role in found:
        return [role]
    found.sort(key=lambda name: _role_of(name)[1])
    numbers = [_role_of(name)[1] for name in found]
    if role not in (*OBSERVED, "actions") and len(found) > 1:
        unnumbered = [name for name in found if _role_of(name)[1] < 0]
        if len(unnumbered) == 1 or role == "step":
            return unnumbered[:1]
        raise InputError(f"{role} could be any of {listing(found)}. Choose one, as in {map_option(role, found[:1])}.")
    for name, before, number in zip(found[1:], numbers, numbers[1:], strict=False):
        if number == max(before, 0) or number < 0:
            raise InputError(f"the column '{name}' is given twice. Choose with --map {role}=NAMES.")
        if number > max(before, 0) + 1:
            raise InputError(f"the column {re.sub(r'[0-9]+', str(max(before, 0) + 1), name)} is missing.")
    return found


def _vector(role: str, names: Sequence[str]) -> list[str]:
    """As `_by_spelling`, or the one array in the role's group. Several have no order that could be known."""
    parts = _parts(names, role, "/.")
    return _by_spelling(role, names) or (
        [parts["state"]] if "state" in parts else [*parts.values()] * (len(parts) == 1)
    )


def _by_key(role: str, keys: Sequence[str], names: Sequence[str], bare: bool) -> RoleMap:
    labelled = _parts(names, role, "/._ ")
    alone = {re.split("[/.]", name)[-1]: name for name in names if not name.startswith("next")} if bare else {}
    in_lerobot = {key: re.sub(r"^pixels\.", "images.", _LEROBOT.get(key, key)) for key in keys}
    found = {key: _matching(key, labelled) or _matching(key, alone) for key in keys}
    found |= {
        key: [name] for key in keys if not found[key] and (name := f"observation.{in_lerobot[key]}") in names and bare
    }
    return {f"{role}.{key}": chosen for key, chosen in found.items() if chosen}


def _observations(role: str, keys: Sequence[str], names: Sequence[str], given: RoleMap) -> RoleMap:
    if not keys:
        return {role: given[role] if role in given else _vector(role, names)}
    keyed = _by_key(role, keys, given.get(role, names), bare=role == "observations" or role in given)
    keyed |= {name: found for name, found in given.items() if name.startswith(f"{role}.") and found}
    if len(keyed) == len(keys):
        return {f"{role}.{key}": keyed[f"{role}.{key}"] for key in keys}
    whole = given[role] if role in given else _by_spelling(role, names)
    if whole and all(_role_of(name)[0] == role or (len(whole) == 1 and "/" not in name) for name in whole):
        return {role: whole}
    if role == "next_observations" and not given.get(role):
        return {}
    missing = [key for key in keys if f"{role}.{key}" not in keyed]
    example = " ".join(map_option(f"{role}.{key}", ["NAMES"]) for key in missing)
    raise InputError(
        f"nothing has the name of the environment's observation '{missing[0]}', and the parts of a Dict are matched"
        f" by key. It holds {listing(names)}. Try {example}."
    )


def _next_names(observed: RoleMap, names: Sequence[str]) -> RoleMap:
    """`next_obs/speed` for `obs/speed`, if every chosen name has such a twin."""
    twins = {fold(_ungrouped(name)): name for name in names}
    found = {
        f"next_{role}": [twins.get(f"next{fold(_ungrouped(name))}", "") for name in chosen]
        for role, chosen in observed.items()
    }
    return found if all(all(chosen) for chosen in found.values()) else {}


def recognised(names: Sequence[str], mapping: RoleMap) -> int:
    """How many of the two roles that every file needs are among these names."""
    folded = {fold(re.split("/", name)[-1]) for name in names} | {fold(_ungrouped(name)) for name in names}
    folded |= {name.rstrip("0123456789") for name in folded}
    return sum(
        fold(mapping[role][0]) in folded if role in mapping else any(_role_of(name)[0] == role for name in names)
        for role in ("observations", "actions")
    )


def unused(names: Sequence[str], chosen: RoleMap) -> list[str]:
    taken = {name for found in chosen.values() for name in found}
    return [name for name in names if name not in taken and name not in ("format", "frame_stack")]


def choose(names: Sequence[str], mapping: RoleMap, layout: Layout) -> RoleMap:
    """The user's names for the roles in `mapping`, and the usual ones for the rest."""
    keys, given = list(leaves(layout)), RoleMap()
    # A Tuple's keys are numbers, as those of columns are: `obs_0` is its first value, and `obs/0` its first part.
    by_part = _parts(names, "observations", "/") or any("." in role for role in mapping)
    if layout.kind == "tuple" and not by_part:
        keys = []
    for role, written in mapping.items():
        if "." in role and role.partition(".")[2] not in keys:
            raise InputError(f"--map names {role}, and the environment's observations have the keys: {listing(keys)}.")
        found = {name: _mapped(name, names) for name in written}
        if absent := [name for name in written if not found[name]]:
            raise InputError(f"--map names '{absent[0]}' for {role}, which is not here. It holds {listing(names)}.")
        for name, parts in found.items():
            if len(parts) > 1 and not keys and not parts[0][-1].isdigit() and not parts[0].endswith("]"):
                raise InputError(f"'{name}' has several parts. Put them in order, as in {map_option(role, parts)}.")
        given[role] = [part for parts in found.values() for part in parts]
    free = unused(names, given)
    chosen = _observations("observations", keys, free, given)
    if any(role.startswith("observations") for role in given) and not any(role.startswith("next") for role in given):
        chosen |= _next_names(chosen, free)
    else:
        following = _observations("next_observations", keys, free, given)
        chosen |= following if following.keys() == {f"next_{role}" for role in chosen} else {}
    free = unused(free, chosen)
    for role in SPELLINGS:
        if role not in OBSERVED:
            chosen[role] = (
                given[role] if role in given else (_vector if role == "actions" else _by_spelling)(role, free)
            )
    if missing := [role for role in ("observations", "actions") if chosen.get(role) == []]:
        raise InputError(_advice(missing, names, chosen))
    return {role: found for role, found in chosen.items() if found}


def for_csv(chosen: RoleMap, mapping: RoleMap) -> RoleMap:
    """A column has an entry a step, so one that is called `lengths` or `indices` is about something else."""
    chosen = {
        role: names
        for role, names in chosen.items()
        if role in mapping or not (role == "episode_lengths" or fold(names[0]) in _VAGUE.get(role, ()))
    }
    # A column `done` says that the task ended the episode, unless it ended at the time limit.
    done = [name for name in chosen.get("truncated", []) if fold(name) == "done"]
    return chosen | {"terminated": done} if done and "terminated" not in (*chosen, *mapping) else chosen


def _advice(missing: list[str], names: Sequence[str], chosen: RoleMap) -> str:
    flags = [map_option(role, _parts(names, role, "/._ ").values() or ["NAMES"]) for role in missing]
    if not any(chosen[role] for role in SPELLINGS if role.startswith("episode") or role in (*_FLAGS, "step")):
        flags.append("and, if one numbers the episodes, --map episode=NAME")
    return (
        f"it is not clear which are the {' and the '.join(missing)}. It holds {listing(names)}. Name them, in the"
        f" environment's order: {' '.join(flags)} (in a suite, demos.map)."
    )
