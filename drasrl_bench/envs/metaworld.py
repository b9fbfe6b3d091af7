"""Meta-World's tasks as `Meta-World/NAME-v3`: a new goal each episode, seen in the observation, and 200 steps."""

from typing import Any

import gymnasium as gym
import numpy as np

from drasrl_bench.base import InputError

try:
    from metaworld.env_dict import ALL_V3_ENVIRONMENTS as TASKS
except ImportError as error:
    # Its MuJoCo 3.3.0, installed over a newer one, leaves neither working.
    raise InputError(
        'This needs Meta-World. In a new virtual environment: pip install -c constraints.txt ".[manipulation]". Or, to'
        " keep the MuJoCo that you have: pip install --no-deps metaworld imageio"
    ) from error

STEPS = 200


class Task(gym.Wrapper):
    """`info["success"]` stays on from the first step that succeeds."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 80}

    def __init__(self, name: str, render_mode: Any = None) -> None:
        task = TASKS[name](render_mode=render_mode, camera_name="corner2", width=320, height=320)
        # Meta-World offers this only through its benchmarks, which draw from 50 fixed goals.
        task._partially_observable, task._freeze_rand_vec, task._set_task_called = False, False, True
        task.seeded_rand_vec = True
        del task.sawyer_observation_space
        super().__init__(task)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, task.observation_space.shape, np.float64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:  # its own reset ignores the seed
            self.np_random = np.random.default_rng(seed)
        self._succeeded = False
        return self.env.reset()

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._succeeded |= bool(info["success"])
        return observation, reward, terminated, truncated, info | {"success": self._succeeded}

    def render(self) -> Any:
        """This camera is mounted upside down."""
        image = self.env.render()
        return image if image is None else np.asarray(image)[::-1, ::-1]


for _name in TASKS:
    gym.register(f"Meta-World/{_name}", f"{__name__}:Task", max_episode_steps=STEPS, kwargs={"name": _name})
