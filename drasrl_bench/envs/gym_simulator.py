"""Copies of a Gymnasium environment, stepped one after another, with what they give checked."""

import copy
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.base import JobError, TransientError, describe_with_line
from drasrl_bench.envs.base import Outcome, Simulator
from drasrl_bench.envs.spaces import Spaces


class Hung(BaseException):
    """Not an Exception, which the environment's own code might swallow."""


@contextmanager
def watchdog(seconds: float | None) -> Iterator[Callable[[], object]]:
    """Raises Hung once `seconds` have passed since the start, or since what it yields was last called."""
    if not seconds or not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return

    def on_timeout(*_: object) -> None:
        raise Hung(f"it has not answered for {seconds:g} s. If it is only slow, raise step_seconds.")

    set_at = -math.inf

    def restart() -> None:
        nonlocal set_at
        if (now := time.monotonic()) - set_at > seconds / 100:  # a system call can cost more than a cheap step
            set_at = now
            signal.setitimer(signal.ITIMER_REAL, seconds)

    before = signal.signal(signal.SIGALRM, on_timeout)
    try:
        restart()
        yield restart
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def _success(info: dict[Any, Any]) -> tuple[str | None, float]:
    """The key of the flag, and 0, 1 or NaN. A `success` that is no flag, such as a share, is a number like others."""
    if "is_success" in info:
        return "is_success", info["is_success"]
    if "success" in info and np.ravel(np.array(info["success"], dtype=object)).tolist() in ([0], [1]):
        return "success", np.asarray(info["success"]).item()
    return None, math.nan


def _numbers(info: dict[Any, Any], but: str | None) -> dict[str, float]:
    numeric = int, float, np.bool_, np.integer, np.floating
    single = {
        name: value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        for name, value in info.items()
    }
    return {
        str(name): float(value)
        for name, value in single.items()
        if isinstance(value, numeric) and math.isfinite(value) and name != but
    }


class GymSimulator(Simulator):
    def __init__(
        self, name: str, envs: list[gym.Env], spaces: Spaces, seeds: Sequence[int], step_seconds: float | None
    ) -> None:
        self._name, self._envs, self._spaces, self._seconds = name, envs, spaces, step_seconds
        self._shape, self._episode_steps = spaces.observation_shape, [0] * len(envs)
        self._rewarded: list[bool | None] = [None] * len(envs)
        self._slot = 0
        with self._reporting_failures() as restart_watchdog:
            first = []
            for self._slot, seed in enumerate(seeds):
                restart_watchdog()
                first.append(self._reset(seed))
        self.observations = np.stack(first)

    @contextmanager
    def _reporting_failures(self) -> Iterator[Callable[[], object]]:
        try:
            with watchdog(self._seconds) as restart_watchdog:
                yield restart_watchdog
        except (Exception, Hung) as error:
            cause = str(error) if isinstance(error, Hung) else describe_with_line(error)
            when = (
                f"step {self._episode_steps[self._slot]:,} of an episode"
                if self._episode_steps[self._slot]
                else "a reset"
            )
            # What it gave may follow from the policy. A stall or an exception, as of a lost connection, need not recur.
            kind = JobError if isinstance(error, JobError) else TransientError
            raise kind(f"The environment {self._name} failed at {when}: {cause}") from error

    def _converted(self, observation: Any) -> np.ndarray:
        try:
            converted = self._spaces.layout.convert(observation, self._spaces.observation_dtype)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise JobError(f"its observation, {observation!r:.80}, does not fit its observation_space.") from error
        if converted.shape != self._shape:
            raise JobError(f"its observation gives the shape {converted.shape}, and its space {self._shape}.")
        return converted

    def _reset(self, seed: int | None = None) -> np.ndarray:
        self._episode_steps[self._slot] = 0
        observation, _ = self._envs[self._slot].reset(seed=seed)
        return self._finite(self._converted(observation)[None], self._slot)[0]

    def _finite(self, observations: np.ndarray, first_slot: int = 0) -> np.ndarray:
        if observations.dtype.kind == "f" and not (finite := np.isfinite(observations)).all():
            self._slot = first_slot + int(finite.all(axis=1).argmin())
            raise JobError("its observation holds NaN or infinity.")
        return observations

    def _reward(self, reward: Any) -> float:
        """NaN stands for no reward: None or NaN, at every step."""
        reward = math.nan if reward is None else reward
        if not isinstance(reward, float):
            if np.size(reward) != 1:
                raise JobError(f"its reward has the shape {np.shape(reward)}, and must be one number.")
            reward = float(np.asarray(reward).item())
        rewarded, before = not math.isnan(reward), self._rewarded[self._slot]
        if math.isinf(reward):
            raise JobError(f"its reward is {reward}.")
        if before is not None and before != rewarded:
            raise JobError("its reward is None or NaN at some steps and a number at others.")
        self._rewarded[self._slot] = rewarded
        return reward

    def _step(self, actions: np.ndarray) -> Outcome:
        count, spaces = len(self._envs), self._spaces
        natives = (
            map(spaces.native_action, actions)
            if spaces.discrete
            else spaces.in_own_type(actions).reshape(-1, *spaces.action_shape)
        )
        ready_shape = self._shape if spaces.layout.kind == "box" else None
        next_states = np.empty_like(self.observations)
        rewards, success, infos = np.empty(count), np.empty(count), list[dict[str, Any]]()
        terminated, truncated = np.empty(count, dtype=bool), np.empty(count, dtype=bool)
        with self._reporting_failures() as restart_watchdog:
            for slot, (env, action) in enumerate(zip(self._envs, natives, strict=True)):
                self._slot = slot
                self._episode_steps[slot] += 1
                restart_watchdog()
                observation, reward, terminated[slot], truncated[slot], info = env.step(action)
                ready = isinstance(observation, np.ndarray) and observation.shape == ready_shape
                next_states[slot] = observation if ready else self._converted(observation)
                rewards[slot] = self._reward(reward)
                flag, success[slot] = _success(info)
                if self.keeps_info:
                    infos.append(copy.deepcopy(info) if self.keeps_info == "whole" else _numbers(info, but=flag))
            self.observations = self._finite(next_states).copy()
            for self._slot in np.flatnonzero(terminated | truncated).tolist():
                restart_watchdog()
                self.observations[self._slot] = self._reset()
        return Outcome(
            self.observations, next_states, rewards, terminated, truncated & ~terminated, None, success, infos or None
        )

    def state_dict(self) -> dict[str, Any] | None:
        """Only the toy task says what its state is."""
        if type(self._envs[0].unwrapped).__module__ != "drasrl_bench.envs.toy":
            return None
        states = [(env.get_wrapper_attr("state_dict")(), env.np_random.bit_generator.state) for env in self._envs]
        return {"envs": states, "ages": self._episode_steps, "observations": self.observations}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for env, (own, rng), steps in zip(self._envs, state["envs"], state["ages"], strict=True):
            env.get_wrapper_attr("load_state_dict")(own)
            env.np_random.bit_generator.state = rng
            env.set_wrapper_attr("_elapsed_steps", steps)
        self._episode_steps, self.observations = state["ages"], state["observations"]

    def close(self) -> None:
        for env in self._envs:
            env.close()
