"""`drasrl-bench play`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from drasrl_bench.cli import options


def play(
    folder: options.Trained,
    video: Annotated[Path | None, Option(metavar="FILE.mp4", help="Write a video, in place of a window.")] = None,
    episodes: Annotated[int, Option(metavar="N", min=1, max=10_000, help="How many to play.")] = 1,
    env: options.OtherEnv = None,
    seed: options.Seed = 0,
    cache: options.Cache = None,
    plugins: options.Plugins = None,
    force: options.Replace = False,
) -> None:
    """Watch the trained policy beside the clone, the behaviour-cloning policy."""
    from drasrl_bench.commands import play as playing
    from drasrl_bench.commands.trained_folder import TrainedFolder

    playing.play(TrainedFolder(folder, plugins or (), cache), env, video, episodes, seed, force)
    if video:
        print(video)
