"""From a job's artifacts to its result file, with its reward model and policy beside it."""

import hashlib
import json
import platform
import shutil
import subprocess
from functools import cache
from importlib.metadata import distribution, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from drasrl_bench.base import InputError, JobError, file_digest
from drasrl_bench.base.transactions import exclusively, replace_together
from drasrl_bench.envs.filming import filmed
from drasrl_bench.feedback.person import show_outcome
from drasrl_bench.pipeline.late_inputs import LateInputs
from drasrl_bench.pipeline.methods import STAGES
from drasrl_bench.results.files import FORMAT, Result, StageRecord, encoded, read_result
from drasrl_bench.results.summary import verdict_in_words
from drasrl_bench.runner.executor import Executor
from drasrl_bench.runner.job import Job
from drasrl_bench.runner.status import KEPT, late_inputs_of

_PACKAGES = ("drasrl-bench", "torch", "numpy", "gymnasium", "mujoco", "ale-py", "stable-baselines3")


def _commit() -> str | None:
    """Of a checkout, or of the repository that pip installed from."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
    origin = json.loads(distribution("drasrl-bench").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


@cache
def _versions() -> dict[str, Any]:
    return {name: version(name) for name in _PACKAGES} | {"python": platform.python_version(), "commit": _commit()}


def _result(job: Job, executor: Executor, folders: dict[str, Path], models: dict[str, bytes]) -> Result:
    reported: dict[str, Any] = {"returns": None}
    for stage, folder in folders.items():
        for key, value in STAGES[stage].output().load(folder).reported().items():
            reported[key] = reported[key] | value if isinstance(reported.get(key), dict) else value
    # One seed's clips are enough for the videos, and they are most of a file's size.
    if job.seed in job.listing.planned_seeds[1:]:
        reported.pop("clips", None)
    elif job.provenance.env.filmed and reported.get("clips") and find_spec("imageio_ffmpeg"):
        if isinstance(videos := filmed(job.provenance.env.spec, reported["clips"]), str):
            executor.observer.note(f"no videos for the report: {videos}")
        else:
            reported["clips"] = videos
    made = {stage: found for stage, node in job.nodes.items() if (found := executor.store.manifest(stage, node.key))}
    late_inputs = LateInputs()
    for log in made.values():
        late_inputs.add(log.late_inputs)
    if record := late_inputs.model_dump(exclude_defaults=True):
        reported["outputs"] = reported.get("outputs", {}) | {"consulted": record}
    return Result(
        format=FORMAT,
        **{name: getattr(job, name) for name in ("suite", "env", "method", "seed", "key")},
        **job.listing._asdict(),
        **{name: getattr(job.provenance, name) for name in ("baseline", "settings", "code", "sources", "recipe")},
        behaviour=job.provenance.env.fingerprint.key,
        family=job.provenance.env.family,
        env_steps={stage: log.env_steps for stage, log in made.items()},
        logged={stage: log.logged for stage, log in made.items() if log.logged},
        warnings=[f"{stage}: {warning}" for stage, log in made.items() for warning in log.warnings],
        files={name: hashlib.sha256(content).hexdigest() for name, content in models.items()},
        stages={
            stage: StageRecord(
                key=job.nodes[stage].key,
                seconds=round(log.seconds, 2),
                cached=log.created < executor.command.began,
                learning=STAGES[stage].learning,
            )
            for stage, log in made.items()
        },
        versions=_versions() | {"device": ", ".join(sorted({log.device for log in made.values()}))},
        **reported,
    )


def has_its_result(job: Job) -> bool:
    try:
        if job.path is None or (result := read_result(job.path)).key != job.key:
            return False
        return late_inputs_of(result).unchanged(job.provenance.env, job.out)
    except InputError:
        return False


def finish(job: Job, executor: Executor) -> None:
    """The result and the models change together, and only if the result is still the one that the plan saw."""
    folders = {stage: executor.ensure(node) for stage, node in job.nodes.items()}
    if job.path is None:
        return
    kept = [folder / name for stage, folder in folders.items() for name in STAGES[stage].output().kept]
    models = {file.name: file.read_bytes() for file in kept if file.exists()}
    contents = {job.path.with_suffix("") / name: models.get(name) for name in KEPT}
    contents[job.path] = encoded(result := _result(job, executor, folders, models))
    with exclusively(executor.command.out):
        if not job.path.exists() or file_digest(job.path) == job.replaces:
            replace_together(executor.command.out, contents)
        elif not has_its_result(job):
            raise JobError(
                f"Another command wrote {job.path} meanwhile, with other settings or code, and that is kept. This"
                " job's stages are in the cache: run it again with another --out and the same --cache, or with --force."
            )
    if answers := late_inputs_of(result).answers:
        show_outcome(answers.sheet(executor.command.out), verdict_in_words(result))
