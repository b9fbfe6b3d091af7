"""Environment families behind one batched interface."""

from typing import TYPE_CHECKING

from drasrl_bench.envs.locomotion import TASKS

if TYPE_CHECKING:
    from drasrl_bench.envs.base import Environment, EnvSpec


def family_of(env_id: str) -> str:
    if env_id.startswith(("ALE/", "ale_py:")):
        return "Atari"
    return "MuJoCo" if env_id in TASKS else "Gymnasium"


def open_environment(spec: "EnvSpec") -> "Environment":
    """The environment in its family. Raises InputError if it is unknown or unsuitable."""
    # Each family is imported on demand, so that a job loads one simulator only.
    family = family_of(spec.id)
    if family == "Atari":
        from drasrl_bench.envs.atari import AtariEnvironment

        return AtariEnvironment(spec)
    if family == "MuJoCo":
        from drasrl_bench.envs.mujoco import MujocoEnvironment

        return MujocoEnvironment(spec)

    from drasrl_bench.envs.gym import GymEnvironment

    return GymEnvironment(spec)
