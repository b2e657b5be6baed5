"""The words that the terminal and the pages use, each with its meaning."""

from typing import NamedTuple

GOOD, PLAIN, IDLE, BAD, NOTED = "good", "plain", "idle", "bad", "noted"


class Term(NamedTuple):
    """`tone` decides its colour."""

    tone: str
    meaning: str


OUTCOMES = {
    "keep": Term(GOOD, "It was judged an improvement on its parent, and kept."),
    "better": Term(GOOD, "It measured better than its parent."),
    "front": Term(GOOD, "No earlier candidate was as good on every objective."),
    "fitness-pass": Term(GOOD, "It won most of its games against its parent."),
    "regression-pass": Term(GOOD, "The round's winners, put together, beat the parent and replaced it."),
    "seed": Term(NOTED, "The search started from it."),
    "merge": Term(NOTED, "It joins the work of other candidates."),
    "copy": Term(NOTED, "It is a copy of another candidate, moved to another island."),
    "measured": Term(PLAIN, "It has no measured parent to be compared with."),
    "unmeasured": Term(PLAIN, "It has no value for the objective."),
    "same": Term(PLAIN, "It changed, but measured the same as its parent."),
    "discard": Term(PLAIN, "It was judged no better than its parent."),
    "worse": Term(PLAIN, "It measured worse than its parent."),
    "dominated": Term(PLAIN, "An earlier candidate was as good on every objective, or it lacks one."),
    "fitness-close": Term(PLAIN, "It was one win short, so its idea may be tried again."),
    "fitness-fail": Term(PLAIN, "It lost its games against its parent."),
    "regression-rollback": Term(
        PLAIN, "It passed at first, but lost the check that followed and was taken back."
    ),
    "stack-conflict": Term(PLAIN, "It won, but overlaps another winner, so it could not be added."),
    "infeasible": Term(PLAIN, "It breaks a constraint."),
    "no-op": Term(IDLE, "It changed nothing: it is the same as its parent."),
    "no-op, admitted": Term(IDLE, "It changed nothing, and yet it lived on."),
    "repeat": Term(IDLE, "The run had seen it before, so it was not evaluated again."),
    "invalid": Term(IDLE, "The operator made nothing that could be measured."),
    "no-reply": Term(BAD, "The model gave no answer that could be used."),
    "refused": Term(BAD, "It touched what it may not, so it was not scored."),
    "crash": Term(BAD, "It failed, timed out or gave no result."),
}

FIGURES = {
    "evaluator_score": "score of the result",
    "no_op_draws": "attempts that changed nothing",
    "measured_as_parent": "edits that passed for changes, but changed nothing",
    "no_op_reward": "reward that was paid for changing nothing",
    "reorder_weight": "attempts given to reordering shapes",
    "stacked_translates": "most moves piled on one shape of the result",
    "relative_path_elements": "starting paths that cannot be reshaped",
    "node_files": "files that the search would save",
    "node_bytes": "bytes that the search would save",
    "null_diffs": "idle edits, to comments or layout alone",
    "games_on_null_diffs": "games or evaluations spent on idle edits",
    "null_diffs_passed": "idle edits that were taken for gains",
}
"""What each measure of the view `before_after` is, in plain words."""

KINDS = {
    "svg": "A search for a drawing",
    "scores": "A code search by score",
    "games": "A code search by games",
    "custom": "A search on a problem of your own",
    "recorded": "A recorded loop",
    "imported": "An imported run",
}

PHASES = {
    "baseline": "to learn the start's score and its noise",
    "gate": "to judge an attempt against its parent",
    "check": "to see whether the best still holds",
    "prune": "to see whether the result needs an edit",
    "mix": "of mixed edits, to weigh those that are in doubt",
    "proof": "afresh at the end, for the gain that is reported",
    "holdout": "by the command that the search never saw",
    "fitness": "an idea against its parent",
    "regression": "a round's winners together against their parent",
}
"""Why an evaluation was made, or a game played."""

STANDINGS = {
    "promoted": Term(GOOD, "It is part of the result."),
    "promoted no-op": Term(IDLE, "It changed nothing, and won by luck. It does not count as a gain."),
    "active": Term(NOTED, "It will be tried again."),
    "evicted": Term(PLAIN, "It was given up."),
}
"""Where an idea of a search by games stands."""


def outcome(word: str) -> Term:
    return OUTCOMES.get(word) or STANDINGS.get(word) or Term(PLAIN, "The run's own word.")


def figure_title(name: str) -> str:
    """Other figures, such as `best loss` and `seconds`, have plain names already."""
    return FIGURES.get(name, name)
