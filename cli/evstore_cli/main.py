"""The group of commands. Each is a module here, and imports what is heavy only when it runs."""

import gc
import keyword
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from evstore.errors import EvstoreError
from evstore_cli.terminal import say

JOBS = {
    "Referee an agent": ("init", "try"),
    "Search": ("run", "resume", "fork"),
    "Draw": ("trace", "normalize"),
    "See what happened": ("runs", "log", "show", "ui", "report", "sql"),
    "Check and compare": ("replay", "audit", "compare"),
    "Move and tidy": ("import", "export", "label", "rm"),
}
COMMANDS = tuple(name for names in JOBS.values() for name in names)
_INTERRUPTED, _BROKEN_PIPE, _OUR_FAULT = 130, 141, 70
"""Exit statuses. Python and click would give 1, which says that a store is damaged."""


def _module(command: str) -> str:
    return f"evstore_cli.{command}{'_' if keyword.iskeyword(command) else ''}"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(n.ljust(width), _command(n).get_short_help_str(limit=200)) for n in names]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EvstoreError as error:
            say(f"Error: {error}")
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            sys.stdout = None  # Python would flush it again as it ends.
            ctx.exit(_BROKEN_PIPE)


def _command(name: str) -> click.Command:
    command: click.Command = import_module(_module(name)).command
    command.name = name
    return command


@click.group(
    "evstore",
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="evstore")
def main() -> None:
    """Run or referee a search, keep every step of it in one file, and check what it really gained.

    \b
    Example:
      evstore run
      evstore replay run.duckdb
    """


def console() -> None:
    """The installed command. It has the process to itself, and most of a short command's time is imports."""
    gc.set_threshold(50_000)
    try:
        main()
    except Exception:  # noqa: BLE001 - shown whole
        traceback.print_exc()
        sys.exit(_OUR_FAULT)
    finally:
        gc.freeze()
