"""The range of actions worth trying. Noise and exploration are shares of it."""

import numpy as np

from drasrl_bench.base import InputError
from drasrl_bench.envs.base import Bounds
from drasrl_bench.envs.spaces import Spaces

UNBOUNDED = 1e30
"""Many environments write the largest float for no bound."""
PLACEHOLDER = 10
"""A bound is a placeholder if it is this large, and this many times the largest action used."""


def with_bounds(spaces: Spaces, bounds: Bounds | None) -> Spaces:
    """Narrowed to the setting `action_bounds`. If only some values lack a bound, one number is for those alone."""
    own = np.array([spaces.action_low, spaces.action_high])
    unbounded = np.abs(own) >= UNBOUNDED
    span = f"the actions reach from {own.min(initial=np.inf):g} to {own.max(initial=-np.inf):g}"
    if bounds is None:
        if unbounded.any():
            raise InputError(
                f"{span}, and random actions need finite bounds. Give the range worth trying as the setting"
                " action_bounds, as in --set 'action_bounds=[-2, 2]'."
            )
        return spaces
    if spaces.discrete:
        raise InputError("action_bounds has no effect: it is for continuous actions, and these are discrete.")
    if any(np.size(side) not in (1, own.shape[1]) for side in bounds):
        raise InputError(f"each side of action_bounds must be one number, or {own.shape[1]}.")
    given = np.array([np.broadcast_to(side, own.shape[1]) for side in bounds])
    applies = unbounded | np.array([[np.size(side) > 1 or not unbounded.any()] for side in bounds])
    chosen = np.where(applies, given.clip(*own), own)
    if (chosen[0] >= chosen[1])[own[0] < own[1]].any() or (np.abs(chosen) >= UNBOUNDED).any():
        raise InputError(f"action_bounds must be finite, with each lower bound below its upper one, where {span}.")
    # Bounds that equal the space's own do have an effect: the demonstrations then do not narrow them.
    if np.array_equal(chosen, own) and not np.allclose(given, own):
        raise InputError(f"action_bounds has no effect: it can only narrow the range, and {span}.")
    low, high = map(tuple, chosen.tolist())
    return spaces.model_copy(update={"action_low": low, "action_high": high})


def may_be_placeholder(spaces: Spaces) -> bool:
    return any(max(-low, high) >= PLACEHOLDER for low, high in zip(spaces.action_low, spaces.action_high, strict=True))


def bounds_for(spaces: Spaces, actions: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """Placeholder bounds narrowed to twice the largest of these (steps, values) actions. None if there are none."""
    own, used = np.array([spaces.action_low, spaces.action_high]), np.abs(actions).max(axis=0)
    used = np.where(used > 0, used, used.max())
    placeholder = (own * [[-1], [1]] >= PLACEHOLDER * np.maximum(used, 1)) & (used > 0)
    low, high = np.where(placeholder, np.sign(own) * [float(f"{2 * value:.2g}") for value in used], own).tolist()
    return (tuple(low), tuple(high)) if placeholder.any() else None
