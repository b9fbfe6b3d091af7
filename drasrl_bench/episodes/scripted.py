"""Episodes of a user's own controller, which takes and gives what the environment itself does."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.base import InputError, JobError, describe, describe_with_line
from drasrl_bench.envs.base import Environment
from drasrl_bench.envs.gym_simulator import GymSimulator
from drasrl_bench.envs.spaces import Spaces
from drasrl_bench.episodes.collect import PartialEpisode, pack
from drasrl_bench.episodes.types import Recording

Controller = Callable[[gym.Env], Callable[[Any], Any]]
"""Called as each episode begins, it gives that episode's function from an observation to an action."""


class _Remembering(gym.ObservationWrapper):
    latest: Any

    def observation(self, observation: Any) -> Any:
        self.latest = observation
        return observation


def _action(act: Callable[[Any], Any], observation: Any, spaces: Spaces, step: int) -> np.ndarray:
    try:
        action = act(observation)
    except Exception as error:
        raise JobError(f"The policy failed at step {step:,} of an episode: {describe_with_line(error)}") from error
    try:
        if not np.isfinite(values := np.asarray([action], dtype=float)).all():
            raise ValueError("an action must be finite numbers")
        return spaces.taken(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise JobError(f"At step {step:,} of an episode the policy gave {action!r:.80}: {error}.") from error


def episodes_of(environment: Environment, controller: Controller, seed: int) -> Iterator[Recording]:
    """One after another, in one copy, so that the controller may keep a state."""
    spaces, env = environment.spaces, _Remembering(environment.gymnasium_env())
    stacked = spaces.frame_stack > 1
    with closing(GymSimulator(environment.spec.id, [env], spaces, [seed], environment.spec.step_seconds)) as simulator:
        while True:
            first = spaces.mask(simulator.observations[0])
            episode, act, ended = PartialEpisode(list(first) if stacked else [first]), controller(env), False
            while not ended:
                actions = _action(act, env.latest, spaces, len(episode.actions) + 1)
                outcome = simulator._step(actions)
                episode.rows.append(
                    spaces.mask(outcome.next_observations[0, -1] if stacked else outcome.next_observations[0])
                )
                ended = episode.add(actions, outcome, 0)
            yield pack([episode], spaces.frame_stack, seed)


def sb3_controller(path: Path, environment: Environment) -> Controller:
    """Unpickles the file. Its policy's most likely actions, for any algorithm."""
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import ActorCriticPolicy
    from stable_baselines3.common.save_util import load_from_zip_file

    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        data: Any
        weights: Any
        data, weights, _ = load_from_zip_file(path, device="cpu")
        kind, options = data["policy_class"], data["policy_kwargs"]
        if issubclass(kind, ActorCriticPolicy):
            options = {"use_sde": data["use_sde"]} | options
        policy = kind(data["observation_space"], data["action_space"], lr_schedule=lambda _: 0.0, **options)
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise InputError(f"{path}: Stable-Baselines3 cannot load this as a model: {describe(error)}") from error
    masked = "action_masks" in inspect.signature(policy.predict).parameters
    with environment.gymnasium_env() as env:
        if masked and not env.has_wrapper_attr("action_masks"):
            raise InputError(f"{path}: this model takes masks, and {environment.spec.id} has no action_masks().")
        # As its own `load` compares them, with the channels of images first.
        seen, taken = BaseAlgorithm._wrap_env(env, monitor_wrapper=False).observation_space, env.action_space
    if (policy.observation_space, policy.action_space) != (seen, taken):
        raise InputError(
            f"{path}: this model takes {policy.observation_space} and gives {policy.action_space}, which are not the"
            f" spaces of {environment.spec.id}: {seen} and {taken}. If it was trained under a wrapper, write a function"
            " that does the same and asks the model, and give it as --policy."
        )
    if data.get("_last_original_obs") is not None:
        raise InputError(
            f"{path}: this model was trained under VecNormalize. Write a function that normalises an observation and"
            " asks the model, and give it as --policy."
        )

    def begin(env: gym.Env) -> Callable[[Any], Any]:
        memory = None

        def act(observation: Any) -> Any:
            nonlocal memory
            masks = {"action_masks": np.asarray(env.get_wrapper_attr("action_masks")())} if masked else {}
            action, memory = policy.predict(observation, memory, np.array([memory is None]), True, **masks)
            return action

        return act

    return begin
