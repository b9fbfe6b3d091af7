"""Atari games on ALE's own vector environment, with D-REX's preprocessing."""

import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
from ale_py.vector_env import AtariVectorEnv

from drasrl_bench.base import InputError, suggest
from drasrl_bench.envs.base import CLIP_SECONDS, Act, Clip, Environment, EnvSpec, Outcome, Simulator
from drasrl_bench.envs.bounds import with_bounds
from drasrl_bench.envs.gym_spaces import with_mask
from drasrl_bench.envs.spaces import Layout, Spaces

FRAME_SKIP = 4
FRAME_STACK = 4
PROTOCOL = 2
"""Rises when games are played by other rules, so that their results are never pooled with earlier ones."""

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
    family = "Atari"
    starts_repeat = True
    parallel_episodes = 16  # ALE cannot pause a finished game, so a wider batch would mostly step for nothing
    time_limit_is_usual = False
    frames_per_second = steps_per_second = 60 / FRAME_SKIP

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__(spec)
        name = spec.id.removeprefix("ale_py:")
        if name not in (games := [known for known in gym.registry if known.startswith("ALE/")]):
            nearest = "ALE/" + re.sub(r"^ALE/|(NoFrameskip|Deterministic)?-v\d+$", "", name) + "-v5"
            raise InputError(f"there is no such game among ALE's -v5 ids. {suggest(nearest, games)}")
        for key in spec.kwargs.keys() - _OPTIONS.keys():
            raise InputError(f"Atari games take no keyword argument '{key}'. {suggest(key, _OPTIONS)}")
        self._game = gym.registry[name].kwargs["game"]
        self._options: dict[str, Any] = _OPTIONS | spec.kwargs
        self.time_limit = self._options.pop("max_episode_steps")
        if not isinstance(self.time_limit, int) or self.time_limit < 1:
            raise InputError(f"max_episode_steps is {self.time_limit!r}; it must be a whole number above 0.")
        self.version = f"ale-py {version('ale-py')}, protocol {PROTOCOL}"
        rows = SCORE_ROWS.get(self._game) if spec.mask_rows is None else spec.mask_rows
        if rows is None:
            raise InputError(
                "a reward model could read this game's score off the screen. Give mask_rows, the inclusive ranges of"
                " rows that show score and lives in the 84 × 84 frame, such as [[0, 9]]; or [] if it shows neither."
            )
        try:
            action_count = len(self._vector_env(1, 1, self.time_limit).ale.get_action_set())
        except (TypeError, RuntimeError) as error:
            raise InputError(f"ALE cannot start it with the keyword arguments {spec.kwargs}.") from error
        layout = Layout(kind="frames", shape=(FRAME_STACK, 84, 84))
        spaces = Spaces(layout=layout, family=self.family, frame_stack=FRAME_STACK, action_count=action_count)
        self.spaces = with_mask(with_bounds(spaces, spec.action_bounds), rows)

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
                "idle_steps": 501,
            },
            "shaping": {"normalize": "none", "sigmoid": "auto", "offset": 0.0},
            "policy": {"steps": 10_000_000},
            "evaluation": {"episodes": 30, "replay_noise": 0.01},
            "unseen": {"steps": 10_000_000},
        }

    def training_rewards(self, rewards: np.ndarray) -> np.ndarray:
        return np.sign(rewards)

    def _simulator(self, seeds: Sequence[int], threads: int, time_limit: int) -> Simulator:
        return AtariSimulator(self._vector_env(len(seeds), threads, time_limit), seeds)

    def gymnasium_env(self) -> gym.Env:
        return AtariGame(self)

    def clip(self, seed: int | None, observations: np.ndarray, actions: np.ndarray) -> Clip | None:
        steps = int(4 * CLIP_SECONDS * self.frames_per_second)  # games take a while to begin
        return None if seed is None else Clip(seed=seed, actions=actions[:steps].tolist())

    def _in_colour(self, seed: int) -> "AtariSimulator":
        env = self._vector_env(1, 1, self.time_limit, grayscale=False, img_height=210, img_width=160, stack_num=1)
        return AtariSimulator(env, [seed])

    def render(self, clip: Clip) -> Iterator[np.ndarray]:
        simulator = self._in_colour(clip.seed or 0)
        for step, action in enumerate(clip.actions or ()):
            picture = simulator._step(np.array([action])).observations[0, 0]
            if step % (clip.every or 1) == 0:
                yield picture

    def watch(self, act: Act, seed: int) -> Iterator[tuple[np.ndarray, float]]:
        played, shown, total, ended = self.simulator([seed]), self._in_colour(seed), 0.0, False
        while not ended:
            outcome = played.step(actions := act(played.observations))
            total, ended = total + outcome.rewards[0], outcome.terminated[0] or outcome.truncated[0]
            picture = shown.observations[0, 0] if ended else shown._step(actions).observations[0, 0]
            yield picture, total


class AtariSimulator(Simulator):
    """Episodes are whole games with raw scores. A lost life is reported, and the game goes on.

    The step after a lost life presses FIRE, whatever action was chosen, as ALE does when a game starts. Breakout would
    wait for it for ever, and a reward that is always positive would favour a policy that never serves.
    """

    def __init__(self, env: AtariVectorEnv, seeds: Sequence[int]) -> None:
        self._env = env
        observations: Any
        observations, info = env.reset(seed=np.array(seeds))
        self.observations, self._lives = observations, info["lives"]
        meanings = env.ale.get_action_set()
        self._fire = meanings.index(ale_py.Action.FIRE) if ale_py.Action.FIRE in meanings else None
        self._serving = np.zeros(len(seeds), dtype=bool)

    def _step(self, actions: np.ndarray) -> Outcome:
        if self._fire is not None:
            actions = np.where(self._serving, self._fire, actions)
        self.observations, rewards, terminated, truncated, info = self._env.step(np.ascontiguousarray(actions))
        ended = terminated | truncated
        next_states = self.observations
        if ended.any():
            next_states = next_states.copy()
            next_states[ended] = info["final_obs"][ended]
        self._serving = life_lost = (info["lives"] < self._lives) & ~ended
        self._lives = info["lives"]
        return Outcome(
            self.observations, next_states, rewards.astype(float), terminated, truncated & ~terminated, life_lost
        )


class AtariGame(gym.Env):
    """One game as our models see it, behind Gymnasium's interface."""

    def __init__(self, environment: AtariEnvironment) -> None:
        self._environment = environment
        self.observation_space = gym.spaces.Box(0, 255, environment.spaces.observation_shape, np.uint8)
        self.action_space = gym.spaces.Discrete(environment.spaces.action_count)
        self._fresh = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        if seed is not None or not self._fresh:  # a game that ended has begun again by itself
            self._simulator = self._environment.simulator([int(self.np_random.integers(2**31 - 1))])
        self._fresh = False
        return self._simulator.observations[0], {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        outcome = self._simulator.step(np.array([int(action)]))
        terminated, truncated = bool(outcome.terminated[0]), bool(outcome.truncated[0])
        self._fresh = terminated or truncated
        return outcome.next_observations[0], float(outcome.rewards[0]), terminated, truncated, {}
