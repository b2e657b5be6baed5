"""Which column of a table is what."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches

from evstore.errors import BadInput, did_you_mean
from evstore.importing import RISING, Constraint, Goal

_NAMES = {
    "id": "id candidate_id program_id individual_id node_id trial_id child_id uuid number trial candidate",
    "parent": "parent parent_id parents parent_ids parent1 parent_1 parent_a parent_uuid",
    "donor": "donor donor_id secondary_parent second_parent parent2 parent_2 parent_b",
    "operator": "operator op operation mutation mutation_type mutator",
    "round": "round generation gen iteration",
    "admitted": "admitted accepted selected survived kept",
    "content": "content code program genome genotype solution svg",
    "element": "element",
    "edit": "edit changes change diff",
    "idea": "idea description hypothesis",
    "outcome": "outcome status",
    "detail": "traceback stderr exception",
    "origin": "origin",
    "run": "run run_id run_name study study_name",
    "random_seed": "random_seed",
    "evaluator": "",
}
_MANY = ("measure", "setting", "ignore")
ROLES = (*_NAMES, *_MANY)
# The first that a table has is its objective. Beside any other, a cost is likely a price.
_DIRECTED = (
    "loss",
    *RISING[:3],
    "error",
    "err",
    "mse",
    "rmse",
    "mae",
    "regret",
    "bpb",
    "perplexity",
    *RISING[3:],
    "cost",
)
_UNDIRECTED = ("value", "objective")
_QUALIFIED = re.compile(
    rf"(?:(?:values?|val|valid|validation|test|mean|total|final|eval)_)+({'|'.join(_DIRECTED)})"
)
_GROUP = re.compile(r"^(metrics|measures|scores)[./]|^user_attrs_", re.I)
_SPENDING = re.compile(r"(^|_)(time|seconds?|secs?|ms|s|duration|elapsed|runtime|tokens|bytes)($|_)")
_POSITION = re.compile(
    r"(^|_)(timestamp|date|seed|lane|worker|island|pid"
    r"|epoch|step|index|idx|rank|depth|age|id|evals|evaluations|gain|delta|improvement|best|parent|fingerprint"
    r"|unnamed|row|generation|iteration|round|number|trial|at)($|_)|^front_score$"
)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What to do where the names of a table's columns do not say.

    Args:
        columns: Each is `ROLE=COLUMN`.
        minimize: An objective where lower is better, or several.
        maximize: An objective where higher is better, or several.
        constraints: Each is a column that must be at most 0, or such as `mass <= 10`.
        encoding: That of a text file.

    Example:
        TableOptions(minimize=["price", "mass"], constraints=["stress <= 200"], columns=["id=design"])
    """

    columns: Sequence[str] = ()
    minimize: str | Sequence[str] | None = None
    maximize: str | Sequence[str] | None = None
    constraints: Sequence[str] = ()
    encoding: str = "utf-8"

    def given(self) -> set[str]:
        """The options that are not at their defaults."""
        return {f.name for f in fields(self) if (value := getattr(self, f.name)) and value != f.default}

    def objectives(self) -> list[tuple[str, bool]]:
        """Each column, and whether higher is better."""
        ways = ((self.minimize, False), (self.maximize, True))
        return [
            (name, rises)
            for names, rises in ways
            for name in ([names] if isinstance(names, str) else names or ())
        ]

    def named(self) -> list[tuple[str, str]]:
        """Roles and columns."""
        pairs = []
        for given in self.columns:
            role, sign, name = given.partition("=")
            if not sign or role not in ROLES:
                near = did_you_mean(role, ROLES) if sign else ""
                raise BadInput(
                    f"--column takes ROLE=COLUMN, not {given!r}.{near} The roles are: {', '.join(ROLES)}."
                )
            pairs.append((role, name))
        return pairs

    def is_content(self, name: str) -> bool:
        return plain(name) in _NAMES["content"].split() or ("content", name) in self.named()


class Roles:
    """Columns that were named, and then those that have a usual name. `unusual` ones must be named."""

    def __init__(self, columns: Sequence[str], options: TableOptions, unusual: Sequence[str] = ()) -> None:
        aims = [(_column(name, columns), rises) for name, rises in options.objectives()]
        self.objectives = dict(sorted(aims, key=lambda aim: columns.index(aim[0])))
        """Whether higher is better, for each column that was named as an objective."""
        if len(self.objectives) < len(aims):
            raise BadInput("A column is named twice as an objective. Name each once.")
        self.constraints = [
            Constraint(_column(limit.name, columns), limit.low, limit.high)
            for limit in Goal.declared(None, options.constraints).constraints
        ]
        self.one: dict[str, str] = {}
        self.many: dict[str, list[str]] = {role: [] for role in _MANY}
        named = [(role, _column(name, columns)) for role, name in options.named()]
        for role, column in named:
            if role in _MANY:
                self.many[role].append(column)
            else:
                self.one[role] = column
        taken = {*self.goal_columns(), *(column for _, column in named)}
        self.rest = [column for column in columns if column not in taken]
        for role, usual in _NAMES.items():
            found = (c for name in usual.split() for c in self.rest if plain(c) == name and c not in unusual)
            if role not in self.one and (match := next(found, None)) is not None:
                self.one[role] = match
                self.rest.remove(match)

    def goal_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.objectives, *(limit.name for limit in self.constraints)]))


def plain(column: str) -> str:
    """`Parent ID`, `parentId` and `parent_id` are one name."""
    name = unicodedata.normalize("NFKC", column).strip()
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _GROUP.sub("", name))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def measure_name(column: str) -> str:
    """Without the group that it came in, and in lower case, as SQL does not tell cases apart."""
    return _GROUP.sub("", column).lower()


def is_bookkeeping(column: str) -> bool:
    """Whether a number says when or where a candidate was made, or how it ranks, rather than what it is."""
    return is_spending(column) or is_position(column)


def is_spending(column: str) -> bool:
    """Whether a number is a time or a size. That is bookkeeping in most tables, and the objective in some."""
    return bool(_SPENDING.search(plain(column)))


def is_position(column: str) -> bool:
    return bool(_POSITION.search(plain(column)))


def usual_objective(columns: Sequence[str]) -> tuple[str, bool] | None:
    """The column whose name says which way is better, and whether that is higher."""
    for word in _DIRECTED:
        for column in columns:
            if plain(column) == word:
                return column, word in RISING
    matches = ((column, _QUALIFIED.fullmatch(plain(column))) for column in columns)
    ending = [(column, match[1] in RISING) for column, match in matches if match]
    return ending[0] if len(ending) == 1 else None


def _column(name: str, columns: Sequence[str]) -> str:
    for column in (*(c for c in columns if c == name), *(c for c in columns if plain(c) == plain(name))):
        return column
    near = ", ".join(get_close_matches(name, columns, 8, 0))
    raise BadInput(f"It has no column {name!r}. The nearest are: {near}.")
