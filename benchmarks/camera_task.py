"""A task that needs both a camera and a state vector: `camera_task:Ferry-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

SIDE, STEPS = 48, 25
PLACES = np.stack(np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2), axis=2)


class Ferry(gym.Env):
    """Sail towards a light, which the camera shows somewhere on the left or on the right.

    The vector holds the speed and the gear, which is forward or reverse for a whole episode. Side and gear are drawn
    apart, so a policy that sees only the camera, or only the vector, expects a return of 0.
    The reward is the speed towards the light.
    """

    action_space = gym.spaces.Box(-1, 1, (1,))
    observation_space = gym.spaces.Dict(
        camera=gym.spaces.Box(0, 255, (SIDE, SIDE, 1), np.uint8), state=gym.spaces.Box(-1, 1, (2,))
    )

    def _observe(self) -> dict[str, np.ndarray]:
        return {"camera": self._picture.copy(), "state": np.float32([self._speed, self._gear])}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._speed, (self._side, self._gear) = 0.0, self.np_random.choice([-1, 1], 2)
        light = self.np_random.uniform(-0.2, 0.2, 2) + np.array([0.5 * self._side, 0])
        self._picture = 255 * (np.linalg.norm(PLACES - light, axis=2, keepdims=True) < 0.25).astype(np.uint8)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        self._speed += 0.2 * (self._gear * float(action[0]) - self._speed)
        return self._observe(), self._side * self._speed, False, False, {}


def _side(observation: dict[str, np.ndarray]) -> int:
    return 1 if observation["camera"][:, SIDE // 2 :].any() else -1


def best(observation: dict[str, np.ndarray]) -> np.ndarray:
    return _side(observation) * observation["state"][1:]


def dawdle(observation: dict[str, np.ndarray]) -> np.ndarray:
    """The demonstrator: it heads the right way, slowly."""
    return 0.4 * best(observation)


def judge(observations: list[dict[str, np.ndarray]], actions: np.ndarray) -> float:
    """Faster towards the light is better, by what the observations show."""
    return float(np.mean([_side(observation) * observation["state"][0] for observation in observations]))


gym.register("Ferry-v0", entry_point=Ferry, max_episode_steps=STEPS)
