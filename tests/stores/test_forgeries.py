"""Decisions are forged in every released store, which is sealed again and claims another version."""

import pytest
from msgspec.structs import replace

import evstore
from evstore import problems
from evstore.events import Admitted, Drawn, Folded, Started
from evstore.replay.levels import SharedByRuns, verify_run
from evstore.store.hashes import CLOSING, ROUND
from evstore.store.reader import Reader
from tests.engine.tampering import history_of, sealed
from tests.stores.fixtures import is_driven, kind_of, unpacked


def edits(event, imported):
    """Each field that a rule decides, with a value that it does not have."""
    match event:
        case Drawn(origin="draw"):
            # That a draw crashed, or cannot be screened, is the word of an imported run's source.
            verdicts = ("changed", "no-op", "?", *(() if imported else ("invalid", None)))
            yield from ({"verdict": verdict} for verdict in verdicts if verdict != event.verdict)
            yield {"charged": not event.charged}
            yield {"same_as_parent": not event.same_as_parent}
            yield {"gain": (event.gain or 0) + 0.125}
            yield {"loss": (event.loss or 0) - 0.125}
        case Drawn():
            yield {"charged": True}
            yield {"verdict": "changed"}
        case Admitted():
            yield {"reward": event.reward + 10**7}
        case Folded(weights=[first, *others]):
            yield {"weights": [first + 0.01, *others]}
        case Folded():
            yield {"weights": [0.25]}


def forgeries(history, name):
    """Each with its name. Of events that are alike but for their numbers, only the last is forged."""
    found, driven = {}, is_driven(name)
    admitted = {event.id for _, events in history for event in events.get(Admitted, ())}
    for place, (seal, events) in enumerate(history):

        def with_events(kind, forged, place=place, seal=seal, events=events):
            return [*history[:place], (seal, events | {kind: forged}), *history[place + 1 :]]

        if Drawn in events and Folded not in events and seal.occasion != CLOSING:
            found["weights of its own"] = with_events(Folded, [Folded(round=0, epoch=0, weights=[0.25])])
        if Admitted in events and kind_of(name) != "imported":
            found["admitted twice"] = with_events(Admitted, [*events[Admitted], events[Admitted][-1]])
        for kind in events.keys() & {Drawn, Admitted, Folded}:
            for row, event in enumerate(rows := events[kind]):
                sort = seal.occasion, kind.label, getattr(event, "origin", bool(getattr(event, "reward", 0)))
                sort += getattr(event, "verdict", None), kind is Drawn and event.id in admitted
                for number, edit in enumerate(edits(event, kind_of(name) == "imported")):
                    forged = [*rows[:row], replace(event, **edit), *rows[row + 1 :]]
                    found[*sort, number, *edit] = with_events(kind, forged)
                if driven and kind is Admitted:
                    found[*sort, "removed"] = with_events(kind, [*rows[:row], *rows[row + 1 :]])
                if driven and kind is Drawn and event.origin == "draw":
                    found[*sort, "operator"] = with_events(
                        kind, [*rows[:row], replace(event, operator="other"), *rows[row + 1 :]]
                    )
                if driven and kind is Drawn and event.id not in admitted:
                    more = [*events.get(Admitted, ()), Admitted(round=event.round, id=event.id)]
                    found[*sort, "admitted"] = with_events(Admitted, sorted(more, key=lambda one: one.id))
                    found["admitted in a round of its own"] = with_late_admission(history, event.id)
    return found


def with_late_admission(history, id):
    seal, events = next(batch for batch in reversed(history) if batch[0].occasion == ROUND)
    folded = replace(events[Folded][0], round=seal.round + 1, weights=None)
    late = {Admitted: [Admitted(round=folded.round, id=id, reward=5)], Folded: [folded]}
    return [*history, (replace(seal, round=folded.round), late)]


def claiming(history, **claims):
    (seal, events), *others = history
    return [(seal, events | {Started: [replace(events[Started][0], **claims)]}), *others]


# One store for each set of rules: lanes with and without merges, the pool, the majority, the gate, and none.
@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1-engine-2/{kind}" for kind in ("svg", "scores", "games", "imported")),
        *(f"format-2/{kind}" for kind in ("custom", "noisy", "tries", "recorded", "imported")),
    ],
)
def test_a_forged_decision_is_found_by_the_rules_alone(tmp_path, name):
    with Reader([unpacked(name, tmp_path)]) as reader:
        run, shared = reader.runs()[-1], SharedByRuns(reader, problems, None, {}, {})
        # No loop has this version, so none is played again.
        history, missed = claiming(history_of(reader, run), engine=99), []
        if kind_of(name) == "imported":
            # Nor may a format whose figures are rounded be an excuse.
            history = claiming(history, about='{"format": "openevolve"}')
        assert verify_run(shared, run, [sealed(run, history)]).levels["rules"] == "checked"
        for what, forged in forgeries(history, name).items():
            try:
                verify_run(shared, run, [sealed(run, forged)])
                missed.append(what)
            except evstore.Difference as difference:
                assert "seal" not in difference.details["field"], what
    assert not missed, str(missed)
