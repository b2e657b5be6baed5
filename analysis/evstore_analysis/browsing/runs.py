"""Runs at a glance, and what one gained and cost."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath
from typing import Any

from evstore.events.spec import now
from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.grouping import Run, runs_named
from evstore_analysis.wording import Table, clipped, counted, dollars, duration, signed

_MOST_CAUSES = 4
_SPENT = {"draws": "draws", "time_s": "seconds", "rounds": "rounds", "max_cost": "cost", "cost": "cost"}


@dataclass(frozen=True)
class Gain:
    """From a run's start to its result. `amount` is positive for the better, and None if it is not known."""

    sentence: str
    amount: float | None = None
    start: float | None = None
    result: float | None = None
    caveats: tuple[str, ...] = ()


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
        return "ideas promoted", run["best_score"]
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


def gain(reader: Reader, run: Run) -> Gain:
    if run["best"] is None:
        why = (
            "nothing is feasible" if run["constrained"] and run["candidates"] else "no candidate has a result"
        )
        return Gain(f"It gained nothing: {why}.")
    if run["kind"] == "games":
        return _promoted(reader, run)
    if has_front(run):
        return Gain(
            f"Its front has {counted(run['front'] or 0, 'point')}, on {len(run['objectives'])} objectives."
        )
    if run["proof"] and run["proof"]["id"] == run["best"]:
        return _proved(run["proof"])
    (measure, last), starts = result(run), sql.rows(reader, "run_start", run=run["run"], best=run["best"])
    start = starts[0] if starts else dict.fromkeys(("score", "lowest_loss", "best_loss"))
    first, rises = start["score"], run["higher_is_better"]
    if last == run["best_objective"] or first is None:
        rises, sign = run["objective_rises"], -1 if run["objective_rises"] else 1
        if start["lowest_loss"] is None or start["best_loss"] is None:
            return Gain(f"Its best {measure} is {number(last)}. Its start was not measured.", result=last)
        measure = measure if run["kind"] == "scores" else clipped(run["objective"], 40)
        first, last = sign * start["lowest_loss"], sign * start["best_loss"]
    assert last is not None
    amount = last - first if rises else first - last
    if amount <= 0:
        return Gain(f"It gained nothing over its start, whose {measure} is {number(first)}.", 0, first, last)
    moved = f"its {measure} {'rose' if rises else 'fell'} from {number(first)} to {number(last)}"
    caveat = "The result was not measured afresh, so noise may flatter this gain."
    return Gain(
        f"It gained {number(amount)} over its start: {moved}.", amount, first, last, (caveat,) * is_code(run)
    )


def _promoted(reader: Reader, run: Run) -> Gain:
    ideas = sql.rows(reader, "ideas", run=run["run"])
    lucky = sum(idea["status"] == "promoted" and idea["no_op"] for idea in ideas)
    real = int(run["best_score"] or 0)
    sentence = (
        f"It gained {counted(real, 'promoted idea')}" if real else "It gained nothing: no idea was promoted"
    )
    caveat = f"It also promoted {counted(lucky, 'idea')} that changed nothing, and won by luck."
    return Gain(f"{sentence}, of {len(ideas):,} tried.", real, 0, real, (caveat,) * bool(lucky))


def _proved(proof: dict[str, Any]) -> Gain:
    def interval(low: float | None, high: float | None) -> str:
        return "" if low is None or low == high else f" (95% interval {signed(low)} to {signed(high)})"

    first, last, amount = proof["source_score"], proof["score"], proof["gain"]
    moved = f"its score went from {number(first)} to {number(last)}"
    if proof["proved"]:
        sentence = (
            f"It gained {number(amount)}{interval(proof['low'], proof['high'])} over its start: {moved}."
        )
    elif amount:
        sentence = f"It gained nothing beyond noise: {moved}{interval(proof['low'], proof['high'])}."
    else:
        sentence = f"It gained nothing over its start, whose score is {number(first)}."
    caveats = []
    if proof["confirmed"] is not None:
        held = f"{number(proof['holdout_source_score'])} to {number(proof['holdout_score'])}"
        caveats.append(
            f"The holdout {'confirms' if proof['confirmed'] else 'does not confirm'} a gain: its score went from"
            f" {held}{interval(proof['holdout_low'], proof['holdout_high'])}."
        )
    if proof["rejected"] is not None:
        caveats.append(
            f"Candidate {proof['rejected']} scored better, but that did not hold when measured afresh."
        )
    if proof["pruned"]:
        caveats.append(f"It took out {counted(proof['pruned'], 'kept edit')} that did not help.")
    return Gain(sentence, amount if proof["proved"] else 0, first, last, tuple(caveats))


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


def ending(reader: Reader, run: Run) -> list[str]:
    """What is said when a run stops: what it gained, what it cost, and what crashed."""
    why, gained = f" ({run['reason']})" if run["reason"] else "", gain(reader, run)
    spent = counted(run["draws"], "draw") + f" in {duration(run['seconds'] or 0)}"
    lines = [f"Run {run['run']} {run['status']}{why}.", gained.sentence, *gained.caveats]
    lines.append(f"It cost {', '.join([spent, *costs(run)])}.")
    if causes := sql.rows(reader, "crash_causes", run=run["run"]):
        lines.append(f"{sum(cause['crashes'] for cause in causes):,} crashed:")
        for cause in causes[:_MOST_CAUSES]:
            example = "".join(f" (such as candidate {id})" for id in (cause["ids"] or ())[:1])
            lines.append(f"{cause['crashes']:>6,}  {clipped(cause['cause'], 100)}{example}")
        if others := sum(cause["crashes"] for cause in causes[_MOST_CAUSES:]):
            lines.append(f"{others:>6,}  of other causes")
    elif is_code(run):
        lines.append("Nothing crashed.")
    return lines
