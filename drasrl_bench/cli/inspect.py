"""`drasrl-bench inspect`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from drasrl_bench.base import require
from drasrl_bench.cli import options


def inspect(
    folder: options.Trained,
    out: Annotated[Path, Option(metavar="PAGE.html", help="The HTML file to write.")] = Path("reward.html"),
    env: options.OtherEnv = None,
    seed: options.Seed = 0,
    cache: options.Cache = None,
    plugins: options.Plugins = None,
    force: options.Replace = False,
) -> None:
    """Write an HTML page that shows what the learned reward responds to."""
    for module in ("matplotlib", "jinja2"):
        require(module, "report")

    from drasrl_bench.commands.inspect import page as inspecting
    from drasrl_bench.commands.trained_folder import TrainedFolder

    inspecting.inspect(TrainedFolder(folder, plugins or (), cache), env, out, seed, force)
    print(out)
