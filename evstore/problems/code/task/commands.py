"""A task's commands: split into words, checked, and filled in. No shell reads them."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.code.task.forms import nearest

Command = tuple[str, ...]

PLACES = ("task", "candidate", "parent", "seed", "python")
_PLACE = re.compile(r"\{(\w+)\}")
_ARGUMENT = re.compile(r"(?:-[\w-]+=)?\{([A-Za-z_]\w*)\}(?:[/.]\S*)?")
_EXPECTED = re.compile(r"\{(idea|prompt|goal|feedback)\}")
_SHELL_WORD = re.compile(r"\|\|?|&&?|;|<|\d?>>?(&\d|/dev/null)?")
_NEEDS_A_SHELL = re.compile(r"^\s*\w+=|[|&;<>$*]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$]*\"")
_SCRIPT = re.compile(r"[^\s=]+\.(py|sh|js|rb|pl)")


def split(text: str | Sequence[str], where: str, python: str | None) -> Command:
    try:
        words = shlex.split(text) if isinstance(text, str) else list(text)
    except ValueError as error:
        raise BadInput(f"{where} cannot be split into words: {str(error).lower()}.") from None
    if not words or any("\0" in word for word in words):
        raise BadInput(f"{where} holds no command. Give one, or leave the key out.")
    for word in words:
        if isinstance(text, str) and _SHELL_WORD.fullmatch(word) and f" {word} " in f"{text} ":
            raise BadInput(f"{where} has `{word}`, but no shell runs it. Use a script, or sh -c '...'.")
        for name in _PLACE.findall(word):
            if name not in PLACES and (near := nearest(name, PLACES, 0.75)) and not re.search(r"\s", word):
                raise BadInput(f"{where} has {{{name}}}, which is not filled in. Did you mean {{{near}}}?")
        place = _ARGUMENT.fullmatch(word)
        if place and place[1] not in PLACES and not _is_literal(word, text):
            raise BadInput(
                f"{where} has {{{place[1]}}}, which is not filled in. These are: "
                f"{', '.join(f'{{{name}}}' for name in PLACES)}. `propose` gets its idea on stdin. "
                "To pass the braces on, write the command as one string with that word in single quotes."
            )
    if words[0] in ("python", "python3") and (python or not shutil.which(words[0])):
        words[0] = "{python}"
    return tuple(words)


def _is_literal(word: str, text: str | Sequence[str]) -> bool:
    """A list has no quotes to tell by, so there only the names that people expect of us are not text."""
    return f"'{word}'" in text if isinstance(text, str) else not _EXPECTED.search(word)


def as_typed(text: str) -> str:
    """A command that does what this line would do in a shell."""
    return shlex.join(["sh", "-c", text]) if _NEEDS_A_SHELL.search(_QUOTED.sub("", text)) else text


def check(command: Command, where: str, task: Path) -> None:
    """Refuse a command whose program or script is missing."""
    program = command[0]
    if "/" not in program and program != "{python}" and not shutil.which(program):
        hint = (
            f"To set a variable, write env {program} ..."
            if "=" in program
            else f"Write ./{program}."
            if (task / program).exists()
            else "Install it, or give its whole path."
        )
        raise BadInput(f"{where} runs `{program}`, which is not on PATH. {hint}")
    first = [program] if "/" in program else []
    script = [word for word in command[1:2] if _SCRIPT.fullmatch(word)]
    for word in first + script:
        name = os.path.normpath(re.sub(r"^\{(candidate|parent)\}/", "", word).replace("{task}", str(task)))
        if _PLACE.search(name):
            continue
        if not (task / name).is_file():
            raise BadInput(f"{where} names {word}, but there is no file {task / name}.")
        if name.startswith("../"):
            raise BadInput(f"{where} names {word}, which a copy of the task lacks. Write {{task}}/{name}.")
        if word in first and not os.access(task / name, os.X_OK):
            raise BadInput(f"{where} runs {word}, which is not executable. Run chmod +x on it.")


def names(command: Command, place: str) -> bool:
    return any(f"{{{place}}}" in word for word in command)


def filled(command: Command, values: Mapping[str, object]) -> list[str]:
    return [_PLACE.sub(lambda place: str(values.get(place[1], place[0])), word) for word in command]


def interpreter(python: Path | None) -> str | None:
    """What `--python` names: an interpreter or a virtual environment. Its links are left as they are."""
    if python is None:
        return None
    found = shutil.which(python / "bin" / "python" if python.is_dir() else python)
    if found is None:
        raise BadInput(f"--python {python} is not a program. Give an interpreter, such as {sys.executable}.")
    return str(Path(found).absolute())
