"""Copying the runs of one store into another, with their digests unchanged."""

from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from evstore.events import Forked
from evstore.events.batch import Batch
from evstore.events.labels import Labelled
from evstore.replay.seals import check_seals, check_strays
from evstore.store.log import LAST, Log
from evstore.store.writer import Writer


def copy_runs(source: Log, writer: Writer, births: dict[str, object]) -> Iterator[tuple[str, str, int]]:
    """For each run: its name there, its name here, and how many events were new. `births` is a cache.

    A run that was labelled here keeps those labels, and gets none from the source.
    """
    check_strays(source)
    runs, held = source.runs(), writer.log.runs()
    births |= {run: _birth(writer.log, run) for run in held if run not in births}
    names: dict[str, str] = {}
    taken = set(held)
    # Oldest first, so that a fork's origin has its new name before the fork needs it.
    for run in runs:
        check_seals(source, run)
        birth = _birth(source, run)
        same = (name for name in held if births[name] == birth and _agree(source, run, writer.log, name))
        name = next(same, None)
        had = -1 if name is None else writer.pending.chain(name).seq
        if name is None:
            numbered = (f"{run}-{number}" for number in count(2))
            name = run if run not in taken else next(n for n in numbered if n not in taken and n not in runs)
            taken.add(name)
            writer.copy(source, run, name, _before_renamed_origin(source, run, names))
            done, with_labels = writer.pending.chain(name).seq, True
        elif with_labels := _have_same_labels(source, run, writer.log, name):
            done = had
        else:
            done = _seq_after(source, run, _length(writer.log, name))
        names[run] = name
        _append_rest(source, run, writer, names, done, with_labels)
        yield run, name, writer.pending.chain(name).seq - had


def _birth(log: Log, run: str) -> object:
    """What a run keeps however it grows or is renamed. A fork shares its opening with its origin."""
    return log.opening_seal(run), *((fork.round, fork.at) for fork in log.events(Forked, run))


def _agree(source: Log, run: str, log: Log, name: str) -> bool:
    """Whether one of two runs is the start of the other, apart from their labels."""
    length = min(_length(source, run), _length(log, name))
    ends = _seq_after(source, run, length), _seq_after(log, name, length)
    theirs, ours = source.chain(run, ends[0]), log.chain(name, ends[1])
    # Seals are made anew after a label that only one has, and over the new name of a fork's origin.
    if any((source.events(Forked, run), source.events(Labelled, run), log.events(Labelled, name))):
        return (theirs.seq, ours.seq) == ends and theirs.digest == ours.digest
    return theirs == ours


def _have_same_labels(source: Log, run: str, log: Log, name: str) -> bool:
    """As far as the run goes in `log`."""
    return bool(source.table(Labelled, run, last=log.chain(name).seq).equals(log.table(Labelled, name)))


def _length(log: Log, run: str) -> int:
    """How many events a run has that are not labels."""
    return log.chain(run).seq + 1 - len(log.events(Labelled, run))


def _seq_after(log: Log, run: str, length: int) -> int:
    """Where a run has had this many events that are not labels."""
    seq = length - 1
    for label in log.table(Labelled, run)["seq"].to_pylist():
        seq += label <= seq
    return seq


def _before_renamed_origin(source: Log, run: str, names: dict[str, str]) -> int:
    forks = source.table(Forked, run).select(["seq", "origin"]).to_pylist()
    renamed = (fork for fork in forks if names.get(fork["origin"], fork["origin"]) != fork["origin"])
    return next((source.chain(run, fork["seq"] - 1).seq for fork in renamed), LAST)


def _append_rest(
    source: Log, run: str, writer: Writer, names: dict[str, str], done: int, with_labels: bool
) -> None:
    if done >= source.chain(run).seq:
        return
    appender = writer.appender(names[run])
    for logged in source.batches(run, first=done + 1):
        assert logged.seal is not None
        forks = logged.batch.events(Forked)
        batch = Batch(*(replace(fork, origin=names.get(fork.origin, fork.origin)) for fork in forks))
        for kind, table in logged.batch:
            if kind is not Forked and (with_labels or kind is not Labelled):
                batch.add_table(kind, table)
        appender.append(logged.seal.occasion, logged.seal.round, batch)
        writer.bound_memory()
