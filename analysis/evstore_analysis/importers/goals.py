"""What a table's candidates are judged by: its objectives and constraints."""

from collections.abc import Sequence

from evstore.importing import Constraint, Goal, Objective, SourceRun
from evstore_analysis.importers.roles import usual_objective

ADVICE = "pass --minimize COLUMN or --maximize COLUMN"


def usual_objectives(measures: Sequence[str], declared: Sequence[str]) -> dict[str, bool]:
    """The columns whose names say which way is better, and whether that is higher.

    Where the table has `declared` its objectives, the name of each must say so.
    """
    found = [usual_objective([column]) for column in declared] or [usual_objective(measures)]
    known = [aim for aim in found if aim and aim[0] in measures]
    return dict(known) if len(known) == len(found) else {}


def goal_of(
    objectives: dict[str, bool], constraints: Sequence[Constraint], names: dict[str, str]
) -> Goal | None:
    """`names` has each column's name as a measure."""
    aims = tuple(Objective(names[column], rises) for column, rises in objectives.items())
    limits = tuple(Constraint(names[limit.name], limit.low, limit.high) for limit in constraints)
    return Goal(aims, limits) if aims else None


def goal_notes(source: SourceRun, declared: Sequence[str]) -> list[str]:
    if source.goal is None:
        each = f" for each of {', '.join(declared)}" if len(declared) > 1 else ""
        lacking = (
            f"It does not say what is better, so it has no loss, gain or best. For those, {ADVICE}{each}."
        )
        return [lacking] if source.measures.width else []
    notes = [objective_note(str(aim.name), aim.higher_is_better) for aim in source.goal.objectives]
    if len(declared) > len(notes):
        notes.append(f"The study has {len(declared)} objectives. To get its front, {ADVICE} for each.")
    for limit in source.goal.constraints:
        bounds = (
            (word, bound) for word, bound in (("least", limit.low), ("most", limit.high)) if bound is not None
        )
        notes.append(
            f"Constraint: {limit.name} is {' and '.join(f'at {w} {bound:g}' for w, bound in bounds)}."
        )
    return notes


def objective_note(name: str, rises: bool, why: str = "") -> str:
    return f"Objective: {name}, {'higher' if rises else 'lower'} is better{why}."
