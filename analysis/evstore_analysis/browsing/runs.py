"""Runs at a glance."""

import json
from datetime import datetime
from pathlib import PurePath
from typing import Any

from evstore.events.spec import now
from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.browsing.glossary import KINDS
from evstore_analysis.grouping import Run, runs_named, settings_of
from evstore_analysis.wording import Table, clipped, counted, dollars, duration, joined_by_and

_SPENT = {"draws": "draws", "time_s": "seconds", "rounds": "rounds", "max_cost": "cost", "cost": "cost"}


def listed_runs(reader: Reader, name: str | None = None) -> list[Run]:
    """All from the oldest on, or one. Each is a row of `run_figures` and of `run_costs`."""
    costs = {row["run"]: row for row in sql.rows(reader, "run_costs")}
    return [run | costs[run["run"]] for run in runs_named(reader, name)]


def is_code(run: Run) -> bool:
    """Whether each of its candidates is an attempt worth a line."""
    return run["kind"] in ("games", "scores") or bool(run["judged"])


def is_agents(run: Run) -> bool:
    """Whether `evstore try` made it."""
    return run["kind"] == "scores" and settings_of(run).get("proposer") == "agent"


def is_going(run: Run) -> bool:
    """Whether something is writing it. An unfinished imported run changes only with the next import."""
    return bool(run["status"] == "running" and run["kind"] != "imported")


def has_front(run: Run) -> bool:
    return len(run["objectives"] or ()) > 1


def kind_text(run: Run) -> str:
    return "An agent's loop" if is_agents(run) else KINDS.get(run["kind"], "A run")


def objective_name(run: Run) -> str:
    return clipped(run["objective"], 40)


def score_name(run: Run) -> str:
    """For code the score is the objective. Elsewhere it is a second judge's."""
    return objective_name(run) if is_code(run) else "score"


def result(run: Run) -> tuple[str, float | None]:
    """What a run's best is measured in, and its value."""
    if has_front(run):
        return "points on the front", run["front"]
    if run["kind"] == "games":
        return "real ideas promoted", run["best_score"]
    if run["proof"] and run["proof"]["id"] == run["best"]:
        return score_name(run), run["proof"]["score"]
    if run["best_score"] is not None and (run["rules"] or run["best_score"] != run["best_objective"]):
        return score_name(run), run["best_score"]
    return objective_name(run), run["best_objective"]


def result_text(run: Run) -> str:
    measure, best = result(run)
    is_count = has_front(run) or run["kind"] == "games"
    return "-" if best is None else f"{number(best)} {measure}" if is_count else f"{measure} {number(best)}"


def glance(run: Run) -> dict[str, Any]:
    """What `evstore runs --json` prints."""
    measure, best = result(run)
    keys = (
        "run",
        "kind",
        "status",
        "reason",
        "draws",
        "seconds",
        "cost",
        "tokens",
        "tags",
        "note",
        "excluded",
    )
    return {key: run[key] for key in keys} | {
        "budget": budget(run),
        "budget_used": budget_used(run),
        "best": best,
        "best_id": run["best"],
        "measure": measure,
        "started": run["started"],
    }


def budget(run: Run) -> dict[str, float]:
    limits = json.loads(run["settings"]).get("budget") if run["rules"] else None
    given = limits.items() if isinstance(limits, dict) else ()
    return {_SPENT[name]: limit for name, limit in given if name in _SPENT and isinstance(limit, int | float)}


def budget_used(run: Run) -> float | None:
    """The share of the limit that is nearest to being reached."""
    return max((min((run[name] or 0) / most, 1) for name, most in budget(run).items() if most), default=None)


def budget_text(run: Run) -> str:
    limits, draws = budget(run), counted(run["draws"], "draw")
    if "draws" in limits and run["draws"] <= limits["draws"]:
        return f"{run['draws']:,} of {counted(int(limits['draws']), 'draw')}"
    if "seconds" in limits and run["status"] != "finished":
        return f"{draws}, {duration(run['seconds'] or 0)} of {duration(limits['seconds'])}"
    return draws if run["seconds"] is None else f"{draws}, {duration(run['seconds'])}"


def price_text(run: Run) -> str:
    if run["cost"] is None:
        return f"{run['tokens']:,} tokens" if run["tokens"] else "-"
    return ("at least " if run["unpriced"] else "") + dollars(run["cost"])


def title(runs: list[Run]) -> str:
    """What a page about these runs is called. It has their target's name, if theirs do not."""
    names = (
        " and ".join(clipped(run["run"], 60) for run in runs) if len(runs) <= 2 else counted(len(runs), "run")
    )
    targets = {PurePath(run["target"]).name if run["rules"] and run["target"] else "" for run in runs}
    target = targets.pop() if len(targets) == 1 else ""
    return f"{clipped(target, 60)}: {names}" if target and PurePath(target).stem not in names else names


def seconds_since(started: datetime | None) -> float | None:
    return None if started is None else max((now() - started).total_seconds(), 0)


def age(started: datetime | None) -> str:
    if (seconds := seconds_since(started)) is None:
        return "-"
    size, unit = next(((s, u) for s, u in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= s), (1, "s"))
    return f"{seconds // size:.0f} {unit}"


def cost_sentence(run: Run) -> str:
    """A price that is not known is not called nothing."""
    work = [counted(run["draws"], "draw")]
    work += [counted(run[name], name[:-1]) for name in ("evaluations", "games", "calls") if run[name]]
    time = [] if run["seconds"] is None else [duration(run["seconds"])]
    if run["cost"] is None:
        paid = [counted(run["tokens"], "token") + " at an unknown price"] if run["tokens"] else []
    else:
        paid = [price_text(run) + (f" ({counted(run['tokens'], 'token')})" if run["tokens"] else "")]
    return f"It cost {', for '.join(filter(None, [joined_by_and(time + paid), joined_by_and(work)]))}."


def runs_table(runs: list[Run]) -> Table:
    rows = [
        [
            run["run"],
            run["status"] + (", excluded" if run["excluded"] else ""),
            budget_text(run),
            result_text(run),
            price_text(run),
            ", ".join(run["tags"] or ()) or "-",
            age(run["started"]),
        ]
        for run in runs
    ]
    return Table("Runs", ["run", "status", "budget used", "best", "cost", "tags", "age"], rows)
