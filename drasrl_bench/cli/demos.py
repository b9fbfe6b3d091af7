"""`drasrl-bench demos check` and `demos export`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from drasrl_bench.cli import demos_check, options
from drasrl_bench.messages import say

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
    from drasrl_bench.running.launching import Launch
    from drasrl_bench.sharing import export_demos
    from drasrl_bench.suite.loading import load_suite

    launch = Launch(out, cache, jobs, device, "demos", force)
    files = export_demos(load_suite(suite, assignments or ()), envs or (), plugins or (), launch)
    say(f"Run on the same demonstrations with: drasrl-bench run {files[-1]} --out {out / 'results'}")
    print("\n".join(map(str, files)))
