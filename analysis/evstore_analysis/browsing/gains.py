"""What a run gained over its start, and what is said when it ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evstore.figures import number
from evstore.store.reader import Reader
from evstore_analysis import sql
from evstore_analysis.browsing import runs
from evstore_analysis.grouping import Run
from evstore_analysis.wording import counted, listed, shortened, within

_MOST_CAUSES = 4


@dataclass(frozen=True)
class Gain:
    """From a run's start to its result. `amount` is positive for the better, and None if it is not known."""

    sentence: str
    amount: float | None = None
    caveats: tuple[str, ...] = ()
    figure: str = "none"
    interval: str = ""


def ending(reader: Reader, run: Run) -> list[str]:
    """What is said when a run stops: what it gained, what it cost, and what crashed."""
    why, gained = f": {run['reason']}" if run["reason"] else "", gain(reader, run)
    lines = [f"Run {run['run']} {run['status']}{why}.", gained.sentence, *gained.caveats]
    lines.append(runs.cost_sentence(run))
    if causes := sql.rows(reader, "crash_causes", run=run["run"]):
        lines.append(f"{sum(cause['crashes'] for cause in causes):,} crashed:")
        for cause in causes[:_MOST_CAUSES]:
            example = "".join(f" (see {id})" for id in (cause["ids"] or ())[:1])
            lines.append(f"{cause['crashes']:>5,}  {shortened(cause['cause'], 80)}{example}")
        if others := sum(cause["crashes"] for cause in causes[_MOST_CAUSES:]):
            lines.append(f"{others:>5,}  of other causes")
    elif runs.is_code(run):
        lines.append("Nothing crashed.")
    return lines


def gain(reader: Reader, run: Run) -> Gain:
    if run["best"] is None:
        if run["constrained"] and run["candidates"]:
            return Gain("It gained nothing: nothing is feasible.")
        return Gain("Its gain is not known, as no candidate has a value for an objective.")
    if run["kind"] == "games":
        return _promoted(reader, run)
    if runs.has_front(run):
        points, names = counted(run["front"] or 0, "point"), listed(run["objectives"])
        return Gain(f"It found a front of {points}, on the objectives {names}.")
    if run["proof"] and run["proof"]["id"] == run["best"]:
        return _proved(runs.score_name(run), run["proof"])
    measure, last = runs.result(run)
    starts = sql.rows(reader, "run_start", run=run["run"], best=run["best"])
    start = starts[0] if starts else dict.fromkeys(("id", "score", "lowest_loss", "best_loss"))
    first, rises = start["score"], run["higher_is_better"]
    if last == run["best_objective"] or first is None:
        rises, sign = run["objective_rises"], -1 if run["objective_rises"] else 1
        if start["lowest_loss"] is None or start["best_loss"] is None:
            return Gain(f"Its best {measure} is {number(last)}. Its start was not measured.")
        measure, first, last = (
            runs.objective_name(run),
            sign * start["lowest_loss"],
            sign * start["best_loss"],
        )
    assert last is not None
    amount = last - first if rises else first - last
    # The start itself may have been measured again since, which is no gain.
    if amount <= 0 or start["id"] == run["best"]:
        return Gain(f"It gained nothing over its start, whose {measure} is {number(first)}.", 0)
    caveat = "The result was not measured afresh, so noise may flatter this gain."
    caveat += " `evstore try --final` proves it." if runs.is_agents(run) else ""
    sentence = f"It gained {number(amount)} over its start: {_moved(measure, first, last)}."
    return Gain(sentence, amount, (caveat,) if runs.is_code(run) else (), f"+{number(amount)}")


def _promoted(reader: Reader, run: Run) -> Gain:
    ideas = sql.rows(reader, "ideas", run=run["run"])
    lucky = sum(idea["status"] == "promoted" and idea["no_op"] for idea in ideas)
    real = int(run["best_score"] or 0)
    sentence = (
        f"It gained {counted(real, 'real change')} to the code"
        if real
        else "It gained nothing: no real change was promoted"
    )
    caveats = (
        [f"It also promoted {counted(lucky, 'idea')} that changed nothing, and won by luck."] if lucky else []
    )
    if (proof := run["proof"]) and proof["evaluations"]:
        caveats.append(
            f"In {proof['evaluations']:,} fresh games against its start, the result took {proof['score']:.0%}"
            f" of the points, which {'is more than luck' if proof['proved'] else 'may be luck'}."
        )
    return Gain(f"{sentence}, from {counted(len(ideas), 'idea')}.", real, tuple(caveats))


def _moved(measure: str, first: float | None, last: float | None) -> str:
    if first is None or last is None:
        return f"{measure} is {number(last)}"
    return f"{measure} {'rose' if last > first else 'fell'} from {number(first)} to {number(last)}"


def _figures(gain: float, low: float | None, high: float | None) -> tuple[str, str]:
    """A gain, and its interval unless it is exact."""
    if low is None or high is None or low == high:
        return number(gain), ""
    gain_text, low_text, high_text = (within(value, (high - low) / 2) for value in (gain, low, high))
    return gain_text, f"95% interval of {low_text} to {high_text}"


def _proved(measure: str, proof: dict[str, Any]) -> Gain:
    first, last = proof["source_score"], proof["score"]
    caveats = tuple(_remarks(proof))
    if proof["gain"] is None and proof["id"]:
        return Gain(f"Its {measure} is {number(last)}. Its start failed when measured afresh.", None, caveats)
    if not proof["gain"]:
        return Gain(f"It gained nothing over its start, whose {measure} is {number(first)}.", 0, caveats)
    figure, interval = _figures(proof["gain"], proof["low"], proof["high"])
    moved = _moved(measure, first, last)
    if proof["proved"]:
        if interval:
            caveats = (f"{proof['evaluations']:,} fresh evaluations give that gain a {interval}.", *caveats)
        sentence = f"It gained {figure} over its start: {moved}."
        return Gain(sentence, proof["gain"], caveats, f"+{figure}", interval)
    told = f"The difference is {figure}" + (f", with a {interval}" if interval else "") + "."
    return Gain(f"It gained nothing beyond noise: {moved}.", 0, (told, *caveats), "not proved", interval)


def _remarks(proof: dict[str, Any]) -> Iterator[str]:
    if proof["confirmed"] is not None and proof["holdout_gain"]:
        _, interval = _figures(proof["holdout_gain"], proof["holdout_low"], proof["holdout_high"])
        moved = _moved("there it", proof["holdout_source_score"], proof["holdout_score"])
        verb = "confirms" if proof["confirmed"] else "does not confirm"
        margin = f" (the gain has a {interval})" if interval else ""
        yield f"The holdout {verb} a gain: {moved}{margin}."
    elif proof["confirmed"] is not None and proof["id"]:
        yield "The holdout does not confirm a gain: there the result scores as the start does."
    if proof["rejected"] is not None:
        yield f"Candidate {proof['rejected']} scored better, but that did not hold when measured afresh."
    if proof["pruned"]:
        yield f"It took out {counted(proof['pruned'], 'kept edit')} that did not help."
