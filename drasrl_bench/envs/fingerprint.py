"""What tells an environment from an edited one: how it behaves, and the user's files that it is made from.

No reading of imports finds all that an environment depends on. So it is run, and a user's own is run in a new process,
where every file that it imports or opens is seen. Those that it first opens later are in `pipeline/late_inputs.py`.
"""

import hashlib
import os
import random
import sys
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from pydantic import BaseModel

from drasrl_bench.base import InputError, JobError, digest, is_library
from drasrl_bench.base.seeds import global_state_kept
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.envs.isolated import call_in_subprocess
from drasrl_bench.sources.digests import code_digest, neighbours
from drasrl_bench.sources.opened import SYSTEM_FOLDERS, content_hash

COPIES, STEPS = 2, 40


class Fingerprint(BaseModel, frozen=True):
    behaviour: str | None
    """A hash of a few short seeded episodes; None if they do not repeat."""
    files: dict[str, str] = {}
    """The hash of each file or package of the user's, by its path."""
    code: str | None = None
    """Of a class that was registered in this process, as in a notebook, and may have no file."""

    @cached_property
    def key(self) -> str:
        """It holds no path, so that a copy of the folder elsewhere has the same."""
        return digest([self.behaviour, sorted(self.files.values()), self.code])[:32]

    def edited_files(self) -> list[str]:
        return [path for path, sha in self.files.items() if (content_hash(Path(path)) or "") != sha]


def _rollout_hash(environment: Environment) -> str:
    spaces, rng, sha = environment.spaces, np.random.default_rng(0), hashlib.sha256()
    sha.update(f"{spaces.model_dump_json(exclude_defaults=True)} {environment.time_limit}".encode())
    with global_state_kept():  # many environments draw from those generators
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        # The time limit brings a second episode, so that what happens at a reset counts too.
        with closing(environment.simulator(range(COPIES), 1, min(environment.time_limit, STEPS - 8))) as simulator:
            for _ in range(STEPS):
                step = simulator.step(spaces.random_actions(COPIES, rng))
                parts = (
                    step.observations,
                    step.next_observations,
                    step.rewards,
                    step.terminated,
                    step.truncated,
                    step.success,
                )
                # 32 bits leave out the last digits, in which processors differ.
                sha.update(b"".join(np.asarray(part, dtype=np.float32).tobytes() for part in parts if part is not None))
    return sha.hexdigest()[:32]


def behaviour_of(environment: Environment) -> str | None:
    with environment.counter.paused():
        first = _rollout_hash(environment)
        repeats = environment.source == "library" or first == _rollout_hash(environment)
    return first if repeats else None


def _named_files(value: Any) -> list[Path]:
    """Files among keyword arguments, which a simulator's C code may open unseen."""
    if isinstance(value, dict | list | tuple):
        return [file for item in (value.values() if isinstance(value, dict) else value) for file in _named_files(item)]
    return [Path(value)] if isinstance(value, str) and os.path.isfile(value) else []  # noqa: PTH113 - Path's can raise


def _hashes(paths: set[Path]) -> dict[str, str]:
    return {str(path): content_hash(path) or "" for path in sorted({path.resolve() for path in paths})}


def _audited(spec: EnvSpec) -> Fingerprint | str:
    """The fingerprint, or why the environment failed. Only in a process of its own: an audit hook cannot be removed."""
    read, written = set[str](), set[str]()

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            (written if arguments[2] & (os.O_WRONLY | os.O_RDWR) else read).add(os.path.abspath(arguments[0]))  # noqa: PTH100

    sys.addaudithook(watch)
    try:
        environment = open_environment(spec)
        behaviour = behaviour_of(environment)
    except (InputError, JobError) as error:
        return str(error)
    opened = {Path(name) for name in read - written if not name.startswith(SYSTEM_FOLDERS)}
    own = {path for path in opened if path.suffix != ".pyc" and path.is_file() and not is_library(path)}
    with environment.gymnasium_env() as env:
        packages = {name.partition(".")[0] for name in (type(env.unwrapped).__module__, spec.id.rpartition(":")[0])}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        if not isinstance(file, str) or not Path(file).is_file():
            continue
        # An installed package counts if it is the environment's own. Imports on a rare branch are found by reading.
        if not is_library(file) or name in packages - {"gymnasium", "drasrl_bench"}:
            path = Path(file)
            own |= {path, path.parent} if path.name == "__init__.py" else {path, *neighbours(path)}
    return Fingerprint(behaviour=behaviour, files=_hashes(own | set(_named_files(spec.kwargs))))


def _wrapped_types(env: gym.Env) -> list[type]:
    return [type(env), *(_wrapped_types(env.env) if isinstance(env, gym.Wrapper) else ())]


def fingerprint(environment: Environment) -> Fingerprint:
    """Raises InputError for an environment that fails in its first steps."""
    if environment.source == "module":
        try:
            found = call_in_subprocess(_audited, environment.spec)
        except ChildProcessError as error:
            found = f"The environment {environment.spec.id} {error}"
        if isinstance(found, str):
            raise InputError(found)
        return found
    code = None
    if environment.source == "process":
        with environment.gymnasium_env() as env:
            registered = gym.registry[environment.spec.id.rpartition(":")[2]]
            code = code_digest([*_wrapped_types(env), registered.entry_point, registered.kwargs])
    files = _hashes(set(_named_files(environment.spec.kwargs)))
    try:
        return Fingerprint(behaviour=behaviour_of(environment), files=files, code=code)
    except JobError as error:
        raise InputError(str(error)) from error
