"""A user's own wording of the prompt, in the templates that OpenEvolve reads from `template_dir`."""

from collections.abc import Mapping, Sequence
from string import Formatter

from evstore.models.settings import ModelSettings
from evstore.problems.code.editing.prompts import briefs
from evstore.problems.code.editing.prompts.briefs import Brief
from evstore.problems.code.program import Files

_USER = (
    *("metrics", "fitness_score", "feature_coords", "feature_dimensions", "improvement_areas"),
    *("evolution_history", "current_program", "language", "artifacts"),
)
PLACES = {
    "diff_user": _USER,
    "full_rewrite_user": _USER,
    "evolution_history": ("previous_attempts", "top_programs", "inspirations_section"),
    "previous_attempt": ("attempt_number", "changes", "performance", "outcome"),
    "top_program": ("program_number", "score", "language", "program_snippet", "key_features"),
}
"""Each template, and the names that are filled in."""


def places_in(template: str) -> list[str]:
    """Raises ValueError if its braces do not match."""
    return [name for _, name, _, _ in Formatter().parse(template) if name is not None]


def filled(template: str, values: Mapping[str, object]) -> str:
    """Unlike `str.format`, this follows no attribute and no width: a store's template may be a stranger's."""
    parts = Formatter().parse(template)
    return "".join(text + ("" if name is None else str(values.get(name, ""))) for text, name, _, _ in parts)


def history(settings: ModelSettings, brief: Brief, files: Files, donor: str) -> str:
    """Earlier edits and other programs, in the user's templates where there are any."""
    own = settings.templates
    worked: list[str] = []
    failed: list[str] = []
    for attempt, text in briefs.recounted(brief.attempts, outputs=settings.artifacts):
        values = {"attempt_number": attempt.id, "changes": text, "outcome": attempt.outcome}
        told = filled(own.get("previous_attempt", _ATTEMPT), values | {"performance": attempt.effect})
        (worked if attempt.outcome == "kept" else failed).append(told)
    attempts = joined(_section("Edits that worked", worked), _section("Edits that did not help", failed))
    others = []
    for number, (rival, text) in enumerate(briefs.rivals(brief, files), 1):
        features = ", ".join(briefs.measure_lines(brief, rival.measures)[:20])
        if "top_program" in own:
            values = {"program_number": number, "score": f"{rival.score:.10g}", "key_features": features}
            values |= {"language": _language(files), "program_snippet": _program(rival.files)}
            others.append(filled(own["top_program"], values))
        else:
            others.append(f"## One with {brief.metric} {rival.score:.10g}\n\n{joined(features, text)}")
    if "evolution_history" not in own:
        return joined(attempts, _section("Other good programs", others), donor)
    parts = {"previous_attempts": attempts, "top_programs": joined(*others), "inspirations_section": donor}
    return filled(own["evolution_history"], parts)


def user_message(settings: ModelSettings, name: str, brief: Brief, files: Files, ask: str, past: str) -> str:
    """The template `name`, filled in. What the draw asks for is added if the template has no place for it."""
    score = [] if brief.score is None else [f"{brief.metric}: {brief.score:.10g}"]
    turn = len(brief.attempts) and brief.attempts[-1].id
    values = {place: words[turn % len(words)] for place, words in settings.variations.items() if words}
    values |= {
        "metrics": "\n".join(f"- {line}" for line in (*score, *briefs.measure_lines(brief, brief.measures))),
        "fitness_score": "" if brief.score is None else f"{brief.score:.10g}",
        "feature_dimensions": "None",
        "improvement_areas": ask,
        "evolution_history": past,
        "current_program": _program(files),
        "language": _language(files),
        "artifacts": brief.notes if settings.artifacts else "",
    }
    template = settings.templates[name]
    return joined(filled(template, values), "" if "improvement_areas" in places_in(template) else ask)


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


_ATTEMPT = "## Edit {attempt_number}: {performance}\n{changes}"


def _section(title: str, parts: Sequence[str]) -> str:
    return joined(f"# {title}", *parts) if parts else ""


def _program(files: Files) -> str:
    """Several files each follow their path, as a reply must name the one that it changes."""
    heading = "{}\n" if len(files) > 1 else ""
    return "\n\n".join(heading.format(path) + briefs.text_of(data) for path, data in files.items())


def _language(files: Files) -> str:
    return briefs.language(next(iter(files), ""))
