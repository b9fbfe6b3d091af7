"""CSV with a row a step."""

import csv
import difflib
import itertools
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from drasrl_bench.episodes.formats.raw import Misleading, RawEpisode, check_size
from drasrl_bench.errors import InputError

HEADER_WITHIN = 20

_SPELLINGS = {
    "obs": ("obs", "observation", "observations", "state"),
    "next_obs": ("nextobs", "nextobservation", "nextobservations", "nextstate"),
    "action": ("action", "actions", "act", "acts"),
    "reward": ("reward", "rewards", "rew"),
    "episode": ("episode", "episodeid", "ep"),
    "step": ("step", "t", "timestep"),
    "terminated": ("terminated", "terminal", "terminals", "done"),
    "truncated": ("truncated", "timeout", "timeouts"),
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}
# Not `step`: columns such as `timestamp` are near its names, and are no mistake.
_MISSPELLABLE = [spelling for spelling, role in _ROLES.items() if role != "step"]
_VECTORS = ("obs", "next_obs", "action")


def _role(name: str) -> tuple[str | None, int]:
    """`Obs 3`, `obs_3` and `obs[3]` are all ('obs', 3)."""
    match = re.fullmatch(r"([a-z]+)(\d{0,6})", re.sub(r"[\W_]", "", name.casefold()))
    return (_ROLES.get(match[1]), int(match[2] or 0)) if match else (None, 0)


def _header(path: Path) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its names. Titles and empty rows may stand above it."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(itertools.islice(file, HEADER_WITHIN), 1):
            for separator in ",;\t|":
                names = [
                    name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                ]
                if {"obs", "action"} <= {_role(name)[0] for name in names}:
                    return number, separator, names
    raise InputError(
        f"{path}: no header names the observations and actions, as in: episode,obs_0,obs_1,action_0,reward"
    )


def _columns(where: str, names: list[str]) -> dict[str, list[int]]:
    """The positions of each role's columns, in the order of their numbers."""
    numbered: dict[str, dict[int, int]] = {}
    for position, name in enumerate(names):
        role, number = _role(name)
        if role is None:
            if near := difflib.get_close_matches(re.sub(r"[\W\d_]", "", name.casefold()), _MISSPELLABLE, 1, 0.8):
                raise InputError(
                    f"{where}: the column '{name}' looks like a misspelt '{_ROLES[near[0]]}'. Rename or remove it."
                )
        elif numbered.setdefault(role, {}).setdefault(number if role in _VECTORS else 0, position) != position:
            raise InputError(f"{where}: the column '{name}' is given twice.")
    for role, positions in numbered.items():
        if gaps := sorted(set(range(min(positions), max(positions))) - positions.keys()):
            raise InputError(f"{where}: the column {role}_{gaps[0]} is missing.")
    return {role: [positions[number] for number in sorted(positions)] for role, positions in numbered.items()}


def _numbers(path: Path, column: Any, name: str, decimal_comma: bool) -> np.ndarray:
    """A column as floats, NaN where a cell is empty. Its index holds the line numbers."""
    import pandas as pd

    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float)
    text = (
        column.astype("string")
        .str.strip()
        .str.lower()
        .str.replace("−", "-")
        .replace({"true": "1", "false": "0", "": None})
    )
    text = text.str.replace(",", ".") if decimal_comma else text
    if (wrong := text.notna() & pd.to_numeric(text, errors="coerce").isna()).any():
        line = wrong.idxmax()
        raise InputError(f"{path}:{line}: {name} is '{column[line]}', which is not a number.")
    return text.to_numpy(dtype=object, na_value="nan").astype(float)


