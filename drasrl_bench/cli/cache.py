"""`drasrl-bench cache list` and `cache prune`"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from drasrl_bench.base import InputError, counted, say, size
from drasrl_bench.cli import options

app = typer.Typer(help="See what the cache holds, and free its space.", no_args_is_help=True)

Out = Annotated[Path, Option(metavar="DIR", help="The results whose cache this is.")]


@app.command("list")
def list_(out: Out = Path("results"), cache: options.Cache = None) -> None:
    """List the artifacts with their sizes, and whether a result refers to each."""
    from drasrl_bench.results.grids import Grid
    from drasrl_bench.results.rendering import print_rich
    from drasrl_bench.runner.inventory import take_inventory

    items, problems = take_inventory(root := cache or out / ".cache", out)
    rows = [[item.title, item.key[:12], size(item.size), item.state] for item in items]
    whole, spare = sum(item.size for item in items), sum(item.size for item in items if item.state != "in use")
    total = f"{counted(len(items), 'artifact')}, {size(whole)}; `cache prune` would free {size(spare)}."
    print_rich([Grid.of(str(root), [["Artifact", "Key", "Size", "State"], *rows], [*problems, total])])


@app.command()
def prune(
    out: Out = Path("results"),
    cache: options.Cache = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Delete without asking.")] = False,
) -> None:
    """Delete what no result refers to, checkpoints of unfinished stages included."""
    from drasrl_bench.runner.inventory import delete, require_idle, take_inventory

    root = cache or out / ".cache"
    items, problems = take_inventory(root, out)
    if problems:
        advice = "What a damaged result refers to is not known. Run it again or delete it, then prune."
        raise InputError("\n".join([*problems, advice]))
    require_idle(root)
    if not (spare := [item for item in items if item.state != "in use"]):
        say("There is nothing to prune.")
        return
    for item in spare:
        say(f"{size(item.size):>10}  {item.title} ({item.state})")
    what = f"{counted(len(spare), 'artifact')}, {size(sum(item.size for item in spare))}"
    if not yes:
        print(f"Delete these {what}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            say("Nothing was deleted. --yes deletes without asking.")
            return
    # A command may have run while the question waited.
    delete(root, [item for item in take_inventory(root, out)[0] if item in spare])
    print(f"Deleted {what}.")
