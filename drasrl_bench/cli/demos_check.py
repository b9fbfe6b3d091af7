"""`drasrl-bench demos check`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from drasrl_bench.base import printable
from drasrl_bench.cli import options

Demos = Annotated[str, Argument(help="The demonstrations: a file, a folder, or a downloaded Minari dataset's id.")]
Reading = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="How to read them, as in demos.observed=after.")
]
Maps = Annotated[
    list[str] | None,
    Option("--map", metavar="ROLE=NAMES", help="The arrays or columns for a role, as in episode=run. May be repeated."),
]


def check(
    path: Demos,
    env: options.OptionalEnv = None,
    kwargs: options.EnvKwargs = None,
    maps: Maps = None,
    assignments: Reading = None,
) -> None:
    """Say what demonstrations hold, and with --env whether they fit that environment."""
    from drasrl_bench.episodes.checks import describe_demos
    from drasrl_bench.episodes.options import options_from
    from drasrl_bench.episodes.reading import locate
    from drasrl_bench.suite.flags import environment_from

    environment, settings = environment_from(env, kwargs or (), assignments or (), ["demos"])
    reading = options_from(maps or (), settings)
    lines, sound = describe_demos(locate(path, Path()), environment, reading)
    print("\n".join(map(printable, lines)))
    raise typer.Exit(0 if sound else 1)
