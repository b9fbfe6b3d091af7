"""Atari games on ALE's own vector environment, with D-REX's preprocessing."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
from ale_py.vector_env import AtariVectorEnv

from drasrl_bench.envs.base import CLIP_SECONDS, Clip, Environment, EnvSpec, Outcome, Simulator
from drasrl_bench.envs.gym import with_mask
from drasrl_bench.errors import InputError, suggest
from drasrl_bench.spaces import Layout, Spaces

FRAME_SKIP = 4
FRAME_STACK = 4

# Rows of the 84 × 84 frame that show score and lives, inclusive.
SCORE_ROWS = {
    "beam_rider": ((0, 15), (73, 83)),
    "breakout": ((0, 9),),
    "pong": ((0, 9),),
    "qbert": ((0, 11),),
    "seaquest": ((0, 11), (68, 83)),
    "space_invaders": ((0, 9),),
}

# Unlike Gymnasium's ALE/…-v5, and like the paper, actions are not sticky. The time limit is 108,000 frames.
_OPTIONS = {"max_episode_steps": 27_000, "repeat_action_probability": 0.0, "full_action_space": False, "noop_max": 30}

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class AtariEnvironment(Environment):
    parallel_episodes = 5  # ALE cannot pause a finished game, so a wide batch would mostly step for nothing
    time_limit_is_usual = False
    frames_per_second = 60 / FRAME_SKIP

    def __init__(self, spec: EnvSpec) -> None:
        self.spec = spec
        if spec.id not in gym.registry:
            games = [name for name in gym.registry if name.startswith("ALE/")]
            raise InputError(f"there is no such game. {suggest(spec.id, games)}")
        for key in spec.kwargs.keys() - _OPTIONS.keys():
            raise InputError(f"Atari games take no keyword argument '{key}'. {suggest(key, _OPTIONS)}")
        self._game = gym.registry[spec.id].kwargs["game"]
        self._options: dict[str, Any] = _OPTIONS | spec.kwargs
        self.time_limit = self._options.pop("max_episode_steps")
        if not isinstance(self.time_limit, int) or self.time_limit < 1:
            raise InputError(f"max_episode_steps is {self.time_limit!r}; it must be a whole number above 0.")
        self.version = f"ale-py {version('ale-py')}"
        rows = SCORE_ROWS.get(self._game) if spec.mask_rows is None else spec.mask_rows
        if rows is None:
            self.warnings = ("it has no mask_rows, so reward models can read the score off the screen.",)
        try:
            action_count = len(self._vector_env(1, 1, self.time_limit).ale.get_action_set())
        except (TypeError, RuntimeError) as error:
            raise InputError(f"ALE cannot start it with the keyword arguments {spec.kwargs}.") from error
        layout = Layout(kind="frames", shape=(FRAME_STACK, 84, 84))
        self.spaces = with_mask(Spaces(layout=layout, frame_stack=FRAME_STACK, action_count=action_count), rows or ())

    def _vector_env(self, count: int, threads: int, time_limit: int, **picture: Any) -> AtariVectorEnv:
        return AtariVectorEnv(
            self._game,
            count,
            num_threads=threads,
            max_num_frames_per_episode=time_limit * FRAME_SKIP,
            autoreset_mode="SameStep",
            reward_clipping=False,
            **self._options,
            **picture,
        )

    def defaults(self) -> dict[str, dict[str, Any]]:
        return {
            "demos": {"steps": 10_000_000},
            "bc": {"updates": 75_000, "batch_size": 32, "learning_rate": 1e-4, "weight_decay": 0.0, "validation": 0.2},
            "ranked": {
                "noise_levels": [0.02, 0.25, 0.5, 0.75, 1.0],
                "episodes": 20,
                "idle_episodes": 4,
                "idle_level": 1.25,
            },
            "shaping": {"normalize": "none", "sigmoid": True, "offset": 0.0},
            "policy": {"steps": 10_000_000},
            "evaluation": {"episodes": 30},
            "unseen": {"steps": 10_000_000},
        }

    def training_rewards(self, rewards: np.ndarray) -> np.ndarray:
        return np.sign(rewards)

    def simulator(self, seeds: Sequence[int], threads: int = 1, time_limit: int | None = None) -> Simulator:
        return AtariSimulator(self._vector_env(len(seeds), threads, time_limit or self.time_limit), seeds)

    def clip(self, seed: int | None, observations: np.ndarray, actions: np.ndarray) -> Clip | None:
        steps = int(4 * CLIP_SECONDS * self.frames_per_second)  # games take a while to begin
        return None if seed is None else Clip(seed=seed, actions=actions[:steps].tolist())

    def render(self, clip: Clip) -> Iterator[np.ndarray]:
        env = self._vector_env(1, 1, self.time_limit, grayscale=False, img_height=210, img_width=160, stack_num=1)
        env.reset(seed=np.array([clip.seed]))
        for action in clip.actions or ():
            yield env.step(np.array([action]))[0][0, 0]


class AtariSimulator(Simulator):
    """Episodes are whole games with raw scores. A lost life is reported, and the game goes on."""

    def __init__(self, env: AtariVectorEnv, seeds: Sequence[int]) -> None:
        self._env = env
        observations: Any
        observations, info = env.reset(seed=np.array(seeds))
        self.observations, self._lives = observations, info["lives"]

    def step(self, actions: np.ndarray) -> Outcome:
        self.observations, rewards, terminated, truncated, info = self._env.step(np.ascontiguousarray(actions))
        ended = terminated | truncated
        reached = self.observations
        if ended.any():
            reached = np.where(ended[:, None, None, None], info["final_obs"], reached)
        life_lost = (info["lives"] < self._lives) & ~ended
        self._lives = info["lives"]
        return Outcome(
            self.observations, reached, rewards.astype(float), terminated, truncated & ~terminated, life_lost
        )
