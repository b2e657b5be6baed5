"""What `run`, `resume` and `fork` share: options by kind of search, and what they do around a search."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evstore_cli.search_options import code, drawings, models
from evstore_cli.terminal import say

if TYPE_CHECKING:
    from evstore.search.launch import Ending
    from evstore.search.options import Request
    from evstore.search.runner import Watch


class SearchCommand(click.Command):
    """It takes the options of each kind of search, and its help lists them by kind."""

    def __init__(self, *arguments: Any, starts: bool = False, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._sections = {"Options": list(self.params)}
        for kind in (code, models, drawings):
            self._sections[kind.TITLE] = [*(kind.STARTING if starts else ()), *kind.SEARCHING]
            self.params += self._sections[kind.TITLE]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, parameters in self._sections.items():
            listed = [*parameters, self.get_help_option(ctx) if title == "Options" else None]
            rows = [option.get_help_record(ctx) for option in listed if isinstance(option, click.Option)]
            if any(rows):
                with formatter.section(title):
                    formatter.write_dl(list(filter(None, rows)))


def request(asked: dict[str, Any]) -> "Request":
    from evstore.search.options import Request

    flags = {option.name: max(option.opts, key=len) for option in click.get_current_context().command.params}
    return Request(asked, say, lambda name: flags.get(name, name))


def search(
    db: Path, target: Path | None, output: Path | None, drive: Callable[["Watch"], list["Ending"]]
) -> None:
    from evstore.exporting import check_destination
    from evstore_cli.progress import watching
    from evstore_cli.summary import finish

    if output is not None:
        check_destination(output, target is not None and target.is_dir(), [db, *filter(None, [target])])
    with watching() as watch:
        endings = drive(watch)
    if endings:
        finish(db, endings, output)
