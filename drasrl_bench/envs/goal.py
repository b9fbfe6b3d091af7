"""A goal-reaching task with Dict observations: `drasrl_bench.envs.goal:Puck-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

RADIUS, SLOWEST = 0.1, 0.3


class Puck(gym.Env):
    """Push a sliding puck to a goal, and have it at rest there when the time is up.

    The reward is minus the distance to the goal, and `is_success` says if the puck is within `RADIUS` of it, and slow.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(self, render_mode: str | None = None) -> None:
        plane = gym.spaces.Box(-np.inf, np.inf, (2,))
        self.observation_space = gym.spaces.Dict(goal=plane, position=plane, velocity=plane)
        self.action_space, self.render_mode = gym.spaces.Box(-1, 1, (2,)), render_mode

    def _observe(self) -> dict[str, np.ndarray]:
        parts = {"goal": self._goal, "position": self._position, "velocity": self._velocity}
        return {key: value.astype(np.float32) for key, value in parts.items()}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._goal, self._position = self.np_random.uniform(-1, 1, (2, 2))
        self._velocity = np.zeros(2)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        self._velocity = 0.95 * self._velocity + 0.15 * action
        self._position = self._position + 0.05 * self._velocity
        distance = float(np.hypot(*(self._position - self._goal)))
        info = {"distance": distance, "is_success": distance < RADIUS and np.hypot(*self._velocity) < SLOWEST}
        return self._observe(), -distance, False, False, info

    def render(self) -> Any:
        image, places = np.full((160, 160, 3), 255, np.uint8), np.mgrid[-1.6:1.6:160j, -1.6:1.6:160j].T
        for centre, radius, colour in ((self._goal, RADIUS, (0, 158, 115)), (self._position, 0.06, (0, 0, 0))):
            image[np.linalg.norm(places - centre, axis=2) < radius] = colour
        return image


gym.register("Puck-v0", entry_point=f"{__name__}:Puck", max_episode_steps=60)
