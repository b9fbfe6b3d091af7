"""`drasrl-bench demos check` and `demos export`"""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from drasrl_bench.cli import demos_check, options
from drasrl_bench.cli.output import say
from drasrl_bench.errors import InputError

app = typer.Typer(help="Check demonstrations, or export a suite's.", no_args_is_help=True)
app.command()(demos_check.check)


@app.command()
def export(
    suite: options.Suite,
    out: Annotated[Path, Option(metavar="DIR", help="Where the demonstrations and the copy of the suite go.")],
    cache: Annotated[Path, Option(metavar="DIR", help="The store that holds them, or is to.")] = Path("results/.cache"),
    envs: options.Envs = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    force: Annotated[bool, Option("--force", help="Replace files in DIR.")] = False,
) -> None:
    """Write a suite's demonstrations, and a copy of the suite that reads them."""
    from drasrl_bench.cli.launching import Launch
    from drasrl_bench.files import file_digest, replacing, write_text
    from drasrl_bench.plugins.registry import Registry
    from drasrl_bench.suite.exporting import exported
    from drasrl_bench.suite.jobs import expand
    from drasrl_bench.suite.loading import load_suite
    from drasrl_bench.suite.writing import as_yaml

    loaded = load_suite(suite, assignments or ())
    registry, launch = Registry([*loaded.plugins, *(plugins or ())]), Launch(out, cache, jobs, device, "demos")
    plan = launch.plan(expand(loaded, registry, envs or (), seeds=loaded.seeds[:1]), registry)
    entries, names = exported(
        loaded, [(job.env, job.method, job.nodes["demos"].key) for job in plan.jobs], registry.files
    )
    sources = {name: launch.store.folder("demos", key) / "episodes.npz" for key, name in names.items()}
    sources |= {file.name: file for file in registry.files}
    text = (
        "# Written by `drasrl-bench demos export`: the suite, reading the demonstrations beside this file.\n"
        + as_yaml(entries)
    )
    file = out / "suite.yaml"
    taken = [file] if file.exists() and file.read_bytes() != text.encode() else []
    taken += [
        out / name
        for name, source in sources.items()
        if (out / name).exists() and not (source.exists() and file_digest(source) == file_digest(out / name))
    ]
    if taken and not force:
        raise InputError(
            f"{taken[0]} is there already, with other content. Give another --out, or --force to replace it."
        )
    if launch.carry_out(plan, registry):
        raise typer.Exit(1)
    for name, source in sources.items():
        with replacing(out / name) as temporary:
            shutil.copyfile(source, temporary)
    write_text(file, text)
    say(f"Run on the same demonstrations with: drasrl-bench run {file} --out {out / 'results'}")
    print("\n".join(str(out / name) for name in [*sources, file.name]))
