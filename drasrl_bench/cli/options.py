"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Suite = Annotated[
    str, Argument(metavar="SUITE", help="A suite's YAML file, or the name of a bundled one, such as quick.")
]
Results = Annotated[list[Path], Argument(metavar="PATH...", help="Result files, or folders that hold them.")]
Cache = Annotated[Path | None, Option(metavar="DIR", help="The cache of stages' outputs.  [default: OUT/.cache]")]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Stages to run at once.  [default: one for each core]")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda[:N]", help="auto trains on images on a GPU, if any.")]
Envs = Annotated[list[str] | None, Option("--env", metavar="NAME", help="Only this environment. May be repeated.")]
Env = Annotated[str, Option("--env", metavar="ID", help="A Gymnasium id, or module:Id.")]
OptionalEnv = Annotated[
    str | None, Option("--env", metavar="ID", help="A Gymnasium id, or module:Id. Without it, the file stands alone.")
]
Scores = Annotated[str | None, Option(metavar="FILE|returns|success", help="Scores that rank the demonstrations.")]
EnvKwargs = Annotated[
    list[str] | None,
    Option("--env-kwarg", metavar="KEY=VALUE", help="A keyword argument of the environment. May be repeated."),
]
Methods = Annotated[list[str] | None, Option("--method", metavar="NAME", help="Only this method. May be repeated.")]
Suites = Annotated[
    list[str] | None, Option("--suite", metavar="NAME", help="Show only this suite, in full. May be repeated.")
]
Against = Annotated[
    str | None, Option(metavar="METHOD", help="Each method's lead over this one, with a 95% interval and a verdict.")
]
Seeds = Annotated[
    list[str] | None, Option("--seed", metavar="N|N-M", help="Run this seed, or a range such as 0-9. May be repeated.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a setting, as in policy.steps=1e5. May be repeated."),
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load plugins from this file. May be repeated.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate the time and the disk that it needs, and stop.")]
Force = Annotated[bool, Option("--force", help="Replace results of other settings or code, and any file in the way.")]
Debug = Annotated[
    bool, Option("--debug", help="Run stages in this process, one at a time, so that breakpoint() works.")
]
EnvSettings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of the environment, as in action_bounds=[-2,2]."),
]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**31 - 1, help="Seeds the episodes.")]
Replace = Annotated[bool, Option("--force", help="Replace what is there.")]
Trained = Annotated[
    Path, Argument(metavar="DIR", help="The --out of learn, or a job's folder: OUT/SUITE/ENV/METHOD/seed-N.")
]
OtherEnv = Annotated[
    str | None, Option("--env", metavar="ID", help="The environment.  [default: the one that it was trained in]")
]
