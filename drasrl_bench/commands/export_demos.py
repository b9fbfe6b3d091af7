"""`demos export`: a suite's demonstrations as files, with a copy of the suite that reads them."""

from collections.abc import Sequence
from pathlib import Path

from drasrl_bench.base import InputError, JobsFailed
from drasrl_bench.base.transactions import publish, require_ours
from drasrl_bench.pipeline.stages.demos import Demos, DemosSettings
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.runner.launch import Launch, failure_report
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.exporting import exported
from drasrl_bench.suite.loading import Suite
from drasrl_bench.suite.writing import as_yaml

_HEADING = "# Written by `drasrl-bench demos export`: the suite, reading the demonstrations beside this file.\n"


def export_demos(suite: Suite, envs: Sequence[str], plugins: Sequence[Path], launch: Launch) -> list[Path]:
    """Returns the files, the suite's last. Demonstrations are data: not even our own are replaced without force."""
    registry, out = Registry([*suite.plugins, *plugins]), launch.out
    cells = expand(suite, registry, envs, seeds=suite.seeds[:1])
    if any(cell.setup.section(DemosSettings).per_seed for cell in cells):
        raise InputError(
            "with demos.per_seed each seed has its own demonstrations, and a copy of the suite can name only one file."
            " For those of seed N, give --set demos.per_seed=false --set demos.seed=N, adding the suite's own"
            " demos.seed to N."
        )
    plan = launch.plan(cells, registry)
    entries, names = exported(
        suite, [(job.env, job.method, job.nodes["demos"].key) for job in plan.jobs], registry.files
    )
    sources = {out / name: launch.store.folder("demos", key) for key, name in names.items()}
    texts = {out / file.name: file.read_bytes() for file in registry.files}
    texts[out / "suite.yaml"] = (_HEADING + as_yaml(entries)).encode()

    def contents() -> dict[Path, bytes]:
        return {
            path: Demos.load(folder).file.read_bytes() for path, folder in sources.items() if folder.exists()
        } | texts

    known = contents()
    different = [
        path for path in sources | texts if path.exists() and (path.is_dir() or path.read_bytes() != known.get(path))
    ]
    require_ours(out, different, launch.force, even_ours=True)
    if failures := launch.carry_out(plan, registry):
        raise JobsFailed(failure_report(plan, failures))
    publish(out, contents(), launch.force, even_ours=True)
    return [*sources, *texts]
