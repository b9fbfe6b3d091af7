"""Environment families behind one batched interface."""

from drasrl_bench.envs.base import Environment, EnvSpec


def open_environment(spec: EnvSpec) -> Environment:
    """The environment in its family. Raises InputError if it is unknown or unsuitable."""
    # Each family is imported on demand, so that a job loads one simulator only.
    if spec.id.startswith("ALE/"):
        from drasrl_bench.envs.atari import AtariEnvironment

        return AtariEnvironment(spec)

    from drasrl_bench.envs.locomotion import TASKS

    if spec.id in TASKS:
        from drasrl_bench.envs.mujoco import MujocoEnvironment

        return MujocoEnvironment(spec)

    from drasrl_bench.envs.gym import GymEnvironment

    return GymEnvironment(spec)
