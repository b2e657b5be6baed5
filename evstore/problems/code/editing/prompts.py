"""What a model or an agent is told. Of a program's measures only the score is shown, as only it decides."""

from collections.abc import Sequence
from dataclasses import dataclass

from evstore.models import Prompt
from evstore.problems.code.program import Files
from evstore.problems.code.task.definition import Settings

IMPROVE, EXPLORE, COMBINE = "improve", "explore", "combine"
NULL_FEEDBACK = (
    "Your last attempt made no semantic change: no watched file differs, other than in comments or "
    "formatting. Change what the code does."
)

_SYSTEM = "You are an expert programmer. You improve programs by changes that can be tested."
_ASKS = {
    IMPROVE: "Make one focused change that will make it better.",
    EXPLORE: "Try a different approach that could do much better. Keep the same inputs and outputs.",
    COMBINE: "Bring the strongest parts of the other program into the current one.",
}
_AS_BLOCKS = """Answer with one or more blocks of this form{named}. SEARCH must quote whole lines exactly.

<<<<<<< SEARCH
the lines to replace
=======
the new lines
>>>>>>> REPLACE"""
_AS_WHOLE = "Answer with the whole new file in one fenced code block{named}."


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What one draw is asked to do."""

    operator: str
    idea: str | None = None
    score: float | None = None
    notes: str = ""
    donor: Files | None = None
    donor_score: float | None = None
    setbacks: Sequence[str] = ()


def for_agent(settings: Settings, brief: Brief, feedback: str) -> str:
    """The idea comes first and alone, so that a script can read it as a line."""
    idea = brief.idea or settings.goal or "Improve the program."
    goal = f"The goal: {settings.goal}" if brief.idea and settings.goal else ""
    return _joined(idea, goal, *_history(settings, brief), feedback) + "\n"


def for_model(settings: Settings, brief: Brief, files: Files, feedback: str) -> Prompt:
    kind = brief.operator.rpartition(":")[2]
    as_blocks = kind != EXPLORE if settings.diffs is None else settings.diffs
    named = ", each after a line with its file's path" if len(files) > 1 else ""
    marked = any(b"EVOLVE-BLOCK-START" in data for data in files.values())
    other = {path: data for path, data in (brief.donor or {}).items() if files.get(path) != data}
    user = _joined(
        f"The goal: {settings.goal}" if settings.goal else "",
        f"# The current program\n\n{_shown(files)}",
        *_history(settings, brief),
        f"# Another program, which scores {brief.donor_score:.6g}\n\n{_shown(other)}" if other else "",
        "# Your task",
        f"Carry out this idea: {brief.idea}"
        if brief.idea
        else _ASKS[kind if other or kind == EXPLORE else IMPROVE],
        "Change only the lines inside the marked evolve blocks, and keep the markers." if marked else "",
        (_AS_BLOCKS if as_blocks else _AS_WHOLE).format(named=named),
        feedback,
    )
    return Prompt(settings.system_message or _SYSTEM, user)


def for_ideas(settings: Settings, files: Files, tried: Sequence[str], count: int) -> Prompt:
    user = _joined(
        f"The goal: {settings.goal}" if settings.goal else "",
        f"# The current program\n\n{_shown(files)}",
        "# Ideas so far\n\n" + "\n".join(f"- {idea}" for idea in tried[-40:]) if tried else "",
        f"# Your task\n\nList {count} new ideas that would each make the program stronger, and that can be "
        "tried one at a time. Write each on one line that starts with a dash, and write no code.",
    )
    return Prompt(settings.system_message or _SYSTEM, user)


def _history(settings: Settings, brief: Brief) -> list[str]:
    parts = [] if brief.score is None else [f"It scores {brief.score:.6g}, and higher is better."]
    if brief.notes and settings.artifacts:
        parts.append(f"Its evaluation said:\n{brief.notes}")
    if brief.setbacks:
        parts.append("Recent edits that did not help:\n\n" + "\n\n".join(brief.setbacks))
    return parts


def _shown(files: Files) -> str:
    parts = []
    for path, data in files.items():
        text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip("\n")
        fence = "````" if "```" in text else "```"
        language = "python" if path.endswith(".py") else path.rpartition(".")[2]
        parts.append(f"{path}\n{fence}{language}\n{text}\n{fence}")
    return "\n\n".join(parts)


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
