"""`drasrl-bench demos`: `record` and `export`, and `check` and `rank` from their own files."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from drasrl_bench.base import say
from drasrl_bench.cli import demos_check, demos_rank, options

app = typer.Typer(help="Record demonstrations, check or rank them, or export a suite's.", no_args_is_help=True)
app.command()(demos_check.check)
app.command()(demos_rank.rank)


@app.command()
def record(
    env: options.Env,
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where the demonstrations go.")],
    episodes: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many to record.")] = 10,
    policy: Annotated[
        str | None, Option(metavar="MODULE:FUNCTION", help="A function from an observation to an action.")
    ] = None,
    sb3: Annotated[
        Path | None,
        Option("--trusted-sb3", metavar="FILE.zip", help="A Stable-Baselines3 model. Loading one can run code."),
    ] = None,
    kwargs: options.EnvKwargs = None,
    assignments: options.EnvSettings = None,
    seed: options.Seed = 0,
    force: options.Replace = False,
) -> None:
    """Record demonstrations from a function or a model. Ctrl-C keeps the finished episodes."""
    from drasrl_bench.commands import record as recording
    from drasrl_bench.suite.flags import environment_from

    environment = environment_from(env, kwargs or (), assignments or ())[0]
    assert environment
    recording.record(environment, out, episodes, policy, sb3, seed, force)
    print(out)


@app.command()
def export(
    suite: options.Suite,
    out: Annotated[Path, Option(metavar="DIR", help="Where the demonstrations and the copy of the suite go.")],
    cache: Annotated[Path, Option(metavar="DIR", help="The cache that holds them, or in which they are made.")] = Path(
        "results/.cache"
    ),
    envs: options.Envs = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    force: Annotated[bool, Option("--force", help="Replace files in DIR.")] = False,
) -> None:
    """Write a suite's demonstrations, and a copy of the suite that reads them."""
    from drasrl_bench.commands.export_demos import export_demos
    from drasrl_bench.plugins.registry import Registry
    from drasrl_bench.runner.runner import Runner
    from drasrl_bench.suite.loading import load_suite

    loaded = load_suite(suite, assignments or ())
    runner = Runner(Registry([*loaded.plugins, *(plugins or ())]), out, cache, jobs, device, "demos", force)
    files = export_demos(loaded, envs or (), runner)
    say(f"Run on the same demonstrations with: drasrl-bench run {files[-1]} --out {out / 'results'}")
    print("\n".join(map(str, files)))
