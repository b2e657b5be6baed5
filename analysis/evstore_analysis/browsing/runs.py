"""Runs at a glance."""

import json
from datetime import datetime
from pathlib import PurePath
from typing import Any

from evstore.events.spec import now
from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.wording import Table, clipped, counted, dollars, duration

_SPENT = {"draws": "draws", "time_s": "seconds", "rounds": "rounds", "max_cost": "cost", "cost": "cost"}


def listed_runs(reader: Reader, name: str | None = None) -> list[Run]:
    """All from the oldest on, or one. Each is a row of `run_figures` and of `run_costs`."""
    costs = {row["run"]: row for row in sql.rows(reader, "run_costs")}
    return [run | costs[run["run"]] for run in runs_named(reader, name)]


def is_code(run: Run) -> bool:
    """Whether each of its candidates is an attempt worth a line."""
    return run["kind"] in ("games", "scores") or bool(run["judged"])


def has_front(run: Run) -> bool:
    return len(run["objectives"] or ()) > 1


def result(run: Run) -> tuple[str, float | None]:
    """What a run's best is measured in, and its value."""
    if has_front(run):
        return "points on the front", run["front"]
    if run["kind"] == "games":
        return "real ideas promoted", run["best_score"]
    if run["proof"] and run["proof"]["id"] == run["best"]:
        return "score", run["proof"]["score"]
    if run["best_score"] is not None and (run["rules"] or run["best_score"] != run["best_objective"]):
        return "score", run["best_score"]
    return clipped(run["objective"], 40), run["best_objective"]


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
    return "over " * bool(run["unpriced"]) + dollars(run["cost"])


def title(runs: list[Run]) -> str:
    """What a page about these runs is called. It has their target's name, if theirs do not."""
    names = (
        " and ".join(clipped(run["run"], 60) for run in runs) if len(runs) <= 2 else counted(len(runs), "run")
    )
    targets = {PurePath(run["target"]).name if run["rules"] and run["target"] else "" for run in runs}
    target = targets.pop() if len(targets) == 1 else ""
    return f"{clipped(target, 60)}: {names}" if target and PurePath(target).stem not in names else names


def seconds_since(started: datetime | None) -> float | None:
    return started and max((now() - started).total_seconds(), 0)


def age(started: datetime | None) -> str:
    if (seconds := seconds_since(started)) is None:
        return "-"
    size, unit = next(((s, u) for s, u in ((86400, "d"), (3600, "h"), (60, "min")) if seconds >= s), (1, "s"))
    return f"{seconds // size:.0f} {unit}"


def costs(run: Run) -> list[str]:
    """What it spent beside draws and time. A price that is not known is not called nothing."""
    parts = [
        counted(run[name], name[:-1]) for name in ("evaluations", "games", "calls", "tokens") if run[name]
    ]
    if run["cost"] is not None:
        parts.append(
            dollars(run["cost"]) + f" and {run['unpriced']:,} of unknown price" * bool(run["unpriced"])
        )
    elif run["tokens"]:
        parts.append("an unknown price")
    return [part.replace(" call", " model or agent call") for part in parts]


def runs_table(runs: list[Run]) -> Table:
    rows = [
        [
            run["run"],
            run["status"] + ", excluded" * run["excluded"],
            budget_text(run),
            "-" if best is None else f"{number(best)} {measure}",
            price_text(run),
            ", ".join(run["tags"] or ()) or "-",
            age(run["started"]),
        ]
        for run in runs
        for measure, best in [result(run)]
    ]
    return Table("Runs", ["run", "status", "budget used", "best", "cost", "tags", "age"], rows)
