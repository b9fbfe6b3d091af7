"""Whether a job is done, pending, or in conflict with the files at its result's path."""

from pathlib import Path
from typing import Literal, NamedTuple

from drasrl_bench.base import InputError, file_digest
from drasrl_bench.models.weights import read_weights
from drasrl_bench.pipeline.graph import up_to
from drasrl_bench.pipeline.late_inputs import LateInputs
from drasrl_bench.pipeline.methods import STAGES, method_of
from drasrl_bench.results.files import NotOursToReplace, Result, read_result
from drasrl_bench.runner.job import Job, Provenance

KEPT = list(dict.fromkeys(name for stage in STAGES.values() for name in stage.output().kept))


class JobStatus(NamedTuple):
    state: Literal["done", "pending", "conflict"]
    """Only `--force` goes ahead with a conflict."""
    reason: str = ""


def _difference(result: Result, provenance: Provenance) -> str | None:
    if result.baseline != provenance.baseline:
        return "it is of another baseline"
    for section, stored in result.settings.items():
        if (wanted := provenance.settings.get(section)) is None:
            return f"it has {section} settings, and this run has none"
        if stored != wanted:
            if ("file_sha256" in stored) != ("file_sha256" in wanted):
                return "one has its demonstrations from a file, and the other from a demonstrator"
            key = next(key for key in stored | wanted if stored.get(key, ...) != wanted.get(key, ...))
            return f"its {section}.{key} is {stored.get(key)!r}, not {wanted.get(key)!r}"
    for node in (node for stage, node in provenance.stages.items() if stage in result.stages):
        for section in sorted(node.portable.keys() - result.settings.keys()):
            return f"it was made without {section}, which this run has"
    fingerprint = provenance.env.fingerprint
    if result.behaviour != fingerprint.key and (result.behaviour or fingerprint.files):
        return "the environment has been edited since, or behaves otherwise here"
    for name, version in result.code.items():
        edited = "." in name and result.sources.get(name) not in (None, provenance.sources.get(name))
        if edited or provenance.code.get(name) != version:
            whose = f"the plugin '{result.setting(name)}'" if "." in name else f"the stage {name}"
            return f"it was made by other code of {whose}"
    return None


def late_inputs_of(result: Result) -> LateInputs:
    return LateInputs.model_validate(result.outputs.get("consulted", {}))


def _is_a_model(path: Path) -> bool:
    try:
        return bool(read_weights(path))
    except InputError:
        return False


def damaged_models(path: Path, result: Result) -> list[Path]:
    """The files beside a result that are gone, or are no longer what it says. Format 1 has no hashes of them."""
    folder = path.with_suffix("")
    if result.format == 1:
        names = [STAGES[stage].output().kept[0] for stage in result.stages if STAGES[stage].output().kept]
        return [folder / name for name in names if not _is_a_model(folder / name)]
    files = {folder / name: sha for name, sha in result.files.items()}
    return [file for file, sha in files.items() if not file.is_file() or file_digest(file) != sha]


def _free(path: Path, result: Result | None = None, note: str = "") -> JobStatus:
    """Pending, unless a file of the user's lies where a model is to go."""
    if (folder := path.with_suffix("")).exists():
        damaged = damaged_models(path, result) if result else []
        for file in (folder / name for name in KEPT):
            if file.exists() and (file in damaged or not _is_a_model(file)):
                return JobStatus("conflict", f"{file}: it is not as this command left it")
    return JobStatus("pending", note)


def job_status(job: Job, whole: Provenance, force: bool) -> JobStatus:
    """`whole` is the job's provenance without `--until`."""

    def conflict(reason: str) -> JobStatus:
        return JobStatus("conflict", f"{job.path}: {reason}")

    if job.path is None:
        return JobStatus("pending")
    if not job.path.exists():
        return _free(job.path)
    try:
        result = read_result(job.path)
    except NotOursToReplace as error:
        return JobStatus("conflict", str(error))
    except InputError as error:
        return _free(job.path, note=f"{error} It is made again.")
    if (result.suite, result.env, result.method) != (job.suite, job.env, job.method):
        return conflict(f"it holds '{result.method}' in '{result.env}' of the suite '{result.suite}'")
    if reason := _difference(result, whole):
        return conflict(reason)
    late_inputs = late_inputs_of(result)
    for file in late_inputs.edited_files(whole.env):
        return conflict(f"it read {file}, which has been edited since, or is gone")
    order = method_of(whole.baseline).stages
    if not any(up_to(last, order, whole.stages).keys() == result.stages.keys() for last in reversed(order)):
        return conflict(f"it has other stages than this run: {', '.join(result.stages)}")
    if not result.stages.keys() >= job.nodes.keys():
        return _free(job.path, result)
    # A results folder may travel without its answers and models. --force makes them again, unless --until would drop
    # a stage.
    whole_job, answers = result.stages.keys() == job.nodes.keys(), job.out / "answers.csv"
    if whole_job and late_inputs.answers and (force or answers.exists()) and late_inputs.answers.differ(job.out):
        return JobStatus("pending", f"{job.title}: {answers} has other scores than it used, so it is trained again.")
    if force and whole_job and result.sources.items() - whole.sources.items():
        return JobStatus("pending")
    if force and whole_job and (damaged := damaged_models(job.path, result)):
        return JobStatus("pending", f"{damaged[0]} is damaged or gone, and is made again.")
    return JobStatus("done")
