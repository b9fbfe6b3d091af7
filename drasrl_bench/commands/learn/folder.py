"""The files that `learn` leaves at the top of its `--out`."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from drasrl_bench.base import InputError
from drasrl_bench.base.locks import locked
from drasrl_bench.base.transactions import publish, recover, require_ours
from drasrl_bench.results import rendering
from drasrl_bench.results.files import read_result
from drasrl_bench.results.summary import Summary, stated_verdict, summarize
from drasrl_bench.runner.job import Job
from drasrl_bench.runner.plan import Plan
from drasrl_bench.runner.status import KEPT, damaged_models


def _models(job: Job) -> dict[str, bytes]:
    assert job.path
    result = read_result(job.path)
    for file in damaged_models(job.path, result):
        raise InputError(f"{file} is damaged or gone. Give --force to make it again.")
    return {name: (job.path.with_suffix("") / name).read_bytes() for name in result.files}


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    force: bool

    def _earlier(self) -> Summary | None:
        if self.force or not self.path.is_dir():
            return None
        recover(self.path)
        return Summary.of(self.path)

    def locked(self) -> AbstractContextManager[object]:
        def busy() -> None:
            raise InputError(f"Another `learn` is at work in {self.path}. Wait for it, or give another --out.")

        return locked(self.path / ".learning", busy)

    def seeds_with(self, seeds: Sequence[int]) -> list[int]:
        """Seeds are added to those that are here, so that the first one's models stay."""
        earlier = self._earlier()
        return list(dict.fromkeys([*(earlier.seeds if earlier else ()), *seeds])) or [0]

    def require_free_for(self, recipe: str | None, seeds: Collection[int], inputs: Mapping[str, bytes]) -> None:
        """With no `recipe`, the files here may be of any."""
        names = ["suite.yaml", *KEPT, "summary.md", "summary.json", *inputs]
        require_ours(self.path, [self.path / name for name in names], self.force)
        if (earlier := self._earlier()) and recipe and (earlier.recipe != recipe or not {*seeds} >= {*earlier.seeds}):
            raise InputError(
                f"{self.path} holds the models of another run: of another environment, learner, demonstrations or"
                " settings. Give another --out, or --force to replace them."
            )

    def require_free(self, plan: Plan, inputs: Mapping[str, bytes]) -> None:
        recipe = None if plan.conflicts else plan.jobs[0].provenance.recipe  # the runner names a conflict's cause
        self.require_free_for(recipe, [job.seed for job in plan.jobs], inputs)
        if plan.jobs[0] not in plan.pending:
            _models(plan.jobs[0])

    def fill(self, plan: Plan, suite: bytes, inputs: Mapping[str, bytes]) -> Summary:
        """`inputs` are the files that were made from arrays."""
        self.require_free(Plan(plan.jobs), inputs)
        results = [read_result(job.path) for job in plan.jobs if job.path]
        summary, files = summarize(results), _models(plan.jobs[0])
        if (found := stated_verdict(results[0])) and found.behind:
            files["policy.safetensors"] = files["clone.safetensors"]
        self.publish(summary, {**files, **inputs, "suite.yaml": suite})
        return summary

    def publish(self, summary: Summary, files: dict[str, bytes]) -> None:
        """All the files change together."""
        files["summary.md"] = rendering.markdown(summary.grid()).encode()
        files["summary.json"] = summary.model_dump_json(indent=1).encode() + b"\n"
        publish(self.path, {self.path / name: files.get(name) for name in (*KEPT, *files)}, self.force)
