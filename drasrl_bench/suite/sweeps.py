"""A method's `sweep`: every combination of listed values or, with `draws`, so many random ones."""

import itertools
import json
import math
from typing import Any

from drasrl_bench.base import InputError
from drasrl_bench.base.seeds import stream
from drasrl_bench.pipeline.methods import SECTIONS
from drasrl_bench.suite.located import Located, Place, nest, plain
from drasrl_bench.suite.validation import check_keys

_RANGES = ("uniform", "log")


def _label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), separators=(",", ":"))


def _check_range(values: Located, place: Place, drawn: bool) -> None:
    check_keys(values, _RANGES, "in a sweep's range")
    ends: Any = next(iter(values.values()), None)
    numbers = isinstance(ends, list) and all(type(end) in (int, float) and abs(end) < 1e15 for end in ends)
    if len(values) != 1 or not numbers or len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"{place}: a range is {{uniform: [LOW, HIGH]}} or {{log: [LOW, HIGH]}}, with LOW below HIGH.")
    if "log" in values and ends[0] <= 0:
        raise InputError(f"{place}: a log range must lie above 0.")
    if not drawn:
        raise InputError(f"{place}: a range needs the number of settings to draw, as in draws: 8.")


def swept_keys(sweep: Located) -> list[str]:
    return [key for key in sweep if key != "draws"]


def size(sweep: Located) -> int:
    """How many methods it makes. Raises InputError if it is not well formed."""
    draws = sweep.get("draws")
    if "draws" in sweep and (type(draws) is not int or draws < 1 or len(sweep) == 1):
        raise InputError(f"{sweep.places['draws']}: draws is a whole number above 0, beside the settings to draw.")
    for key in swept_keys(sweep):
        values, place = sweep[key], sweep.places[key]
        if not isinstance(values, list | Located) or not values or "." not in key:
            raise InputError(f"{place}: a sweep gives a setting and its values, as in reward.context: [1, 5].")
        check_keys(nest(key, True, place), SECTIONS, "in a sweep")
        if isinstance(values, Located):
            _check_range(values, place, bool(draws))
    return draws or math.prod(map(len, sweep.values()))


def _drawn(key: str, values: Any, draw: int) -> Any:
    """By a stream of its own, so that more draws or other settings leave it as it was."""
    share = stream(draw, "sweep", key).random()
    if isinstance(values, list):
        return values[int(share * len(values))]
    ((kind, (low, high)),) = values.items()
    whole = type(low) is type(high) is int
    top = high + whole
    value = low * (top / low) ** share if kind == "log" else low + share * (top - low)
    return min(max(math.floor(value) if whole else float(f"{value:.3g}"), low), high)


def variants(sweep: Located) -> list[tuple[str, Located]]:
    """What each one adds to the method's name, and its settings."""
    keys, draws = swept_keys(sweep), sweep.get("draws")
    short = [key.partition(".")[2] for key in keys]
    titles = short if len(set(short)) == len(short) else keys
    drawn = [[_drawn(key, sweep[key], draw) for key in keys] for draw in range(draws or 0)]
    made = []
    for number, values in enumerate(drawn or itertools.product(*sweep.values())):
        swept = Located()
        for key, value in zip(keys, values, strict=True):
            swept = nest(key, value, sweep.places[key]).over(swept)
        suffix = "".join(f" {title}={_label(value)}" for title, value in zip(titles, values, strict=True))
        made.append((f" draw={number + 1}" * bool(draws) + suffix, swept))
    return made
