"""Any Gymnasium environment, stepped one copy after another."""

import importlib
import math
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.envs.base import CLIP_SECONDS, Clip, Environment, EnvSpec, Outcome, Simulator
from drasrl_bench.errors import InputError, describe, suggest
from drasrl_bench.files import digest
from drasrl_bench.sources import source_digest
from drasrl_bench.spaces import Layout, Spaces

SMALLEST_FRAME = 64


def layout_of(space: gym.Space, nested: bool = False) -> Layout:
    if isinstance(space, gym.spaces.Box):
        shape = space.shape
        if not nested and space.dtype == np.uint8 and len(shape) == 3 and sorted(shape)[1] >= SMALLEST_FRAME:
            return Layout(kind="image" if shape[2] < shape[0] else "frames", shape=shape)
        return Layout(kind="box", shape=shape)
    if isinstance(space, gym.spaces.Discrete):
        return Layout(kind="discrete", shape=(int(space.n),), start=int(space.start))
    if isinstance(space, gym.spaces.Dict):
        return Layout(kind="dict", fields={key: layout_of(part, nested=True) for key, part in space.items()})
    raise InputError(f"observations are {space}; they must be Box, Discrete, or a Dict of those.")


def spaces_of(env: gym.Env) -> Spaces:
    layout, actions = layout_of(env.observation_space), env.action_space
    if isinstance(actions, gym.spaces.Discrete):
        return Spaces(layout=layout, action_count=int(actions.n), action_start=int(actions.start))
    if not isinstance(actions, gym.spaces.Box) or not np.issubdtype(actions.dtype, np.floating):
        raise InputError(f"actions are {actions}; they must be Discrete, or a Box of floats.")
    if not actions.is_bounded():
        raise InputError(f"actions are {actions}; random actions need finite bounds.")
    low, high = tuple(actions.low.ravel().tolist()), tuple(actions.high.ravel().tolist())
    return Spaces(layout=layout, action_shape=actions.shape, action_low=low, action_high=high)


def with_mask(spaces: Spaces, rows: tuple[tuple[int, int], ...]) -> Spaces:
    if rows and not spaces.frames:
        raise InputError("mask_rows is for frames, and these observations are vectors.")
    for first, last in rows:
        if not 0 <= first <= last < spaces.observation_shape[1]:
            raise InputError(f"mask_rows [{first}, {last}] is not within rows 0 to {spaces.observation_shape[1] - 1}.")
    return spaces.model_copy(update={"mask_rows": rows})


def _registered(spec: EnvSpec) -> gym.envs.registration.EnvSpec:
    module, _, name = spec.id.rpartition(":")
    if module:
        sys.path.extend(folder for folder in spec.search_path if folder not in sys.path)
        try:
            importlib.import_module(module)
        except Exception as error:
            raise InputError(f"its module '{module}' cannot be imported: {describe(error)}") from error
    newest = re.sub(r"-v[23]$", "-v5", name)
    if newest != name and "mujoco" in str(getattr(gym.registry.get(newest), "entry_point", "")):
        raise InputError(f"MuJoCo's -v2 and -v3 tasks no longer load. Use '{newest}'.")
    if name not in gym.registry:
        known = [known for known in gym.registry if not re.search(r"-v[23]$", known) or newest == name]
        known += [f"ALE/{game}-v5" for game in ("BeamRider", "Breakout", "Pong", "Qbert", "Seaquest", "SpaceInvaders")]
        raise InputError(f"there is no such environment. {suggest(name, known)}")
    return gym.registry[name]


@contextmanager
def _quiet_mujoco() -> Iterator[None]:
    """MuJoCo prints, and logs to a file, that HalfCheetah's model uses a deprecated attribute. Users cannot help it."""
    import mujoco

    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: "settotalmass" in message or warnings.warn(message, stacklevel=1))
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(before)


class GymEnvironment(Environment):
    parallel_episodes = 16

    def __init__(self, spec: EnvSpec) -> None:
        self.spec = spec
        self._registered = _registered(spec)
        try:
            env = self.make()
        except Exception as error:
            raise InputError(f"it cannot be made: {describe(error)}") from error
        with env:
            self.spaces = with_mask(spaces_of(env), spec.mask_rows or ())
            limit = spec.kwargs.get("max_episode_steps", self._registered.max_episode_steps)
            if limit is None or limit < 1:
                raise InputError("it has no time limit. Give one as the keyword argument max_episode_steps.")
            self.time_limit = limit
            self.frames_per_second = env.metadata.get("render_fps") or 30
            self.version = self._version(type(env.unwrapped).__module__)

    def _version(self, module: str) -> str:
        parts = [f"gymnasium {version('gymnasium')}"]
        if module.startswith("gymnasium.envs.mujoco"):
            parts.append(f"mujoco {version('mujoco')}")
        own = {module, self.spec.id.rpartition(":")[0]} - {""}
        # A whole package is hashed, except this one, whose other edits do not change its toy task.
        own = {name for name in own if name.partition(".")[0] not in ("gymnasium", "drasrl_bench")}
        if own:
            parts.append(f"source {digest(sorted(map(source_digest, own)))[:16]}")
        return ", ".join(parts)

    def make(self, **extra: Any) -> gym.Env:
        with _quiet_mujoco() if "mujoco" in str(self._registered.entry_point) else nullcontext():
            return gym.make(self._registered, disable_env_checker=True, **(self.spec.kwargs | extra))

    def simulator(self, seeds: Sequence[int], threads: int = 1, time_limit: int | None = None) -> Simulator:
        envs = [self.make(max_episode_steps=time_limit or self.time_limit) for _ in seeds]
        return GymSimulator(envs, self.spaces, seeds)

    def clip(self, seed: int | None, observations: np.ndarray, actions: np.ndarray) -> Clip | None:
        if seed is None:
            return None
        return Clip(seed=seed, actions=actions[: int(CLIP_SECONDS * self.frames_per_second)].tolist())

    def render(self, clip: Clip) -> Iterator[np.ndarray]:
        with self.make(render_mode="rgb_array") as env:
            env.reset(seed=clip.seed)
            for action in self.spaces.clip(np.array(clip.actions)):
                env.step(self.spaces.native_action(action))
                yield np.asarray(env.render())


class GymSimulator(Simulator):
    def __init__(self, envs: list[gym.Env], spaces: Spaces, seeds: Sequence[int]) -> None:
        self._envs, self._spaces = envs, spaces
        first = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
        self.observations = np.stack([spaces.layout.convert(observation) for observation in first])

    def step(self, actions: np.ndarray) -> Outcome:
        count, convert = len(self._envs), self._spaces.layout.convert
        reached = np.empty_like(self.observations)
        rewards, success = np.empty(count), np.empty(count)
        terminated, truncated = np.empty(count, dtype=bool), np.empty(count, dtype=bool)
        for slot, (env, action) in enumerate(zip(self._envs, actions, strict=True)):
            observation, reward, terminated[slot], truncated[slot], info = env.step(self._spaces.native_action(action))
            reached[slot] = convert(observation)
            rewards[slot] = math.nan if reward is None else reward
            success[slot] = info.get("is_success", math.nan)
        self.observations = reached.copy()
        for ended in np.flatnonzero(terminated | truncated):
            self.observations[ended] = convert(self._envs[ended].reset()[0])
        return Outcome(self.observations, reached, rewards, terminated, truncated & ~terminated, success=success)

    def close(self) -> None:
        for env in self._envs:
            env.close()
