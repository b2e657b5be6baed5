"""The group of commands. Each is a module here, and imports what is heavy only when it runs."""

import gc
from importlib import import_module
from typing import Any

import click

from evstore.errors import EvstoreError
from evstore_cli.terminal import say

COMMANDS = (
    "run", "replay", "sql", "resume", "fork", "export", "normalize", "compare", "audit", "report", "import",
)  # fmt: skip


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"evstore_cli.{cmd_name.replace('import', 'import_')}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EvstoreError as error:
            say(f"Error: {error}")
            ctx.exit(error.exit_status)


@click.group(
    "evstore",
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="evstore")
def main() -> None:
    """Run searches into an event log, and replay, query and audit them.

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
    finally:
        gc.freeze()
