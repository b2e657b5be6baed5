"""What a model or an agent is told. The parts that change least come first, for prompt caches."""

from collections.abc import Sequence
from dataclasses import replace

from evstore.models import Prompt
from evstore.problems.code.editing import history
from evstore.problems.code.editing.prompts import briefs, templates
from evstore.problems.code.editing.prompts.briefs import Brief, Rival, shown
from evstore.problems.code.editing.prompts.templates import joined
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.program import Files
from evstore.problems.code.task.definition import Settings

__all__ = ["COMBINE", "EXPLORE", "IMPROVE", "NULL_FEEDBACK", "Brief", "Rival"]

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
_TACTICS = (
    "Work on a part of the program that none of those edits touched.",
    "Replace the main algorithm or data structure with one of another family, and do not tune this one.",
    "Find an assumption that all of those edits shared, and drop it.",
    "Simplify: take out whatever may not be earning its place.",
    "Join two ideas that each came close, or push one that worked much further.",
)
_AS_BLOCKS = """Then answer with one or more blocks of this form{named}. SEARCH must quote whole lines
exactly, and enough of them to fit one place only.

<<<<<<< SEARCH
the lines to replace
=======
the new lines
>>>>>>> REPLACE"""
_AS_WHOLE = "Then answer with the whole new file in one fenced code block{named}."
_AGENT_ATTEMPTS, _AGENT_PATHS = 10, 30


def for_agent(settings: Settings, brief: Brief, paths: Sequence[str], feedback: str) -> str:
    """The idea comes first and alone, so that a script can read it as a line.

    `paths` are the watched files. A script that is not briefed gets none, and is given no instructions.
    """
    watched = ", ".join(paths[:_AGENT_PATHS]) + ", and more like them" * (len(paths) > _AGENT_PATHS)
    recent = "\n".join(
        f"- {attempt.id} ({attempt.effect}) {attempt.title}{attempt.in_vain}".rstrip()
        for attempt in brief.attempts[-_AGENT_ATTEMPTS:]
    )
    parts = (
        brief.idea or settings.goal or "Improve the program.",
        _goal(settings) if brief.idea else "",
        _standing(settings, brief),
        f"The latest attempts:\n{recent}" if recent else "",
        f"Every earlier attempt is a file in {history.FOLDER}/, with its idea, diff, outcome and output, and "
        "index.tsv there lists them. Search them before you edit, and do not repeat what failed."
        if recent
        else "",
        _tactic(brief),
        f"Edit the files in this folder. Only changes to the watched ones count: {watched}. End by saying in "
        "a sentence or two what you changed."
        if paths
        else "",
        feedback,
    )
    return joined(*parts) + "\n"


def for_model(settings: Settings, brief: Brief, files: Files, feedback: str) -> Prompt:
    model, _, kind = brief.operator.rpartition(":")
    as_blocks = kind != EXPLORE if settings.diffs is None else settings.diffs
    other = {path: data for path, data in (brief.donor or {}).items() if files.get(path) != data}
    scores = "" if brief.donor_score is None else f", which scores {brief.donor_score:.10g}"
    donor = f"# Another program{scores}\n\n{shown(other)}" if other else ""
    past = templates.history(settings, brief if other else replace(brief, donor=None), files, donor)
    ask = _ASKS[kind if other or kind == EXPLORE else IMPROVE]
    ask = f"Carry out this idea: {brief.idea}" if brief.idea else joined(ask, _tactic(brief))
    template = "diff_user" if as_blocks else "full_rewrite_user"
    if template in settings.templates:
        body = templates.user_message(settings, template, brief, files, ask, past)
        if not as_blocks and "```" not in settings.templates[template]:  # a bare reply may be chatter
            body = joined(body, "Put the whole new text in one fenced code block.")
    else:
        named = ", each after a line with its file's path" if len(files) > 1 else ""
        marked = any(b"EVOLVE-BLOCK-START" in data for data in files.values())
        body = joined(
            f"# The current program\n\n{shown(files)}",
            _standing(settings, brief),
            past,
            "# Your task",
            ask,
            "Change only the lines inside the marked evolve blocks, and keep the markers." if marked else "",
            "First say in one sentence what you change, and why. "
            + (_AS_BLOCKS if as_blocks else _AS_WHOLE).format(named=named),
        )
    return Prompt(settings.system_message_of(model) or _SYSTEM, joined(_goal(settings), body, feedback))


def for_ideas(settings: Settings, files: Files, tried: Sequence[str], count: int) -> Prompt:
    user = joined(
        _goal(settings),
        f"# The current program\n\n{shown(files)}",
        "# Ideas so far\n\n" + "\n".join(f"- {idea}" for idea in tried[-40:]) if tried else "",
        f"# Your task\n\nList {count} new ideas that would each make the program stronger, and that can be "
        "tried one at a time. Write each on one line that starts with a dash, and write no code.",
    )
    return Prompt(settings.system_message or _SYSTEM, user)


def feedback(proposal: Proposal, detail: str | None) -> str:
    """What the next attempt of a draw is told of one that came to nothing, for the reason `detail`."""
    left_out = ", ".join(proposal.left_out[:20])
    note = f"Your changes to these files were left out, as they may not be changed: {left_out}."
    if detail is None or detail.startswith("Your last attempt"):
        return joined(detail or "", note if left_out else "")
    undone = f"It has been undone. It was:\n{proposal.edit}" if proposal.edit else ""
    return joined(f"Your last attempt failed: {detail}\n{undone}".strip(), note if left_out else "")


def _goal(settings: Settings) -> str:
    return f"The goal: {settings.goal}" if settings.goal else ""


def _standing(settings: Settings, brief: Brief) -> str:
    notes = f"Its evaluation said:\n{brief.notes}" if brief.notes and settings.artifacts else ""
    return joined(briefs.metrics(brief), notes)


def _tactic(brief: Brief) -> str:
    if not brief.stall or brief.idea:
        return ""
    tactic = _TACTICS[(brief.stall - 1) % len(_TACTICS)]
    return f"The search has stalled: the latest edits gained nothing. Try a different tactic. {tactic}"
