"""Write the reference pages from the code: python -m tests.project.references"""

from functools import partial
from inspect import cleandoc
from pathlib import Path
from textwrap import fill

import click

from evstore.events import KINDS
from evstore.events.base import columns, table_name
from evstore.store import views
from evstore_cli.main import COMMANDS, main
from tests.project.docstrings import markdown, public

DOCS = Path(__file__).parents[2] / "docs"
paragraph = partial(fill, width=116, break_on_hyphens=False)
NOTICE = "<!-- Written by `make docs`. Edit the source, not this page. -->"


def commands_page():
    root = click.Context(main, info_name="evstore", terminal_width=100, **main.context_settings)
    lines = [
        "# Commands",
        NOTICE,
        paragraph(
            "Results go to stdout, and progress to stderr. The exit status is 0 when done, 1 when "
            "`replay` finds a difference or damage, 2 for bad input or a run that had to halt, and 70 for a "
            "fault in evstore itself. Output "
            "is plain when piped or under `NO_COLOR`. A `DB...` may be a glob. "
        ),
        "For completion, add this to `~/.bashrc` (or `zsh_source` to `~/.zshrc`):",
        '```sh skip\neval "$(_EVSTORE_COMPLETE=bash_source evstore)"\n```',
    ]
    for name in COMMANDS:
        command = main.get_command(root, name)
        lines += [f"## {name}", f"```text\n{command.get_help(click.Context(command, root, name))}\n```"]
    return lines


def views_page():
    lines = [
        "# Views",
        NOTICE,
        paragraph(
            "The views are stored in the file, so any DuckDB from 1.4 on can query them without evstore. "
            "Each has a `run` column. A missing value is NULL. `candidates` also has a column for each "
            "measure, with `measure_` before a name that clashes. They are made from the "
            "[events](events.md). "
        ),
    ]
    for view in map(views.view, views.NAMES):
        rows = "".join(
            f"\n| `{name}` | {meaning} |" for name, meaning in view.columns.items() if name != "run"
        )
        lines += [f"## {view.name}", view.comment, f"| column | meaning |\n|---|---|{rows}"]
    return lines


def events_page():
    lines = [
        "# Events",
        NOTICE,
        paragraph(
            "Each kind of event is a table with `run`, `seq` and the fields below. The seal covers every "
            "field. The digest covers the start, whole rounds and changes of settings, less the fields in "
            "*italics*. `log_seal` holds both hashes after each batch, and `evstore_format` the format's "
            "version. "
        ),
    ]
    for kind in KINDS:
        fields = ", ".join(column.name if column.digested else f"*{column.name}*" for column in columns(kind))
        lines += [f"## {kind.label}", cleandoc(kind.__doc__), f"`{table_name(kind)}`: {fields}"]
    return lines


def python_page():
    lines = [
        "# Python",
        NOTICE,
        paragraph(
            "These are the public names of `evstore` and `evstore_analysis`. The [glossary](glossary.md) "
            "explains their words. An example that starts with `>>>` runs as it stands, and the others are "
            "fragments. "
        ),
    ]
    return lines + [part for name, found in public() for part in markdown(name, found) if part]


def pages():
    made = {"commands.md": commands_page(), "views.md": views_page(), "events.md": events_page()}
    made["python.md"] = python_page()
    return {DOCS / name: "\n\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
