"""A tiny task with a known reward, for checking plugins: `drasrl_bench.envs.toy:Cart-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

ID = "drasrl_bench.envs.toy:Cart-v0"
STEPS = 50


class Cart(gym.Env):
    """Push a cart against drag. The reward is its speed, between -1 and 1; the best policy always pushes forward.

    The observation is the speed and a number that means nothing, or a picture of two bars of those lengths.
    With `mixed`, it is a dict of the speed and a small picture.
    With `odometer`, the second number is the distance covered.
    Random play returns 0, and the best policy 50 − 7/3 = 47.67.
    """

    def __init__(
        self, discrete: bool = False, frames: bool = False, mixed: bool = False, odometer: bool = False
    ) -> None:
        self._discrete, self._frames, self._mixed, self._odometer = discrete, frames, mixed, odometer
        self._speed = self._distance = 0.0
        self._side = 16 if mixed else 84
        self.action_space = gym.spaces.Discrete(3) if discrete else gym.spaces.Box(-1, 1, (1,))
        camera = gym.spaces.Box(0, 255, (1, self._side, self._side), np.uint8)
        both = gym.spaces.Dict(camera=camera, speed=gym.spaces.Box(-1, 1, (1,)))
        self.observation_space = both if mixed else camera if frames else gym.spaces.Box(-1, 1, (2,))

    def _observe(self) -> Any:
        second = self._distance / STEPS if self._odometer else self.np_random.uniform(-1, 1)
        values = np.array([self._speed, second], dtype=np.float32)
        if not self._frames and not self._mixed:
            return values
        bars = np.linspace(-1, 1, self._side) < values[:, None]
        picture = 255 * bars.repeat(self._side // 2, axis=0)[None].astype(np.uint8)
        return {"camera": picture, "speed": values[:1]} if self._mixed else picture

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._speed = self._distance = 0.0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        push = (0.0, -1.0, 1.0)[action] if self._discrete else float(action[0])
        self._speed = 0.7 * self._speed + 0.3 * push
        self._distance += self._speed
        return self._observe(), self._speed, False, False, {}

    def state_dict(self) -> tuple[float, float]:
        return self._speed, self._distance

    def load_state_dict(self, state: tuple[float, float]) -> None:
        self._speed, self._distance = state


gym.register("Cart-v0", entry_point=f"{__name__}:Cart", max_episode_steps=STEPS)
