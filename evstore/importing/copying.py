"""Copying the runs of one store into another, with their digests unchanged."""

from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from evstore.events import Forked
from evstore.events.batch import Batch
from evstore.replay.seals import check_seals, check_strays
from evstore.store.log import LAST, Log
from evstore.store.writer import Writer


def copy_runs(source: Log, writer: Writer, births: dict[str, object]) -> Iterator[tuple[str, str, int]]:
    """For each run: its name there, its name here, and how many events were new. `births` is a cache."""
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
        if (name := next(same, None)) is None:
            numbered = (f"{run}-{number}" for number in count(2))
            name = run if run not in taken else next(n for n in numbered if n not in taken and n not in runs)
            taken.add(name)
            had = -1
            writer.copy(source, run, name, _before_renamed_origin(source, run, names))
        else:
            had = writer.log.chain(name).seq
        names[run] = name
        _append_rest(source, run, writer, names)
        yield run, name, max(0, source.chain(run).seq - had)


def _birth(log: Log, run: str) -> object:
    """What a run keeps however it grows or is renamed. A fork shares its opening with its origin."""
    return log.opening_seal(run), *((fork.round, fork.at) for fork in log.events(Forked, run))


def _agree(source: Log, run: str, log: Log, name: str) -> bool:
    """Whether one of two runs is the start of the other."""
    last = min(source.chain(run).seq, log.chain(name).seq)
    theirs, ours = source.chain(run, last), log.chain(name, last)
    if source.events(Forked, run):
        # Its seals may have been made anew, over the new name of its origin.
        return (theirs.seq, theirs.digest) == (ours.seq, ours.digest)
    return theirs == ours


def _before_renamed_origin(source: Log, run: str, names: dict[str, str]) -> int:
    forks = source.table(Forked, run).select(["seq", "origin"]).to_pylist()
    renamed = (fork for fork in forks if names.get(fork["origin"], fork["origin"]) != fork["origin"])
    return next((source.chain(run, fork["seq"] - 1).seq for fork in renamed), LAST)


def _append_rest(source: Log, run: str, writer: Writer, names: dict[str, str]) -> None:
    appender = writer.appender(names[run])
    if appender.chain.seq >= source.chain(run).seq:
        return
    for logged in source.batches(run, first=appender.chain.seq + 1):
        assert logged.seal is not None
        forks = logged.batch.events(Forked)
        batch = Batch(*(replace(fork, origin=names.get(fork.origin, fork.origin)) for fork in forks))
        for kind, table in logged.batch:
            if kind is not Forked:
                batch.add_table(kind, table)
        appender.append(logged.seal.occasion, logged.seal.round, batch)
        writer.bound_memory()
