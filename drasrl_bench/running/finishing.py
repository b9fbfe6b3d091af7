"""From a job's artifacts to its result file, with its reward model and policy beside it."""

import json
import platform
import shutil
import subprocess
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from drasrl_bench.files import digest, replacing
from drasrl_bench.reporting.results import FORMAT, Result, write_result
from drasrl_bench.running.execution import Executor
from drasrl_bench.running.plan import Job
from drasrl_bench.stages.reward import shaping_of
from drasrl_bench.training.weights import read_weights, write_weights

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


def finish(job: Job, executor: Executor) -> None:
    store, folders = executor.store, {stage: executor.ensure(node) for stage, node in job.nodes.items()}
    if job.path is None:
        return
    summaries = {stage: store.summary(stage, node.key) for stage, node in job.nodes.items()}
    manifests = {stage: manifest for stage, node in job.nodes.items() if (manifest := store.manifest(stage, node.key))}
    actors = {"demos": "demonstrator", "ranked": "clone", "evaluation": "policy"}
    clips = {actors[stage]: clip for stage, summary in summaries.items() if (clip := summary.pop("clip", None))}

    models, offset = job.path.with_suffix(""), None
    if "reward" in folders:
        shaping = shaping_of(job.settings["shaping"], summaries["ranked"], summaries["reward"])
        header, tensors = read_weights(folders["reward"] / "reward.safetensors")
        offset = shaping.offset
        write_weights(models / "reward.safetensors", tensors, header.model_copy(update={"shaping": shaping}))
    else:
        (models / "reward.safetensors").unlink(missing_ok=True)
    if "evaluation" in folders:
        with replacing(models / "policy.safetensors") as path:
            shutil.copyfile(folders.get("policy", folders.get("bc", models)) / "policy.safetensors", path)
    else:
        (models / "policy.safetensors").unlink(missing_ok=True)

    result = {
        **{
            name: getattr(job, name)
            for name in ("suite", "env", "method", "seed", "key", "baseline", "planned_seeds", "position", "settings")
        },
        **summaries["demos"],
        **summaries.get("evaluation", {"returns": None}),
        "format": FORMAT,
        "recipe": digest([node.recipe for node in job.nodes.values()])[:32],
        "noise_returns": summaries.get("ranked", {}).get("noise_returns"),
        "clone": summaries.get("ranked", {}).get("clone"),
        "shaping_offset": offset,
        "quality": summaries.get("quality"),
        "curve": summaries.get("policy", {}).get("curve"),
        "warnings": [f"{stage}: {warning}" for stage, manifest in manifests.items() for warning in manifest.warnings],
        "stages": {
            stage: {
                "key": job.nodes[stage].key,
                "seconds": round(manifest.seconds, 2),
                "cached": manifest.created < executor.command.began,
            }
            for stage, manifest in manifests.items()
        },
        "versions": _versions() | {"device": ", ".join(sorted({manifest.device for manifest in manifests.values()}))},
        # One seed's clips are enough for the videos, and they are most of a file's size.
        "clips": clips if job.seed == job.planned_seeds[0] or job.seed not in job.planned_seeds else {},
    }
    write_result(job.path, Result.model_validate(result))
