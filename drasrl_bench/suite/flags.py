"""An environment from a command's flags, where there is no suite."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from drasrl_bench.base import InputError
from drasrl_bench.envs import open_environment
from drasrl_bench.envs.base import Environment, EnvSpec
from drasrl_bench.suite.loading import ENV_KEYS
from drasrl_bench.suite.located import Assignments, Located, Place, plain, read_assignments
from drasrl_bench.suite.validation import check_keys, validate


def environment_from(
    env: str | None, kwargs: Assignments, assignments: Assignments, sections: Sequence[str] = ()
) -> tuple[Environment | None, list[dict[str, Any]]]:
    """From --env, --env-kwarg and --set. Beside it, each --set that is of one of `sections`."""
    entries, others = Located({"id": env, "search_path": (str(Path.cwd()),)}, Place("--env")), []
    for assignment in read_assignments("--env-kwarg", kwargs):
        entries = Located({"kwargs": assignment}, Place("--env-kwarg")).over(entries)
    for assignment in read_assignments("--set", assignments):
        check_keys(assignment, (*ENV_KEYS, *sections), "for --set")
        entries = assignment.only(ENV_KEYS).over(entries)
        others += [plain(assignment)] if assignment.only(sections) else []
    if env is None:
        for key in entries.only(ENV_KEYS):
            raise InputError(f"{entries.places[key]}: this is a setting of the environment, and there is no --env.")
        return None, others
    spec = validate(EnvSpec, entries, "")
    try:
        return open_environment(spec), others
    except InputError as error:
        raise InputError(f"--env {env}: {error}") from error
