"""Any Gymnasium environment."""

import importlib
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.envs.base import CLIP_SECONDS, Clip, Environment, EnvSpec, Simulator
from drasrl_bench.envs.copies import GymSimulator, Hung, alarm
from drasrl_bench.errors import InputError, describe_with_line, suggest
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
            with alarm(spec.step_seconds), _no_bytecode():
                importlib.import_module(module)
        except (Exception, Hung) as error:
            raise InputError(f"its module '{module}' cannot be imported: {describe_with_line(error)}") from error
    newest = re.sub(r"-v[23]$", "-v5", name)
    if newest != name and "mujoco" in str(getattr(gym.registry.get(newest), "entry_point", "")):
        raise InputError(f"MuJoCo's -v2 and -v3 tasks no longer load. Use '{newest}'.")
    if name not in gym.registry:
        known = [known for known in gym.registry if not re.search(r"-v[23]$", known) or newest == name]
        known += [f"ALE/{game}-v5" for game in ("BeamRider", "Breakout", "Pong", "Qbert", "Seaquest", "SpaceInvaders")]
        raise InputError(f"there is no such environment. {suggest(name, known)}")
    if str(gym.registry[name].entry_point).startswith("ale_py"):
        raise InputError("an Atari game is named by its id alone, such as ALE/Pong-v5.")
    return gym.registry[name]


@contextmanager
def _no_bytecode() -> Iterator[None]:
    """Cached bytecode can miss an edit made within the same second."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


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
    family = "Gymnasium"
    parallel_episodes = 16

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        self._registered = _registered(spec)
        module = spec.id.rpartition(":")[0]
        if module.partition(".")[0] not in ("", "gymnasium", "drasrl_bench"):
            self.source = "module"
        elif not str(self._registered.entry_point).startswith(("gymnasium.", "drasrl_bench.")):
            self.source = "process"
        self._seconds = None if self.source == "library" else spec.step_seconds
        try:
            with alarm(self._seconds), _no_bytecode():
                env = self.make()
        except (Exception, Hung) as error:
            raise InputError(f"it cannot be made: {describe_with_line(error)}") from error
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
        return ", ".join(parts)

    def make(self, **extra: Any) -> gym.Env:
        with _quiet_mujoco() if "mujoco" in str(self._registered.entry_point) else nullcontext():
            return gym.make(self._registered, disable_env_checker=True, **(self.spec.kwargs | extra))

    def gymnasium_env(self) -> gym.Env:
        return self.make()

    def _simulator(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator:
        envs = [self.make(max_episode_steps=time_limit) for _ in seeds]
        return GymSimulator(self.spec.id, envs, self.spaces, seeds, self._seconds)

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
