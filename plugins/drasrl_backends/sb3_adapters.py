"""Between Stable-Baselines3's interfaces and the harness's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, NatureCNN
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from stable_baselines3.sac import policies as sac
from torch import Tensor

from drasrl_bench.api import CloningPenalty, Policy, Run, Spaces, TrainingEnv, observation_encoder


def _suits_nature_cnn(spaces: Spaces) -> bool:
    """Large frames go through Stable-Baselines3's own network, which is the same as our `nature`."""
    return spaces.frames and min(spaces.observation_shape[1:]) >= 64


def gym_spaces(spaces: Spaces) -> tuple[gym.Space, Any]:
    shape, box = spaces.observation_shape, gym.spaces.Box
    observations = box(0, 255, shape, np.uint8) if _suits_nature_cnn(spaces) else box(-np.inf, np.inf, shape)
    return observations, gym.spaces.Discrete(spaces.action_count) if spaces.discrete else box(
        -1, 1, (spaces.action_size,)
    )


class Extractor(BaseFeaturesExtractor):
    def __init__(self, observations: gym.Space, spaces: Spaces) -> None:
        encoder = observation_encoder(spaces, 256)
        super().__init__(observations, encoder.size)
        self.encoder = encoder

    def forward(self, observations: Tensor) -> Tensor:
        return self.encoder(observations)


def _architecture(spaces: Spaces, hidden: Sequence[int]) -> dict[str, Any]:
    if _suits_nature_cnn(spaces):
        return {"features_extractor_class": NatureCNN}
    ours = {"features_extractor_class": Extractor, "features_extractor_kwargs": {"spaces": spaces}}
    return ours | {"net_arch": list(hidden)}


class PPOPolicy(Policy):
    def __init__(self, spaces: Spaces, hidden: Sequence[int], log_std: float) -> None:
        super().__init__(spaces)
        self.architecture: dict[str, Any] = _architecture(spaces, hidden) | {"log_std_init": log_std}
        observations, actions = gym_spaces(spaces)
        self.net = ActorCriticPolicy(observations, actions, lambda left: 0.0, **self.architecture)
        self.log_std = None if spaces.discrete else self.net.log_std

    def forward(self, observations: Tensor) -> Tensor:
        features: Any = self.net.extract_features(self.normalize(observations))
        return self.net.action_net(self.net.mlp_extractor.forward_actor(features))


