"""`drasrl-bench learn`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from drasrl_bench.base import say
from drasrl_bench.cli import options
from drasrl_bench.cli.demos_check import Maps


def learn(
    demos: Annotated[
        str, Option(metavar="PATH", help="The demonstrations: a file, a folder, or a downloaded Minari dataset's id.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the reward model, the policy and the summary go.")],
    env: options.OptionalEnv = None,
    learner: Annotated[
        str | None, Option(metavar="NAME", help="The reward learner.  [default: drasrl, or without RL order]")
    ] = None,
    until: Annotated[Literal["reward"] | None, Option(help="Stop after the clone and the reward, with no RL.")] = None,
    exclude: Annotated[
        Path | None, Option(metavar="RANKS.csv", help="Leave out the episodes that have a reason in this table.")
    ] = None,
    scores: options.Scores = None,
    judge: Annotated[
        str | None,
        Option(metavar="WHO", help="Scores episodes during RL: person, success, simulated or MODULE:FUNCTION."),
    ] = None,
    answers: Annotated[int | None, Option(metavar="N", help="Episodes that the judge scores.  [default: 60]")] = None,
    kwargs: options.EnvKwargs = None,
    maps: Maps = None,
    seeds: options.Seeds = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    plugins: options.Plugins = None,
    dry_run: options.DryRun = False,
    force: options.Force = False,
    debug: options.Debug = False,
) -> None:
    """Learn a reward and a policy from your own demonstrations."""
    import drasrl_bench
    from drasrl_bench.results.rendering import print_rich

    learned = drasrl_bench.learn(
        env=env, demos=demos, out=out, learner=learner, env_kwarg=kwargs, map=maps, seed=seeds, set=assignments,
        device=device, jobs=jobs, plugin=plugins, dry_run=dry_run, force=force, debug=debug,
        scores=scores, judge=judge, answers=answers, until=until, exclude=exclude,
    )  # fmt: skip
    if learned:
        print_rich([learned.summary.grid()])
        first, *others = learned.summary.seeds
        commands = "play`, `inspect` or `export" if env and not until else "export"
        say(
            f"The models{f' of seed {first}' if others else ''} are in {out}: give that folder to `drasrl-bench"
            f" {commands}`, or to drasrl_bench.load_policy."
        )
