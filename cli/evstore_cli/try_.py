"""`evstore try`."""

from pathlib import Path

import click

from evstore_cli import options
from evstore_cli.terminal import say, show, show_json


@click.command()
@click.option("-m", "--message", "idea", metavar="IDEA", help="What the edit does.")
@click.option("--again", is_flag=True, help="Measure the edit even if it was tried before.")
@click.option("--final", is_flag=True, help="Take out the edits that earn nothing, and prove the gain.")
@click.option("--restore", metavar="N", type=int, help="Make the edit of try N again, in the working tree.")
@options.as_json
def command(idea: str | None, again: bool, final: bool, restore: int | None, as_json: bool) -> None:
    """Judge the uncommitted edit: commit it if it is a real gain, and otherwise put the files back.

    The answer begins with keep, discard, no-op, crash or refused, and the status is 0 for each of them.
    `evstore init` comes first.

    \b
    Example:
      evstore try -m "halve the batch"
      evstore try --final
    """
    if [bool(idea and idea.strip()), final, restore is not None].count(True) != 1 or (again and not idea):
        raise click.UsageError('Give one of -m "what the edit does", --final and --restore N.')
    from evstore.problems.code.tries import trying, wording

    here = Path.cwd()
    if final:
        trying.prove_branch(
            here, lambda proof, lines: show_json(proof) if as_json else show("\n".join(lines)), say
        )
    elif restore is not None:
        files = trying.restore_edit(here, restore, say)
        text = f"The edit of try {restore} is in {wording.listed(files) or 'place already'}."
        show_json({"id": restore, "files": files}) if as_json else show(text)
    else:
        answer = (
            show_json if as_json else lambda verdict: show(f"{wording.headline(verdict)}\n{verdict.detail}")
        )
        trying.try_edit(here, idea or "", answer, say, again=again)