def _table(path: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each role's (rows, columns) values, and each row's line."""
    import pandas as pd

    line, separator, names = _header(path)
    columns = _columns(f"{path}:{line}", names)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            table = pd.read_csv(
                path,
                sep=separator,
                encoding="utf-8-sig",
                skiprows=line,
                names=range(len(names) + 1),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise InputError(
                f"{path}: a row does not fit the header's {len(names)} columns ({str(error).strip()})."
            ) from error
    table.index += line + 1
    texts = [position for position in table if table[position].dtype.kind not in "biuf"]
    for position in texts:
        table[position] = table[position].astype("string").str.strip().replace("", None)
    table = table.dropna(how="all")
    if (surplus := table[len(names)].notna()).any():
        raise InputError(
            f"{path}:{surplus.idxmax()}: this row has more cells than the header's {len(names)}. With decimal commas,"
            " separate cells by semicolons."
        )

    numeric = [position for role, positions in columns.items() if role != "episode" for position in positions]
    commas = separator != "," and any(
        table[position].str.contains(",").any() for position in numeric if position in texts
    )
    if commas and any(
        table[p].str.contains(".", regex=False).any() if p in texts else (table[p] % 1).any() for p in numeric
    ):
        raise InputError(
            f"{path}: numbers are written with both ',' and '.', so the decimal mark is unclear. Use one, with no"
            " thousands separator."
        )
    values = {
        role: np.stack([_numbers(path, table[position], names[position], commas) for position in positions], axis=1)
        for role, positions in columns.items()
        if role != "episode"
    }
    if "episode" in columns:  # a label of any kind; an empty cell goes on with the one above
        values["episode"] = pd.factorize(table[columns["episode"][0]].ffill())[0][:, None]
    return values, table.index.to_numpy()


def _starts(path: Path, values: dict[str, np.ndarray], lines: np.ndarray, closing: np.ndarray) -> np.ndarray:
    """The rows, after the first, on which an episode begins. A `closing` row holds only a last observation."""
    backwards = np.diff(values["step"][:, 0]) <= 0 if "step" in values else np.zeros(len(lines) - 1, dtype=bool)
    if "episode" in values:
        change = np.diff(values["episode"][:, 0])
        if (disorder := (change < 0) | (backwards & (change == 0))).any():
            raise InputError(
                f"{path}:{lines[1:][disorder][0]}: this row is out of order. Sort the rows by episode, then by step."
            )
        return np.flatnonzero(change) + 1
    ended = np.logical_or.reduce(
        [closing, *(values[role][:, 0] == 1 for role in ("terminated", "truncated") if role in values)]
    )
    return np.flatnonzero((ended[:-1] & ~closing[1:]) | backwards) + 1


def read_csv(path: Path) -> list[RawEpisode]:
    check_size(path, path.stat().st_size)
    try:
        values, lines = _table(path)
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as CSV UTF-8.") from error
    if not len(lines):
        raise InputError(f"{path}: there are no rows under the header.")
    if "reward" in values and np.isnan(values["reward"]).all():
        del values["reward"]
    closing = np.isnan(values["action"]).all(axis=1)
    starts = _starts(path, values, lines, closing)
    last = np.isin(np.arange(len(lines)), [*(starts - 1), len(lines) - 1])
    for role in values.keys() & {"obs", "action", "reward"}:
        if (missing := ~np.isfinite(values[role]).all(axis=1) & ~(closing & last & (role != "obs"))).any():
            raise Misleading(f"{path}:{lines[missing][0]}: a cell under '{role}' is empty, NaN or infinite.")

    episodes = []
    for first, end in itertools.pairwise([0, *starts.tolist(), len(lines)]):
        steps, observations = slice(first, end - int(closing[end - 1])), values["obs"][first:end]
        if "next_obs" in values and not closing[end - 1]:
            if values["next_obs"].shape != values["obs"].shape:
                raise InputError(f"{path}: there must be as many next_obs columns as obs columns.")
            observations = np.concatenate([observations, values["next_obs"][end - 1 : end]])
        terminated = "terminated" in values and bool((values["terminated"][first:end] == 1).any())
        episodes.append(
            RawEpisode(
                observations,
                values["action"][steps],
                values["reward"][steps, 0] if "reward" in values else None,
                terminated,
            )
        )
    return episodes
