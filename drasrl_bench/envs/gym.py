"""Any Gymnasium environment."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.base import InputError, JobError, describe_with_line, nearest
from drasrl_bench.envs.base import CLIP_SECONDS, Act, Clip, Environment, EnvSpec, Simulator
from drasrl_bench.envs.bounds import with_bounds
from drasrl_bench.envs.gym_simulator import GymSimulator, Hung, watchdog
from drasrl_bench.envs.gym_spaces import spaces_of, with_mask
from drasrl_bench.envs.parallel import OwnGenerators, ParallelSimulator, StepProfile, Worker, profile_steps
from drasrl_bench.sources.modules import import_from, no_bytecode

LONGEST_EPISODE, TRIAL_EPISODES = 10_000, 3


def _registered(spec: EnvSpec) -> gym.envs.registration.EnvSpec:
    module, _, name = spec.id.rpartition(":")
    if module.endswith(".py"):
        raise InputError(f"name its module without .py: {module.removesuffix('.py')}:{name}.")
    if name.startswith("Meta-World/"):
        import drasrl_bench.envs.metaworld  # noqa: F401 - it registers the tasks
    if module:
        try:
            with watchdog(spec.step_seconds):
                import_from(module, spec.search_path)
        except (Exception, Hung) as error:
            raise InputError(f"its module '{module}' cannot be imported: {describe_with_line(error)}") from error
    newest = re.sub(r"-v[23]$", "-v5", name)
    if newest != name and "mujoco" in str(getattr(gym.registry.get(newest), "entry_point", "")):
        raise InputError(f"MuJoCo's -v2 and -v3 tasks no longer load. Use '{newest}'.")
    if name not in gym.registry:
        known = [known for known in gym.registry if not re.search(r"-v[23]$", known) or newest == name]
        known += [f"ALE/{game}-v5" for game in ("BeamRider", "Breakout", "Pong", "Qbert", "Seaquest", "SpaceInvaders")]
        if near := nearest(name, known, cutoff=0.7):
            raise InputError(f"there is no such environment. Did you mean '{module}{':' * bool(module)}{near}'?")
        raise InputError(
            f"there is no such environment. Does {module} call gymnasium.register with this id?"
            if module
            else f"there is no such environment. Name your own with the module that registers it: MODULE:{name}."
        )
    if str(gym.registry[name].entry_point).startswith("ale_py"):
        raise InputError("an Atari game is named by its id alone, such as ALE/Pong-v5.")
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
    family = "Gymnasium"
    parallel_episodes = 16
    _stride = 1
    """Steps for each image."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        self._registered, self._idle_workers = _registered(spec), list[Worker]()
        module = spec.id.rpartition(":")[0]
        if module.partition(".")[0] not in ("", "gymnasium", "drasrl_bench"):
            self.source = "module"
        elif not str(self._registered.entry_point).startswith(("gymnasium.", "drasrl_bench.")):
            self.source = "process"
        self._seconds = None if self.source == "library" else spec.step_seconds
        try:
            with watchdog(self._seconds), no_bytecode():
                env = self.make()
        except (Exception, Hung) as error:
            raise InputError(f"it cannot be made: {describe_with_line(error)}") from error
        with env:
            self.spaces = with_mask(with_bounds(spaces_of(env), spec.action_bounds), spec.mask_rows or ())
            self.frames_per_second = self.steps_per_second = env.metadata.get("render_fps") or 30
            self.renders = "rgb_array" in env.metadata.get("render_modes", ())
            self.version = f"gymnasium {version('gymnasium')}"
            if (home := type(env.unwrapped).__module__).startswith("metaworld."):
                self.version += f", metaworld {version('metaworld')}"
            self.known_to_be_cheap = home.startswith(("gymnasium.", "drasrl_bench.envs.goal"))
            if home.startswith(("gymnasium.envs.mujoco", "metaworld.")):
                self.version += f", mujoco {version('mujoco')}"
        limit = spec.kwargs.get("max_episode_steps", self._registered.max_episode_steps)
        if limit is None:
            self.imposed_limit, limit = LONGEST_EPISODE, self._own_time_limit()
        elif limit < 1:
            raise InputError("it has no time limit. Give one above 0 as the keyword argument max_episode_steps.")
        self.time_limit = limit

    def _own_time_limit(self) -> int:
        """The step at which it first truncates random play, or `LONGEST_EPISODE` if the task ends those episodes."""
        rng = np.random.default_rng(0)
        try:
            with no_bytecode(), closing(self.copies([0], LONGEST_EPISODE, own_generators=True)) as simulator:
                for _ in range(TRIAL_EPISODES):
                    for length in range(1, LONGEST_EPISODE):
                        outcome = simulator._step(self.spaces.random_actions(1, rng))
                        if outcome.truncated[0]:
                            return length
                        if outcome.terminated[0]:
                            break
                    else:
                        raise InputError(
                            f"it has no time limit, and did not end an episode by itself within {LONGEST_EPISODE:,}"
                            " steps. Give a limit as the keyword argument max_episode_steps."
                        )
        except JobError as error:
            raise InputError(str(error)) from error
        return LONGEST_EPISODE

    def make(self, **extra: Any) -> gym.Env:
        with _quiet_mujoco() if "mujoco" in str(self._registered.entry_point) else nullcontext():
            return gym.make(self._registered, disable_env_checker=True, **(self.spec.kwargs | extra))

    def gymnasium_env(self) -> gym.Env:
        return self.make(max_episode_steps=self.imposed_limit or self.time_limit)

    def copies(self, seeds: Sequence[int], time_limit: int, own_generators: bool = False) -> GymSimulator:
        """In this process."""
        make = partial(self.make, max_episode_steps=time_limit)
        envs = [OwnGenerators(make, seed) if own_generators else make() for seed in seeds]
        return GymSimulator(self.spec.id, envs, self.spaces, seeds, self._seconds)

    @cached_property
    def _profile(self) -> StepProfile:
        return profile_steps(lambda: self.copies([0], self.time_limit), self.spaces)

    def _simulator(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator:
        if self.source != "module":
            return self.copies(seeds, time_limit)
        slow, own_generators = self._profile
        if not slow or (processes := min(threads, len(seeds))) == 1:
            return self.copies(seeds, time_limit, own_generators)
        shares = [share.tolist() for share in np.array_split(seeds, processes)]
        return ParallelSimulator(self.spec, self.copies, shares, self._idle_workers, time_limit, own_generators)

    _simulator_with_info = _simulator  # this one, even where a subclass has a faster simulator of its own

    def clip(self, seed: int | None, observations: np.ndarray, actions: np.ndarray) -> Clip | None:
        if seed is None:
            return None
        return Clip(seed=seed, actions=actions[: int(CLIP_SECONDS * self.frames_per_second)].tolist())

    def _viewer(self) -> gym.Env:
        if not self.renders:
            raise InputError(f'{self.spec.id} cannot be drawn: "rgb_array" is not among its metadata\'s render_modes.')
        return self.make(render_mode="rgb_array")

    def render(self, clip: Clip) -> Iterator[np.ndarray]:
        with OwnGenerators(self._viewer, clip.seed or 0) as env:
            env.reset(seed=clip.seed)
            for step, action in enumerate(actions := self.spaces.clip(np.array(clip.actions))):
                env.step(self.spaces.native_action(action))
                if (len(actions) - 1 - step) % (clip.every or 1) == 0:
                    yield np.asarray(env.render())

    def watch(self, act: Act, seed: int) -> Iterator[tuple[np.ndarray, float]]:
        with OwnGenerators(self._viewer, seed) as env:
            observation, total = env.reset(seed=seed)[0], 0.0
            for step in range(self.imposed_limit or self.time_limit):
                action = self.spaces.native_action(act(self.spaces.layout.convert(observation)[None])[0])
                observation, reward, terminated, truncated, _ = env.step(action)
                total += math.nan if reward is None else float(np.asarray(reward).item())
                if terminated or truncated or step % self._stride == 0:
                    yield np.asarray(env.render()), total
                if terminated or truncated:
                    return
