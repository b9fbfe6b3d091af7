"""Using a learned reward or policy outside the harness."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from drasrl_bench.api.policy import Policy
from drasrl_bench.api.reward_model import RewardModel
from drasrl_bench.arguments import Location
from drasrl_bench.discovery.registry import Registry
from drasrl_bench.discovery.restoring import restore
from drasrl_bench.envs import family_of, open_environment
from drasrl_bench.envs.base import EnvSpec
from drasrl_bench.envs.gym_spaces import spaces_of
from drasrl_bench.errors import InputError
from drasrl_bench.spaces import Spaces
from drasrl_bench.training.labelling import Labeller
from drasrl_bench.training.shaping import Shaping
from drasrl_bench.training.weights import Header


def _one_state(spaces: Spaces, observation: Any) -> np.ndarray:
    """One of the environment's own observations, as a batch for a model."""
    state = spaces.layout.convert(observation)
    if state.shape != spaces.observation_shape:
        raise ValueError(f"This model takes one observation of shape {spaces.observation_shape}, not {state.shape}.")
    return state[None]


class Reward:
    """A learned reward with its shaping. The statistics are fixed: those of the ranked episodes."""

    def __init__(self, model: RewardModel, header: Header) -> None:
        self.model, self._spaces, self._shaping = model, header.spaces, header.shaping or Shaping()

    def __call__(self, observations: Sequence[Any], actions: Sequence[Any], shaped: bool = True) -> np.ndarray:
        """The T rewards of one episode, from its T + 1 observations and T actions as the environment has them."""
        if len(observations) != len(actions) + 1:
            raise ValueError(f"{len(actions)} actions need {len(actions) + 1} observations, not {len(observations)}.")
        states = [_one_state(self._spaces, observation) for observation in observations]
        return self._label(Labeller(self.model, self._spaces), states, actions, shaped)

    def _label(
        self, labeller: Labeller, states: list[np.ndarray], actions: Sequence[Any], shaped: bool = True
    ) -> np.ndarray:
        taken = self._spaces.clip(self._spaces.taken(actions))[:, None]
        rewards = labeller.label(states[:-1], taken, states[1:], np.zeros((len(taken), 1), dtype=bool))
        return (self._shaping.fixed(rewards, taken) if shaped else rewards)[:, 0]


class Actor:
    """A trained policy, for one observation at a time."""

    def __init__(self, model: Policy) -> None:
        self.model = model

    def __call__(self, observation: Any, rng: np.random.Generator | None = None) -> Any:
        """The action for `env.step`: the most likely, or with `rng` one drawn as in training."""
        spaces = self.model.spaces
        return spaces.native_action(self.model.act(_one_state(spaces, observation), rng)[0])


def load_model(folder: Location, name: str, plugins: Sequence[Location]) -> tuple[Any, Header]:
    path = Path(folder).with_suffix("") if Path(folder).suffix == ".json" else Path(folder)
    path = path if path.suffix == ".safetensors" else path / f"{name}.safetensors"
    if not path.is_file():
        advice = "Give the --out of `learn`, or a job's folder: OUT/SUITE/ENV/METHOD/seed-N."
        if any(path.parent.glob("*.safetensors")):
            advice = "A baseline has no reward model, and a job stopped by --until quality has no policy."
        raise InputError(f"{path}: there is no such file. {advice}")
    registry = Registry([Path(file) for file in plugins])
    model, header = restore(path, registry)
    if isinstance(model, RewardModel) != (name == "reward"):
        raise InputError(f"{path}: this is not a {name}.")
    if header.format == 1 and header.kind != "clone" and header.fingerprint:
        # With no outputs stored to compare, any edit may have changed them, unless the plugin declares a version.
        offer = registry.get(header.kind, header.plugin)
        if not vars(offer.cls).get("version") and offer.fingerprint != header.fingerprint:
            warnings.warn(
                f"{path}: the plugin '{offer.name}' has been edited since it trained this, so its output may differ.",
                stacklevel=3,
            )
    return model, header


def load_reward(folder: Location, plugins: Sequence[Location] = ()) -> Reward:
    """The reward that `learn` or a job left in `folder`. `plugins` may name its learner's file."""
    model, header = load_model(folder, "reward", plugins)
    return Reward(model, header)


def load_policy(folder: Location, plugins: Sequence[Location] = ()) -> Actor:
    """The policy that `learn` or a job left in `folder`. `plugins` may name its backend's file."""
    return Actor(load_model(folder, "policy", plugins)[0])


def _as_trained_on(env: gym.Env, spaces: Spaces) -> gym.Env:
    """A bare game from `gym.make` has other frames and rules than our models know: ours takes its place."""
    if env.spec and family_of(env.spec.id) == "Atari" and env.observation_space.shape != spaces.observation_shape:
        return open_environment(EnvSpec(id=env.spec.id, mask_rows=spaces.mask_rows)).gymnasium_env()
    return env


class LearnedReward(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Replaces an environment's reward with a learned one. Its own is kept as `info["true_reward"]`."""

    def __init__(self, env: gym.Env, reward: Reward) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, reward=reward, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env := _as_trained_on(env, reward._spaces))
        given = spaces_of(env)
        ours, theirs = (
            f"observations of shape {spaces.observation_shape} and {'discrete' if spaces.discrete else 'continuous'}"
            f" actions of size {spaces.action_size}"
            for spaces in (reward._spaces, given)
        )
        if ours != theirs:
            raise InputError(f"This reward was learned on {ours}; the environment has {theirs}.")
        self._reward, self._convert = reward, given.layout.convert
        self._labeller = Labeller(reward.model, reward._spaces)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._labeller.restart()
        self._state = self._convert(observation)[None]
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        taken = np.array(action)  # the environment may change its action in place
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        states = [self._state, self._convert(observation)[None]]
        self._state = states[1]
        reward = float(self._reward._label(self._labeller, states, [taken])[0])
        return observation, reward, terminated, truncated, info | {"true_reward": true_reward}
