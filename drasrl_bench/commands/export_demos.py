"""`demos export`: a suite's demonstrations as files, with a copy of the suite that reads them."""

from collections.abc import Sequence
from pathlib import Path

from drasrl_bench.base import InputError
from drasrl_bench.base.transactions import publish, require_ours
from drasrl_bench.pipeline.stages.demos import Demos, DemosSettings
from drasrl_bench.runner.runner import Runner, jobs_failed
from drasrl_bench.suite.cells import expand
from drasrl_bench.suite.exporting import exported
from drasrl_bench.suite.loading import Suite
from drasrl_bench.suite.writing import as_yaml

_HEADING = "Written by `drasrl-bench demos export`: the suite, reading the demonstrations beside this file."


def export_demos(suite: Suite, envs: Sequence[str], runner: Runner) -> list[Path]:
    """Returns the files, the suite's last. Demonstrations are data: not even our own are replaced without force."""
    registry, out = runner.registry, runner.out
    cells = expand(suite, registry, envs, seeds=suite.seeds[:1])
    if any(cell.setup.section(DemosSettings).per_seed for cell in cells):
        raise InputError(
            "with demos.per_seed each seed has its own demonstrations, and a copy of the suite can name only one file."
            " For those of seed N, give --set demos.per_seed=false --set demos.seed=N, adding the suite's own"
            " demos.seed to N."
        )
    if len(set(plugins := [file.name for file in registry.files])) < len(plugins):
        raise InputError("Two plugin files have one name, and cannot be copied side by side. Rename one.")
    plan = runner.plan(cells)
    entries, names = exported(suite, [(job.env, job.method, job.nodes["demos"].key) for job in plan.jobs])
    sources = {out / name: runner.store.folder("demos", key) for key, name in names.items()}
    texts = {out / file.name: file.read_bytes() for file in registry.files}
    texts[out / "suite.yaml"] = as_yaml(entries, _HEADING, plugins, str)

    def contents() -> dict[Path, bytes]:
        made = {path: Demos.load(folder).file.read_bytes() for path, folder in sources.items() if folder.exists()}
        return made | texts

    known = contents()
    different = [
        path for path in sources | texts if path.exists() and (path.is_dir() or path.read_bytes() != known.get(path))
    ]
    require_ours(out, different, runner.force, even_ours=True)
    if failures := runner.run(plan):
        raise jobs_failed(plan, failures)
    publish(out, contents(), runner.force, even_ours=True)
    return [*sources, *texts]
