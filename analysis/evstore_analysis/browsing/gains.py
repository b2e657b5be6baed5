"""What a run gained over its start, and what is said when it ends."""

from dataclasses import dataclass
from typing import Any

from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.browsing.runs import costs, has_front, is_code, result
from evstore_analysis.grouping import Run
from evstore_analysis.wording import clipped, counted, duration, signed

_MOST_CAUSES = 4


@dataclass(frozen=True)
class Gain:
    """From a run's start to its result. `amount` is positive for the better, and None if it is not known."""

    sentence: str
    amount: float | None = None
    start: float | None = None
    result: float | None = None
    caveats: tuple[str, ...] = ()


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
        f"It gained {counted(real, 'real change')} to the code"
        if real
        else "It gained nothing: nothing was promoted"
    )
    caveats = [f"It also promoted {counted(lucky, 'idea')} that changed nothing, and won by luck."] * bool(
        lucky
    )
    if (proof := run["proof"]) and proof["evaluations"]:
        caveats.append(
            f"In {proof['evaluations']:,} fresh games against its start, the result took {proof['score']:.0%}"
            f" of the points, which {'is more than luck' if proof['proved'] else 'may be luck'}."
        )
    return Gain(f"{sentence}, from {counted(len(ideas), 'idea')}.", real, 0, real, tuple(caveats))


def _interval(low: float | None, high: float | None) -> str:
    return "" if low is None or low == high else f" (95% interval {signed(low)} to {signed(high)})"


def _proved(proof: dict[str, Any]) -> Gain:
    first, last, amount = proof["source_score"], proof["score"], proof["gain"]
    moved = f"its score went from {number(first)} to {number(last)}"
    if proof["proved"]:
        sentence = (
            f"It gained {number(amount)} over its start: {moved}{_interval(proof['low'], proof['high'])}."
        )
    elif amount:
        sentence = f"It gained nothing beyond noise: {moved}{_interval(proof['low'], proof['high'])}."
    else:
        sentence = f"It gained nothing over its start, whose score is {number(first)}."
    caveats = []
    if proof["confirmed"] is not None:
        held = f"{number(proof['holdout_source_score'])} to {number(proof['holdout_score'])}"
        verb = "confirms" if proof["confirmed"] else "does not confirm"
        spread = _interval(proof["holdout_low"], proof["holdout_high"])
        caveats.append(f"The holdout {verb} a gain: its score went from {held}{spread}.")
    if proof["rejected"] is not None:
        caveats.append(
            f"Candidate {proof['rejected']} scored better, but that did not hold when measured afresh."
        )
    if proof["pruned"]:
        caveats.append(f"It took out {counted(proof['pruned'], 'kept edit')} that did not help.")
    return Gain(sentence, amount if proof["proved"] else 0, first, last, tuple(caveats))
