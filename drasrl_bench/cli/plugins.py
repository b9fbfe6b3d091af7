"""`drasrl-bench plugins list`, `new` and `check`"""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from drasrl_bench.base import InputError, printable, say, suggest
from drasrl_bench.cli import options

app = typer.Typer(help="List, start and check reward learners and RL backends.", no_args_is_help=True)


@app.command("list")
def list_(files: options.Plugins = None) -> None:
    """Show each plugin, with its package and its settings."""
    from drasrl_bench.plugins.registry import Registry

    registry = Registry(files or ())
    for entry in registry.of_kind("learner") + registry.of_kind("backend"):
        print("\n".join(map(printable, entry.described())), end="\n\n")
    for problem in registry.problems + registry.clashes():
        say(problem)


@app.command()
def new(name: Annotated[str, Argument(help="The learner's name, and its folder's.")]) -> None:
    """Write an installable package with a small reward learner into ./NAME."""
    from drasrl_bench.plugins.scaffold import write_package

    module = write_package(name, Path(name))
    print(f"Wrote {name}/, with the learner in {module}. Next:")
    print(f"  drasrl-bench plugins check {module}\n  drasrl-bench run {name}/suite.yaml")
    print(f"  drasrl-bench run {name}/benchmark.yaml --env HalfCheetah --seed 0-2 --against DRASRL")


@app.command()
def check(
    target: Annotated[str, Argument(metavar="NAME-OR-FILE", help="An installed plugin's name, or a .py file.")],
    device: Annotated[str, Option(metavar="cpu|cuda[:N]", help="Try it on this GPU as well.")] = "cpu",
) -> None:
    """Try a plugin on toy tasks, and say what is wrong with it."""
    from drasrl_bench.checking import device_findings, findings
    from drasrl_bench.plugins.registry import Registry
    from drasrl_bench.runner.devices import check_device, choose_device

    check_device(device)
    device = choose_device(device, frames=True)
    if target.endswith(".py"):
        if not Path(target).is_file():
            raise InputError(f"{target}: there is no such plugin file.")
        try:
            registry = Registry([Path(target)])
        except InputError as error:
            print(printable(f"FAILED  loads: {error}"))
            raise typer.Exit(1) from None
        entries = registry.from_files
    else:
        registry = Registry()
        entries = [registry.get(entry.kind, target) for entry in registry.entries if entry.name == target]
    if not entries:
        advice = suggest(target, [entry.name for entry in registry.entries])
        problem = f"There is no plugin '{target}'. {advice} Install it first, or give its .py file."
        raise InputError(" ".join([problem, *registry.problems]))
    failed = False
    for entry in entries:
        print(printable(f"{entry.name} ({entry.kind})"))
        for finding in chain(findings(entry.cls), device_findings(entry.cls, device) if device != "cpu" else ()):
            failed |= finding.problem is not None
            print(printable(f"  {'FAILED' if finding.problem else 'ok':6}  {finding}"), flush=True)
    raise typer.Exit(1 if failed else 0)
