"""The command line, a file a command. Each imports its machinery only when it runs, so that `--help` is quick."""

import io
import signal
import sys
from typing import Annotated

import typer

from drasrl_bench.base import InputError, JobError, say
from drasrl_bench.cli import cache, demos, export, inspect, learn, play, plugins, report, run, table

app = typer.Typer(
    help="Learn a reward from mediocre demonstrations, train a policy that beats them, and compare methods fairly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (learn.learn, play.play, inspect.inspect, export.export, run.run, table.table, report.report):
    app.command()(command)
for group in (demos, plugins, cache):
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"drasrl-bench {version('drasrl-bench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console's code page may lack a letter of a user's name
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="drasrl-bench")
    except InputError as error:
        say(f"error: {error}")
        sys.exit(2)
    except JobError as error:
        say(str(error))
        sys.exit(1)
    except MemoryError:
        say("error: the machine ran out of memory.")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
        sys.exit(2 if isinstance(error, PermissionError) else 1)
