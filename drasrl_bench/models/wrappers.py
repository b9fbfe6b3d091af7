"""`LearnedReward`: a saved reward in place of an environment's own, for any RL library."""

import sys
from types import SimpleNamespace
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from drasrl_bench.base import InputError
from drasrl_bench.envs import family_of, open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.gym_spaces import spaces_of
from drasrl_bench.models.saved import Reward
from drasrl_bench.training.labeller import Labeller


class _Stream:
    """The learned rewards of `count` environments, a step at a time. Their values are the environments' own."""

    def __init__(self, reward: Reward, observations: gym.Space, actions: gym.Space, count: int) -> None:
        self._spaces, given = (
            reward.module.spaces,
            spaces_of(SimpleNamespace(observation_space=observations, action_space=actions)).read_as(
                reward.module.spaces
            ),
        )
        ours, theirs = (
            f"observations of shape {spaces.observation_shape} and {'discrete' if spaces.discrete else 'continuous'}"
            f" actions of size {spaces.action_size}"
            for spaces in (self._spaces, given)
        )
        if ours != theirs:
            raise InputError(f"This reward was learned on {ours}; the environment has {theirs}.")
        if self._spaces.inferred and given.layout != self._spaces.layout:
            ours, theirs = (", ".join(spaces.layout.fields) or "one array" for spaces in (self._spaces, given))
            raise InputError(
                f"This reward reads {ours}, and the environment observes {theirs}. Learn it again with --env and"
                " --until reward, or name the parts with --map observations.KEY=NAME."
            )
        self._taken = reward.taken
        self._convert, self._labeller = given.layout.convert, Labeller(reward.module, count)
        self._shape = (count, *given.observation_shape)

    def reset(self, observations: Any, chosen: np.ndarray | bool = True) -> None:
        self._states = self._convert(observations).reshape(self._shape)
        self._labeller.restart(chosen)

    def act(self, actions: Any) -> None:
        """Before the step, since an environment may change its action in place."""
        self._actions = self._taken(actions)

    @torch.inference_mode()
    def rewards(self, observations: Any, ended: np.ndarray, finals: dict[int, Any] | None = None) -> np.ndarray:
        """`finals` are the last observations of environments that have been reset already."""
        before, self._states = self._states, self._convert(observations).reshape(self._shape)
        reached = self._states.copy() if finals else self._states
        for index, final in (finals or {}).items():
            reached[index] = self._convert(final)
        return self._labeller.label([before], self._actions[None], [reached], ended[None]).rewards[0].astype(float)


class LearnedReward(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Replaces an environment's reward with a learned one. Its own is kept as `info["true_reward"]`.

    A vector environment, Gymnasium's or Stable-Baselines3's, gets a wrapper of its own kind.
    """

    def __new__(cls, env: Any = None, reward: Any = None) -> Any:
        if isinstance(env, VectorEnv):
            return _VectorReward(env, reward)
        if isinstance(env, getattr(sys.modules.get("stable_baselines3.common.vec_env"), "VecEnv", ())):
            return _for_stable_baselines(env, reward)
        return super().__new__(cls)

    def __init__(self, env: gym.Env, reward: Reward) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, reward=reward, _disable_deepcopy=True)
        spaces = reward.module.spaces
        # A bare game from `gym.make` has other frames and rules than our models know: ours takes its place.
        if env.spec and family_of(env.spec.id) == "Atari" and env.observation_space.shape != spaces.observation_shape:
            env = open_environment(EnvSpec(id=env.spec.id, mask_rows=spaces.mask_rows)).gymnasium_env()
        gym.Wrapper.__init__(self, env)
        self._stream = _Stream(reward, env.observation_space, env.action_space, 1)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._stream.reset(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._stream.act([action])
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        reward = self._stream.rewards(observation, np.zeros(1, dtype=bool)).item()
        return observation, reward, terminated, truncated, info | {"true_reward": true_reward}


class _VectorReward(VectorWrapper):
    def __init__(self, env: VectorEnv, reward: Reward) -> None:
        super().__init__(env)
        self._stream = _Stream(reward, env.single_observation_space, env.single_action_space, env.num_envs)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._resetting = np.zeros(env.num_envs, dtype=bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask", True)
        observations, info = self.env.reset(seed=seed, options=options)
        self._stream.reset(observations, chosen)
        self._resetting = np.where(chosen, False, self._resetting)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._stream.act(actions)
        observations, true_rewards, terminated, truncated, info = self.env.step(actions)
        # By default, the step after an episode's last only resets it. That one belongs to no episode.
        ended, resetting = terminated | truncated, self._resetting
        finals = (
            {int(i): info["final_obs"][i] for i in np.flatnonzero(ended)}
            if self._mode is AutoresetMode.SAME_STEP
            else None
        )
        rewards = np.where(resetting, 0.0, self._stream.rewards(observations, ended | resetting, finals))
        self._resetting = ended & (self._mode is AutoresetMode.NEXT_STEP)
        return (
            observations,
            rewards,
            terminated,
            truncated,
            info | {"true_reward": true_rewards, "_true_reward": ~resetting},
        )


def _for_stable_baselines(env: Any, reward: Reward) -> Any:
    from stable_baselines3.common.vec_env import VecEnvWrapper

    stream = _Stream(reward, env.observation_space, env.action_space, env.num_envs)

    class VecLearnedReward(VecEnvWrapper):
        def reset(self) -> Any:
            stream.reset(observations := env.reset())
            return observations

        def step_async(self, actions: np.ndarray) -> None:
            stream.act(actions)
            env.step_async(actions)

        def step_wait(self) -> Any:
            observations, true_rewards, ended, infos = env.step_wait()
            finals = {int(index): infos[index]["terminal_observation"] for index in np.flatnonzero(ended)}
            infos = [info | {"true_reward": true} for info, true in zip(infos, true_rewards, strict=True)]
            return observations, stream.rewards(observations, ended, finals), ended, infos

    return VecLearnedReward(env)