class SACPolicy(Policy):
    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__(spaces)
        self.architecture = _architecture(spaces, hidden)
        self.net = sac.SACPolicy(*gym_spaces(spaces), lambda left: 0.0, **self.architecture)

    def forward(self, observations: Tensor) -> Tensor:
        return self.net.actor.get_action_dist_params(self.normalize(observations))[0].tanh()

    @torch.no_grad()
    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        inputs = self.normalize(torch.as_tensor(observations, device=self.device))
        mean, log_std = (part.cpu().numpy() for part in self.net.actor.get_action_dist_params(inputs)[:2])
        noise = 0 if rng is None else np.exp(log_std) * rng.standard_normal(mean.shape)
        return self.spaces.clip(self.spaces.from_unit(np.tanh(mean + noise)))

    @torch.no_grad()
    def log_probability(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        actor: Any = self.net.actor
        inputs = self.normalize(torch.as_tensor(observations, device=self.device))
        drawn = actor.action_dist.proba_distribution(*actor.get_action_dist_params(inputs)[:2])
        return drawn.log_prob(torch.as_tensor(self.spaces.to_unit(actions), device=self.device)).cpu().numpy()


class VectorAdapter(VecEnv):
    """Observations go through the policy's own normaliser, which is saved with it; `observe` keeps that up to date.

    With `gamma`, `wrapped` scales rewards by the standard deviation of their discounted return.
    """

    def __init__(self, env: TrainingEnv, policy: Policy, gamma: float | None, observe: bool) -> None:
        self._env, self._policy, self._observe = env, policy, observe
        super().__init__(env.count, *gym_spaces(env.spaces))
        self.wrapped = self if gamma is None else VecNormalize(self, norm_obs=False, gamma=gamma)

    def _normalized(self, observations: np.ndarray) -> np.ndarray:
        if self._policy.normalizer is None:
            return observations
        return self._policy.normalize(torch.as_tensor(observations, device=self._policy.device)).cpu().numpy()

    def reset(self) -> np.ndarray:
        return self._normalized(self._env.observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        step = self._env.step(self._env.spaces.from_unit(self._actions))
        if self._observe and self._policy.normalizer is not None:
            self._policy.normalizer.update(step.observations)
        ended = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{} for _ in ended]
        for slot in np.flatnonzero(ended):
            cut_short = bool(step.truncated[slot] and not step.terminated[slot])
            infos[slot] = {
                "terminal_observation": self._normalized(step.reached[slot]),
                "TimeLimit.truncated": cut_short,
            }
        return self._normalized(step.observations), self._env.rewards()[0], ended, infos

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * self._env.count  # asked only for render_mode

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self._env.count


@dataclass(frozen=True)
class StoredBuffer:
    """Stands in for the replay buffer. The harness has the steps already, and knows their current rewards."""

    env: TrainingEnv
    policy: Policy
    size: int
    run: Run

    def add(self, *transition: Any) -> None:
        pass

    def draw(self, count: int) -> np.ndarray:
        return self.run.rng.integers(max(0, len(self.env.replay) - self.size), len(self.env.replay), count)

    def sample(self, count: int, env: None = None) -> ReplayBufferSamples:
        replay, tensor, steps = self.env.replay, self.run.tensor, self.draw(count)
        before, reached = (self.policy.normalize(tensor(replay.states(steps, after))) for after in (False, True))
        ended, rewards = (
            tensor(column[:, None]).float() for column in (replay.terminated[steps], replay.rewards(steps))
        )
        return ReplayBufferSamples(
            before, tensor(self.env.spaces.to_unit(replay.actions[steps])), reached, ended, rewards
        )


def _add_cloning(model: Any, policy: Policy, cloning: CloningPenalty, run: Run) -> None:
    """Stable-Baselines3 has no hook for a further loss, so its gradient is added just before the actor's step."""

    def add_gradient(*unused: Any) -> None:
        if buffer := getattr(model, "replay_buffer", None):
            states, scale = buffer.env.replay.states(buffer.draw(model.batch_size)), 1.0
        else:
            rollout, scaler, normalizer = model.rollout_buffer, model.get_vec_normalize_env(), policy.normalizer
            assert normalizer is not None
            seen = run.tensor(run.rng.choice(rollout.observations, model.batch_size))
            states = (seen * normalizer.variance.sqrt() + normalizer.mean).cpu().numpy()
            scale = (rollout.advantages.std() + 1e-8) * (np.sqrt(scaler.ret_rms.var) if scaler else 1)
        with torch.enable_grad():
            (cloning.loss(policy(run.tensor(states)), run.tensor(cloning.targets(states))) / float(scale)).backward()

    getattr(model, "actor", model.policy).optimizer.register_step_pre_hook(add_gradient)


class _LearningState:
    """What an algorithm holds besides its networks, in a form that a checkpoint takes without pickle."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._holders: list[tuple[Any, list[str]]] = []
        if (scaler := model.get_vec_normalize_env()) is not None:
            self._holders.append((scaler.ret_rms, ["mean", "var", "count"]))

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizers": {name: state for name, state in self._model.get_parameters().items() if name != "policy"},
            "log_ent_coef": getattr(self._model, "log_ent_coef", None),
            "held": [{name: getattr(holder, name) for name in names} for holder, names in self._holders],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._model.set_parameters(state["optimizers"], exact_match=False)
        if state["log_ent_coef"] is not None:
            self._model.log_ent_coef.data.copy_(state["log_ent_coef"])
        for (holder, _), values in zip(self._holders, state["held"], strict=True):
            vars(holder).update(values)


class _Advance(BaseCallback):
    def __init__(self, run: Run, done: int) -> None:
        super().__init__()
        self._run, self._done = run, done

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > self._done:
            self._done = self.model.num_timesteps
            self._run.advance(self._done)

    def _on_training_end(self) -> None:
        self._on_rollout_start()

    def _on_step(self) -> bool:
        return True


def learn(model: Any, policy: Policy, env: TrainingEnv, run: Run) -> None:
    """Train `model` from the weights of `policy`, which then holds the model's own network."""
    model.policy.load_state_dict(policy.get_submodule("net").state_dict())
    policy.net = model.policy
    if policy.log_std is not None:
        policy.log_std = model.policy.log_std
    if cloning := env.cloning:
        _add_cloning(model, policy, cloning, run)
    model.set_logger(Logger(None, []))
    model.action_space.seed(int(run.rng.integers(2**31)))
    model.num_timesteps = run.resume(state=_LearningState(model))
    if model.num_timesteps < run.steps:
        model.learn(run.steps - model.num_timesteps, _Advance(run, model.num_timesteps), reset_num_timesteps=False)
