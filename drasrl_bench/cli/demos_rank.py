"""`drasrl-bench demos rank`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from drasrl_bench.base import InputError, say
from drasrl_bench.cli import options
from drasrl_bench.cli.demos_check import Demos, Maps, Reading


def rank(
    path: Demos,
    out: Annotated[Path, Option(metavar="RANKS.csv", help="Where a row for each episode goes, worst first.")],
    env: options.OptionalEnv = None,
    scores: options.Scores = None,
    reward: Annotated[Path | None, Option(metavar="DIR", help="A reward that was learned from other episodes.")] = None,
    curves: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the progress of the worst ten.")] = None,
    kwargs: options.EnvKwargs = None,
    maps: Maps = None,
    assignments: Reading = None,
    plugins: options.Plugins = None,
    force: options.Replace = False,
) -> None:
    """Find the bad episodes among demonstrations. It needs no labels and no simulator."""
    from drasrl_bench.commands import rank as ranking
    from drasrl_bench.episodes.options import options_from
    from drasrl_bench.episodes.reading import locate, read_demos
    from drasrl_bench.results.rendering import print_rich
    from drasrl_bench.suite.flags import environment_from

    environment, settings = environment_from(env, kwargs or (), assignments or (), ["demos"])
    if out.resolve() in ((file := locate(path, Path())).resolve(), scores and Path(scores).resolve()):
        raise InputError(f"--out {out}: this is one of the files to read. Give another name.")
    if out.resolve().parent == file.resolve():
        raise InputError(f"--out {out}: in that folder it would be read as an episode. Put it elsewhere.")
    ranking.require_outputs(out, curves, force)
    ranked = ranking.rank(read_demos(file, environment, options_from(maps or (), settings)), scores, reward, plugins)
    ranking.write(ranked, out, curves)
    print_rich([ranked.grid()])
    say(f"All are in {out}. `learn --exclude {out}` leaves out those that have a reason there.")
