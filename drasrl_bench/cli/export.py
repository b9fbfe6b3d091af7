"""`drasrl-bench export`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from drasrl_bench.cli import options


def export(
    folder: options.Trained,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where policy.onnx, reward.onnx and model.json go.")],
    plugins: options.Plugins = None,
    force: options.Replace = False,
) -> None:
    """Write the policy and the reward as ONNX, to run without this package."""
    from drasrl_bench.commands.export import onnx as exporting
    from drasrl_bench.commands.trained_folder import TrainedFolder

    print("\n".join(map(str, exporting.export(TrainedFolder(folder, plugins or ()), out, force))))
