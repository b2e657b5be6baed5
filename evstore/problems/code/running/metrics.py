"""Finds the score among what a command printed or an evaluator returned."""

import json
import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from evstore.problems.code.running.outcomes import Form, Outcome
from evstore.problems.code.task.definition import Settings
from evstore.problems.code.task.forms import nearest

OWN_TIME = "seconds"
_UNITS_S = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PAIR = re.compile(
    r"""(?<![\w./@%-]) (?:METRIC\ +)?
    (?P<name> [^\W\d][\w./@%-]{0,63} (?:\ [^\W\d][\w./@%-]{0,63}){0,3} (?:\ ?\([\w/%]{1,12}\))? )
    ["']? [ \t]{0,80} [:=] [ \t]{0,80}
    (?P<number> [-+]? (?> \d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?
        | (?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)? | (?i:nan|inf)\b ) )
    (?P<more> [,:.]\d )? (?:\ ?(?P<unit> [nuµμm]?s )\b)?""",
    re.VERBOSE,
)


@dataclass
class Report:
    """Numbers and texts by name. The last of a name counts."""

    numbers: dict[str, float] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    units: dict[str, str | None] = field(default_factory=dict)
    stages_missed: int = 0

    @property
    def notes(self) -> str:
        return "\n".join(f"{name}: {text}" for name, text in self.texts.items())


def read_report(stdout: str, stderr: str, metric: str) -> Report:
    """Lines of JSON, `name: value` and `METRIC name=value`. stderr counts only if it holds the metric."""
    report, logged = _read(stdout, metric), _read(stderr if metric in stderr else "", metric)
    counts = report.counts + logged.counts
    if not report.counts[metric] and logged.counts[metric]:
        report = logged
    report.counts = counts
    return report


def _read(output: str, metric: str) -> Report:
    report, beside_json = Report(), None
    lines = _COLOUR.sub("", output).splitlines()
    in_json: set[str] = set()
    for line in lines:
        if (values := _object(line)) is not None:
            numbers = {name: value for name, value in values.items() if type(value) is float}
            report.numbers |= numbers
            report.counts.update(values.keys())
            in_json.update(numbers)
            if metric in values or not report.counts[metric]:
                report.texts = {name: value for name, value in values.items() if isinstance(value, str)}
            if metric in values:
                beside_json, report.units = True, {}
                report.numbers[metric] = numbers.get(metric, math.nan)
            continue
        for pair in _PAIR.finditer(line):
            name = pair["name"]
            report.numbers[name] = math.nan if pair["more"] else float(pair["number"].replace(",", ""))
            report.units[name] = pair["unit"]
            report.counts[name] += 1
            beside_json = beside_json and name != metric
    if beside_json:  # then the other lines are chatter
        report.numbers = {name: value for name, value in report.numbers.items() if name in in_json | {metric}}
    return report


def _object(line: str) -> dict[str, Any] | None:
    """A line of JSON, with the values of inner objects under dotted names."""
    if line.lstrip()[:1] == "{":
        with suppress(ValueError, RecursionError):
            return _flat(json.loads(line, parse_int=float), "")
    return None


def _flat(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        inner = prefix if name == "metrics" else f"{prefix}{name}."
        flat |= _flat(value, inner) if isinstance(value, dict) else {prefix + name: value}
    return flat


def scored(report: Report, settings: Settings, usual: str, others: list[str], *, first: bool) -> Outcome:
    """By the metric that was asked for, else by the `usual` one, else by the only one of `others`.

    The `first` program may score 0 beside an error text, so that a search can start from a stub.
    """
    numbers, name = dict(report.numbers), settings.metric or usual
    if settings.metric is None and usual not in numbers and len(others) == 1:
        (name,) = others
    complaint = report.texts.get("error", "").strip()
    failed = complaint.lower() not in ("", "false", "none", "null")
    value = numbers.get(name) if settings.metric else numbers.pop(name, None)
    if value is None:
        return Outcome(error=f"failed: {report.notes}" if failed else _missing(report, settings, usual))
    if not math.isfinite(value):
        return Outcome(
            error=f"gave {value} for {name}, or a text that is not one number\n{report.notes}".strip()
        )
    # Beside an error a number is a placeholder. Only a positive score may be partial credit.
    if failed and (name != usual or settings.minimizes or (value <= 0 and not first)):
        return Outcome(error=f"failed: {report.notes}", placeholder=value)
    form = Form(
        None if name in (usual, settings.metric) else name,
        max(report.counts[name], 1),
        report.units.get(name),
        report.stages_missed,
    )
    measures = {name: value for name, value in numbers.items() if math.isfinite(value)}
    return Outcome(score=settings.as_metric(value), measures=measures, text=report.notes, form=form)


def _missing(report: Report, settings: Settings, usual: str) -> str:
    names = [name for name in report.numbers if name != OWN_TIME][-40:]
    if settings.metric is not None:
        near = nearest(settings.metric, names)
        listed = f" It gave {', '.join(names)}." if names else ""
        hint = f" Did you mean {near}?" if near else listed
        return f"gave no {settings.metric}.{hint}\n{report.notes}".strip()
    if "winner" in report.texts:
        return "gave no score. To play games, name {parent} in it."
    if not names:
        return f"gave no score, such as `{usual}: 1.5`. For its own time, give --minimize {OWN_TIME}."
    return (
        f"gave no {usual}, but {', '.join(names)}. Name the one that counts with --maximize NAME or "
        "--minimize NAME."
    )


def held_against(outcome: Outcome, first: Outcome, name: str) -> Outcome:
    """A candidate's outcome, given that of the source. `name` is what its result is called."""
    ours, theirs = outcome.form, first.form
    if first.error is not None:
        return outcome
    if theirs.prints == 1 and ours.prints > 1:
        reason = f"The edit prints {name} {ours.prints} times, and the source prints it once."
        return Outcome(error=f"{reason} Only the task's own command may report it.", refused=True)
    if outcome.score is None or first.score is None:
        return outcome
    if ours.metric != theirs.metric:
        return Outcome(error=f"the evaluator gave no {theirs.metric or name}\n{outcome.text}".strip())
    if ours.stages_missed > theirs.stages_missed and outcome.score >= first.score:
        return Outcome(error=f"it missed a threshold of the cascade that the source passes\n{outcome.text}")
    if ours.unit and theirs.unit and ours.unit != theirs.unit:
        return replace(outcome, score=outcome.score * _UNITS_S[ours.unit] / _UNITS_S[theirs.unit])
    return outcome
